package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.scan.LakeOnlyRows;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.FilterTranslator;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;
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

/** Keeps an UPDATE or a DELETE in SQL away from the rows of {@link LakeOnlyPartitions}. */
final class DroppedPartitions {
    private final SqlTable sql;
    private final SourceTable table;
    private final LakeOnlyPartitions partitions;

    private DroppedPartitions(SqlTable sql, SourceTable table, LakeOnlyPartitions partitions) {
        this.sql = sql;
        this.table = table;
        this.partitions = partitions;
    }

    /** Empty unless the table has dropped a partition that it had tiered. */
    static Optional<DroppedPartitions> of(SqlTable sql) {
        if (!sql.name.canBeParsed() || !sql.hasSeams()) {
            return Optional.empty();
        }
        ScanSettings settings = ScanSettings.parse(sql.accessOptions(), Session.dataStream());
        try (StoredTable store = StoredTable.open(settings.table)) {
            return LakeOnlyPartitions.of(store)
                    .map(
                            found ->
                                    new DroppedPartitions(
                                            sql, new SourceTable(settings, Map.of()), found));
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
        return partitions.isLive(
                ProjectedRowData.from(RowTypes.indexes(keyType, layout.partitionKey()))
                        .replaceRow(key));
    }

    /** Checks the rows that a scan has found for an UPDATE or a DELETE. */
    DataStream<RowData> guard(DataStream<RowData> rows, String verb) {
        return partitions.guard(rows, Declarations.columns(sql.context), verb);
    }
}
