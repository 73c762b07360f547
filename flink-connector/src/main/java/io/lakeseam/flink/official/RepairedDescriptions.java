package io.lakeseam.flink.official;

import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.paimon.IndexConflicts;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.repair.StaleBuckets;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.SystemCatalogTable;
import org.apache.paimon.table.DataTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;

/** Gives Paimon's connector a {@link RepairedTables repaired table} in place of Paimon's own. */
final class RepairedDescriptions {
    private RepairedDescriptions() {}

    static Context forSink(Context context) {
        Context repaired =
                FactoryContexts.describing(
                        context, repaired(context.getCatalogTable().getOrigin(), table -> {}));
        return FactoryContexts.withChangedTable(
                repaired,
                Session.sql(context.getConfiguration()).streaming
                        ? StaleBuckets::watching
                        : IndexConflicts::watching);
    }

    /** Refuses a read that no repair makes right. */
    static Context forSource(Context context) {
        boolean streaming = Session.sql(context.getConfiguration()).streaming;
        CatalogTable origin = context.getCatalogTable().getOrigin();
        Consumer<FileStoreTable> checked =
                table -> checkRead(TableCopies.with(table, origin.getOptions()), streaming);
        return FactoryContexts.describing(context, repaired(origin, checked));
    }

    private static CatalogTable repaired(CatalogTable origin, Consumer<FileStoreTable> check) {
        Optional<FileStoreTable> data = Descriptions.dataTable(origin);
        if (data.isPresent()) {
            check.accept(data.get());
            return Descriptions.withTable(origin, RepairedTables.of(data.get()));
        }
        // Of the system tables, only those that give the table's rows are data tables.
        if (origin instanceof SystemCatalogTable
                && ((SystemCatalogTable) origin).table() instanceof DataTable) {
            Table copy = ((SystemCatalogTable) origin).table().copy(Map.of());
            StoreInternals.replaceWrapped(
                    copy,
                    table -> {
                        check.accept(table);
                        return RepairedTables.of(table);
                    });
            return new HintedSystemTable(copy, origin.getOptions());
        }
        return origin;
    }

    private static void checkRead(FileStoreTable table, boolean streaming) {
        Set<CoreOptions.StartupMode> whole =
                EnumSet.of(
                        CoreOptions.StartupMode.LATEST_FULL,
                        CoreOptions.StartupMode.COMPACTED_FULL,
                        CoreOptions.StartupMode.FROM_SNAPSHOT_FULL);
        // Only a read that merges files from before and after an ALTER can go wrong.
        if (table.schema().id() > 0
                && (!streaming || whole.contains(new CoreOptions(table.options()).startupMode()))) {
            new SchemaHistory(table.fullName(), table).checkPaimonReads();
        }
    }
}
