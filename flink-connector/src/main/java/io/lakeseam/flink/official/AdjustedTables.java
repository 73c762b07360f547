package io.lakeseam.flink.official;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Forwarding;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.paimon.flink.DataCatalogTable;
import org.apache.paimon.table.FileStoreTable;

/** Has Paimon's connector work on a changed copy of the table that a context describes. */
final class AdjustedTables {
    private AdjustedTables() {}

    /**
     * The connector first adds the statement's options to the table, and validates them. The change
     * is made after that, so it may be one that no option could make.
     */
    static Context of(Context context, UnaryOperator<FileStoreTable> change) {
        CatalogTable description = context.getCatalogTable().getOrigin();
        if (!(description instanceof DataCatalogTable)) {
            return context;
        }
        FileStoreTable table = (FileStoreTable) ((DataCatalogTable) description).table();
        FileStoreTable changing =
                Forwarding.guarded(
                        FileStoreTable.class,
                        (method, call) ->
                                method.equals("copyWithoutTimeTravel")
                                        ? change.apply(
                                                (FileStoreTable) requireNonNull(call.on(table)))
                                        : call.on(table));
        return FactoryContexts.describing(
                context,
                new DataCatalogTable(
                        changing,
                        description.getUnresolvedSchema(),
                        description.getPartitionKeys(),
                        description.getOptions(),
                        description.getComment(),
                        Map.of()));
    }
}
