package io.lakeseam.flink.sql;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.sql.catalog.LakeseamCatalog;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/** The {@code lakeseam} catalog. */
@Internal
public final class LakeseamCatalogFactory implements CatalogFactory {

    @Override
    public String factoryIdentifier() {
        return LakeseamOptions.IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return LakeseamOptions.of(OptionScope.CATALOG, OptionScope.CATALOG_DEFAULT);
    }

    @Override
    public Catalog createCatalog(Context context) {
        Dependencies.check();
        return LakeseamCatalog.create(
                context.getName(),
                new CatalogSettings(context.getName(), context.getOptions()),
                context.getClassLoader());
    }
}
