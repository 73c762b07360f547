package io.lakeseam.flink.sql;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.sql.source.JoinTableSource;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/** The {@code lakeseam-join} connector. */
@Internal
public final class JoinTableFactory implements DynamicTableSourceFactory {
    @Override
    public String factoryIdentifier() {
        return "lakeseam-join";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(LakeseamOptions.LEFT_TABLE, LakeseamOptions.RIGHT_TABLE);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        Set<ConfigOption<?>> options =
                LakeseamOptions.of(OptionScope.JOIN, OptionScope.JOIN_SIDE, OptionScope.SQL_SCAN);
        options.removeAll(requiredOptions());
        return options;
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        Dependencies.check();
        PlannerRules.addTo(context.getConfiguration());
        TimesInAQuery.checkDeclaredJoin(context);
        return JoinTableSource.create(context);
    }
}
