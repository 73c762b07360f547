package io.lakeseam.flink.official;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.FactoryUtil;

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
}
