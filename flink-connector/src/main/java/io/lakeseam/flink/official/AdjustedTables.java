package io.lakeseam.flink.official;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Forwarding;
import java.util.function.UnaryOperator;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.paimon.table.FileStoreTable;

/** Has Paimon's connector work on a changed copy of the table that a context describes. */
final class AdjustedTables {
    private AdjustedTables() {}

    /**
     * The connector first adds the statement's options to the table, and validates them. The change
     * is made after that, so it can do what no valid option could.
     */
    static Context of(Context context, UnaryOperator<FileStoreTable> change) {
        CatalogTable description = context.getCatalogTable().getOrigin();
        FileStoreTable table = Descriptions.dataTable(description).orElse(null);
        if (table == null) {
            return context;
        }
        FileStoreTable changing =
                Forwarding.guarded(
                        FileStoreTable.class,
                        (method, call) ->
                                method.equals("copyWithoutTimeTravel")
                                        ? change.apply(
                                                (FileStoreTable) requireNonNull(call.on(table)))
                                        : call.on(table));
        return FactoryContexts.describing(context, Descriptions.withTable(description, changing));
    }
}
