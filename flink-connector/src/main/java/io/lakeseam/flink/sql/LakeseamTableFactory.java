package io.lakeseam.flink.sql;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.compat.MergedScanHints;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.sql.catalog.CatalogTables;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.sql.sink.LakeseamTableSink;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/** The {@code lakeseam} connector. */
@Internal
public final class LakeseamTableFactory
        implements DynamicTableSourceFactory, DynamicTableSinkFactory {

    @Override
    public String factoryIdentifier() {
        return LakeseamOptions.IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(LakeseamOptions.TABLE);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.copyOf(LakeseamOptions.OF_SQL_TABLE);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        Dependencies.check();
        TimesInAQuery.checkDeclared(context);
        return LakeseamTableSource.create(
                SqlTable.declared(
                        context, CatalogTables.withAccess(MergedScanHints.options(context, true))));
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        Dependencies.check();
        return CatalogTables.describing(context)
                .map(catalog -> catalog.createDynamicTableSink(context))
                .orElseGet(
                        () ->
                                LakeseamTableSink.create(
                                        () ->
                                                SqlTable.declared(
                                                        context,
                                                        CatalogTables.withAccess(
                                                                context.getCatalogTable()
                                                                        .getOptions())),
                                        () -> {}));
    }
}
