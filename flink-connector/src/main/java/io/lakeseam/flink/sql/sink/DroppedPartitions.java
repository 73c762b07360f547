package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.scan.LakeOnlyRows;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.FilterTranslator;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.runtime.partitioner.RebalancePartitioner;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Keeps UPDATE and DELETE away from the rows that only the lake of a Fluss table has. A scan finds
 * those rows, but Fluss's sink would create their partition again to update them, and would delete
 * nothing.
 */
final class DroppedPartitions {
    private final SqlTable sql;
    private final SourceTable table;
    private final Set<String> live;

    private DroppedPartitions(SqlTable sql, SourceTable table, Set<String> live) {
        this.sql = sql;
        this.table = table;
        this.live = live;
    }

    /** Empty unless the table has dropped a partition that it had tiered. */
    static Optional<DroppedPartitions> of(SqlTable sql) {
        if (!sql.name.canBeParsed()) {
            return Optional.empty();
        }
        ScanSettings settings = ScanSettings.parse(sql.accessOptions(), Session.dataStream());
        if (!Store.at(settings.table.store()).hasSeams()) {
            return Optional.empty();
        }
        try (StoredTable store = StoredTable.open(settings.table)) {
            FlussTable fluss = store.log();
            if (!fluss.layout().hasPrimaryKey()
                    || !fluss.layout().bucketFunction().equals("paimon")
                    || fluss.droppedSeams().isEmpty()) {
                return Optional.empty();
            }
            SourceTable table = new SourceTable(settings, Map.of());
            return Optional.of(new DroppedPartitions(sql, table, fluss.partitions().keySet()));
        }
    }

    /**
     * Checks a DELETE that Fluss's sink has taken.
     *
     * @param conditions one equality with a literal for each column of the primary key
     * @return false if there is nothing to delete, since the key's partition does not exist
     */
    boolean checkDeletion(List<ResolvedExpression> conditions) {
        TableLayout layout = table.layout();
        RowType keyType = RowTypes.select(layout.rowType(), layout.primaryKey());
        GenericRowData key = new GenericRowData(keyType.getFieldCount());
        List<Filter> filters = new ArrayList<>();
        for (ResolvedExpression condition : conditions) {
            List<ResolvedExpression> sides = condition.getResolvedChildren();
            int fieldSide = sides.get(0) instanceof FieldReferenceExpression ? 0 : 1;
            RowType.RowField column =
                    RowTypes.field(
                            keyType, ((FieldReferenceExpression) sides.get(fieldSide)).getName());
            DataType type = DataTypes.of(column.getType());
            Object value =
                    ((ValueLiteralExpression) sides.get(1 - fieldSide))
                            .getValueAs(type.getConversionClass())
                            .orElseThrow(
                                    () ->
                                            refuse(
                                                    "Cannot delete from %s by %s: its lake must be asked for that key, and the value is no %s. Cast it.",
                                                    sql, condition.asSummaryString(), type));
            key.setField(
                    keyType.getFieldIndex(column.getName()),
                    DataStructureConverters.getConverter(type).toInternal(value));
            filters.add(new FilterTranslator(field -> Optional.of(column)).translate(condition));
        }
        LakeOnlyRows.checkDeletable(table, key, Filter.and(filters));
        return live.contains(
                new Check(sql.name, keyType, layout.partitionType(), live).partition(key));
    }

    /**
     * Checks the rows of an UPDATE. The blocking exchange after the check lets no row reach the
     * sink before all have passed.
     */
    DataStream<RowData> checkUpdates(DataStream<RowData> rows) {
        RowType declared = Declarations.columns(sql.context);
        Check check = new Check(sql.name, declared, table.layout().partitionType(), live);
        DataStream<RowData> checked = rows.map(check, rows.getType()).name("Check partitions");
        return new DataStream<>(
                rows.getExecutionEnvironment(),
                new PartitionTransformation<>(
                        checked.getTransformation(),
                        new RebalancePartitioner<>(),
                        StreamExchangeMode.BATCH));
    }

    /** Fails on a row whose partition is not live. */
    private static final class Check implements MapFunction<RowData, RowData> {
        private static final long serialVersionUID = 1L;
        private final TableName table;
        private final RowType partitionType;
        private final int[] fields;
        private final HashSet<String> live;

        Check(TableName table, RowType rowType, RowType partitionType, Set<String> live) {
            this.table = table;
            this.partitionType = partitionType;
            this.fields = RowTypes.indexes(rowType, partitionType.getFieldNames());
            this.live = new HashSet<>(live);
        }

        String partition(RowData row) {
            return PartitionNames.name(
                    ProjectedRowData.from(fields).replaceRow(row), partitionType);
        }

        @Override
        public RowData map(RowData row) {
            String partition = partition(row);
            if (!live.contains(partition)) {
                throw refuse(
                        "Cannot update %s: only its lake has the rows of partition %s, because Fluss has dropped it. Nothing was written. Leave that partition out in WHERE, or create it again first.",
                        table, partition);
            }
            return row;
        }
    }
}
