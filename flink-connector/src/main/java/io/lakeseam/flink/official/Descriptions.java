package io.lakeseam.flink.official;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.paimon.repair.NeutralDeletions;
import io.lakeseam.flink.table.TableLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogMaterializedTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.TableChange;
import org.apache.paimon.flink.DataCatalogTable;
import org.apache.paimon.flink.FormatCatalogTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;

/** Descriptions of tables and partitions that no official catalog gives. */
@Internal
public final class Descriptions {
    private Descriptions() {}

    public static CatalogTable of(
            TableLayout layout, List<String> hiddenColumns, Map<String, String> options) {
        Schema.Builder schema = Schema.newBuilder();
        layout.rowType().getFields().stream()
                .filter(field -> !hiddenColumns.contains(field.getName()))
                .forEach(field -> schema.column(field.getName(), DataTypes.of(field.getType())));
        if (layout.hasPrimaryKey()) {
            schema.primaryKey(layout.primaryKey());
        }
        return CatalogTable.newBuilder()
                .schema(schema.build())
                .partitionKeys(layout.partitionKey())
                .options(options)
                .build();
    }

    /** A description that has been made for a time, marked with that time. */
    public static CatalogBaseTable at(long millis, CatalogBaseTable table) {
        return table instanceof DataCatalogTable
                ? new TimedDataTable((DataCatalogTable) table, table.getOptions(), millis)
                : table;
    }

    /**
     * A Fluss table at a time. It has today's columns, since Fluss does not say when one was added.
     */
    public static CatalogTable ofFlussAt(
            long millis, CatalogBaseTable now, Map<String, String> naming) {
        Map<String, String> options = new HashMap<>(now.getOptions());
        options.putAll(naming);
        options.put(LakeseamOptions.TIMESTAMP_MILLIS.key(), Long.toString(millis));
        return copyOf(now).options(options).snapshot(millis).build();
    }

    /** A materialized table's description is no CatalogTable, which a connector's factory needs. */
    static CatalogTable.Builder copyOf(CatalogBaseTable table) {
        return CatalogTable.newBuilder()
                .schema(table.getUnresolvedSchema())
                .partitionKeys(
                        table instanceof CatalogTable
                                ? ((CatalogTable) table).getPartitionKeys()
                                : ((CatalogMaterializedTable) table).getPartitionKeys())
                .options(table.getOptions());
    }

    /** Refuses the changes of a Paimon table's column types that would change its rows. */
    public static void checkTypeChanges(CatalogBaseTable stored, List<TableChange> changes) {
        for (TableChange change : changes) {
            if (stored instanceof CatalogTable
                    && change instanceof TableChange.ModifyPhysicalColumnType) {
                TableChange.ModifyPhysicalColumnType modify =
                        (TableChange.ModifyPhysicalColumnType) change;
                Column old = modify.getOldColumn();
                if (!old.getDataType()
                        .getLogicalType()
                        .copy(true)
                        .equals(modify.getNewType().getLogicalType().copy(true))) {
                    dataTable((CatalogTable) stored)
                            .ifPresent(
                                    table ->
                                            NeutralDeletions.checkTypeChange(table, old.getName()));
                }
            }
        }
    }

    /** The Paimon table behind a description, unless it is a system table or a format table. */
    static Optional<FileStoreTable> dataTable(CatalogTable description) {
        return description instanceof DataCatalogTable
                ? Optional.of((FileStoreTable) ((DataCatalogTable) description).table())
                : Optional.empty();
    }

    /** A description through which Paimon's connector works on the given table. */
    static CatalogTable withTable(CatalogBaseTable description, Table table) {
        return new DataCatalogTable(
                table,
                description.getUnresolvedSchema(),
                table.partitionKeys(),
                description.getOptions(),
                description.getComment(),
                Map.of());
    }

    /**
     * A description with other options. A format table shows some that it does not have, and must
     * not be given those.
     */
    public static CatalogTable withOptions(CatalogTable table, Map<String, String> options) {
        Map<String, String> taken = new HashMap<>(options);
        if (table instanceof FormatCatalogTable) {
            taken.entrySet().removeAll(table.getOptions().entrySet());
        }
        return table.copy(taken);
    }
}
