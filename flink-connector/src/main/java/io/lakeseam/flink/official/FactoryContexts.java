package io.lakeseam.flink.official;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Forwarding;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.paimon.table.FileStoreTable;

/** Copies of the context that Flink gives a table factory. */
@Internal
public final class FactoryContexts {
    private FactoryContexts() {}

    /** The context of another table, in the same session. */
    public static Context of(Context session, ObjectIdentifier name, ResolvedCatalogTable table) {
        return new FactoryUtil.DefaultDynamicTableContext(
                name, table, Map.of(), session.getConfiguration(), session.getClassLoader(), false);
    }

    static Context withOptions(Context context, Map<String, String> more) {
        Map<String, String> options = new HashMap<>(context.getCatalogTable().getOptions());
        options.putAll(more);
        return describing(
                context, Descriptions.withOptions(context.getCatalogTable().getOrigin(), options));
    }

    /** The context of the same table and columns, with another description. */
    static Context describing(Context context, CatalogTable description) {
        return of(
                context,
                context.getObjectIdentifier(),
                new ResolvedCatalogTable(
                        description, context.getCatalogTable().getResolvedSchema()));
    }

    /**
     * Has Paimon's connector work on a changed copy of the described table. The connector first
     * adds the statement's options to the table, and validates them. The change is made after that,
     * so it can do what no valid option could.
     */
    static Context withChangedTable(Context context, UnaryOperator<FileStoreTable> change) {
        CatalogTable description = context.getCatalogTable().getOrigin();
        FileStoreTable table = Descriptions.dataTable(description).orElse(null);
        if (table == null) {
            return context;
        }
        Forwarding.Guard<FileStoreTable> changing =
                (method, call) ->
                        method.equals("copyWithoutTimeTravel")
                                ? change.apply((FileStoreTable) requireNonNull(call.on(table)))
                                : call.on(table);
        return describing(
                context,
                Descriptions.withTable(
                        description, Forwarding.guarded(FileStoreTable.class, changing)));
    }
}
