package io.lakeseam.flink.sql;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.sql.catalog.CatalogTables;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.sql.sink.LakeseamTableSink;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.Optional;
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
        Set<ConfigOption<?>> options = LakeseamOptions.ofSqlTable();
        options.removeAll(requiredOptions());
        return options;
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        Dependencies.check();
        PlannerRules.addTo(context.getConfiguration());
        TimesInAQuery.checkDeclared(context);
        return LakeseamTableSource.create(
                SqlTable.declared(
                        context,
                        CatalogTables.withAccess(
                                PlanningContext.current().optionsOf(context, true))));
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        Dependencies.check();
        Optional<CatalogTables> catalog = CatalogTables.describing(context);
        if (catalog.isPresent()) {
            return catalog.get().createDynamicTableSink(context);
        }
        PlannerRules.addTo(context.getConfiguration());
        SqlTable table =
                SqlTable.declared(
                        context, CatalogTables.withAccess(context.getCatalogTable().getOptions()));
        CompiledHints.checkWithoutRules(table);
        return LakeseamTableSink.create(() -> table, () -> {});
    }
}
