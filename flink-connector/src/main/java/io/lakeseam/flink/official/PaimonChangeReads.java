package io.lakeseam.flink.official;

import io.lakeseam.flink.compat.DiffScans;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.read.DiffTable;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.flink.DataCatalogTable;
import org.apache.paimon.flink.SystemCatalogTable;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.system.AuditLogTable;
import org.apache.paimon.table.system.BinlogTable;

/** Corrects the reads of a table's changes that Paimon's source gets wrong. */
final class PaimonChangeReads {
    private PaimonChangeReads() {}

    static DynamicTableSource source(
            StoreAddress address, Context context, Function<Context, DynamicTableSource> factory) {
        FileStoreTable table = keyTable(context).orElse(null);
        if (table == null) {
            return factory.apply(context);
        }
        List<Snapshot> ends =
                table.coreOptions().startupMode() == CoreOptions.StartupMode.INCREMENTAL
                                && !Session.sql(context.getConfiguration()).streaming
                        ? PaimonCatalog.call(
                                address,
                                "find the snapshots of " + table.name(),
                                () -> DiffScans.ends(table))
                        : List.of();
        if (!ends.isEmpty()) {
            // A condition that held only before or after a change would make it another change.
            return LimitedPushdown.of(
                    factory.apply(withOwnDiff(context, ends)),
                    column -> table.partitionKeys().contains(column.getName()),
                    false);
        }
        // Paimon picks buckets by the key, and leaves out the rows that have none yet.
        return table.bucketMode() == BucketMode.POSTPONE_MODE
                ? LimitedPushdown.of(
                        factory.apply(context),
                        column -> !table.schema().bucketKeys().contains(column.getName()),
                        true)
                : factory.apply(context);
    }

    /** The table whose rows are read, with the statement's options, if it has a primary key. */
    private static Optional<FileStoreTable> keyTable(Context context) {
        CatalogTable description = context.getCatalogTable().getOrigin();
        Optional<FileStoreTable> table =
                description instanceof SystemCatalogTable
                        ? DiffScans.loggedTable(((SystemCatalogTable) description).table())
                        : Descriptions.dataTable(description)
                                .map(
                                        stored ->
                                                stored.copyWithoutTimeTravel(
                                                        description.getOptions()));
        return table.filter(found -> !found.primaryKeys().isEmpty());
    }

    private static Context withOwnDiff(Context context, List<Snapshot> ends) {
        UnaryOperator<FileStoreTable> change =
                table -> new DiffTable(table, ends.get(0), ends.get(1));
        CatalogTable description = context.getCatalogTable().getOrigin();
        if (description instanceof DataCatalogTable) {
            return FactoryContexts.withChangedTable(context, change);
        }
        Table log = ((SystemCatalogTable) description).table();
        FileStoreTable table = change.apply(DiffScans.loggedTable(log).orElseThrow());
        Table same = log instanceof BinlogTable ? new BinlogTable(table) : new AuditLogTable(table);
        return FactoryContexts.describing(
                context, new HintedSystemTable(same, description.getOptions()));
    }
}
