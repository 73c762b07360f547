package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.sql.sink.BackfillSink;
import io.lakeseam.flink.sql.sink.LakeseamTableSink;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * Makes the sources and sinks of a catalog's tables. It adds the catalog's options only then, so
 * that no description holds a secret.
 */
@Internal
public final class CatalogTables implements DynamicTableSourceFactory, DynamicTableSinkFactory {

    private final String name;
    private final CatalogSettings settings;
    private final Catalog official;

    private final LakeTables lakes;
    private final IncrementTables increments;
    private final @Nullable FrozenDatabase frozen;
    private final Set<ObjectPath> createdForAQuery = ConcurrentHashMap.newKeySet();

    CatalogTables(
            String name,
            CatalogSettings settings,
            Catalog official,
            CatalogDescriptions descriptions,
            LakeTables lakes,
            IncrementTables increments,
            @Nullable FrozenDatabase frozen) {
        this.frozen = frozen;
        this.name = name;
        this.settings = settings;
        this.official = official;

        this.lakes = lakes;
        this.increments = increments;
        PlanningContext.noteCatalog(this, descriptions.mark);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return PlanningContext.current().withDescription(() -> source(context));
    }

    private DynamicTableSource source(Context context) {
        if (context.isTemporary()) {
            // Flink asks the catalog in a temporary table's name when it merges that table's scans.
            return FactoryUtil.createDynamicTableSource(
                    null,
                    context.getObjectIdentifier(),
                    context.getCatalogTable(),
                    context.getEnrichmentOptions(),
                    context.getConfiguration(),
                    context.getClassLoader(),
                    true);
        }
        ObjectPath path = context.getObjectIdentifier().toObjectPath();
        if (frozen != null && path.getObjectName().contains("$")) {
            throw frozen.refusal("read " + path + ", which shows the present");
        }
        if (lakes.base(path).isPresent() && !lakes.has(path)) {
            return ((DynamicTableSourceFactory) official.getFactory().orElseThrow())
                    .createDynamicTableSource(context);
        }
        PlannerRules.addTo(context.getConfiguration());
        TimesInAQuery.checkOfCatalog(context);
        Map<String, String> options = PlanningContext.current().optionsOf(context, false);
        if (increments.isBookmarks(path)) {
            return BookmarksTable.of(withAddress(options));
        }
        return lakes.base(path).isPresent() && LakeTables.isSeams(path)
                ? seams(path, options)
                : LakeseamTableSource.create(table(context, options));
    }

    private Map<String, String> withAddress(Map<String, String> declared) {
        Map<String, String> options = new HashMap<>(settings.inherited);
        options.putAll(declared);
        options.keySet().removeAll(List.of(TableDescriptions.CONNECTOR, TableDescriptions.MARK));
        return options;
    }

    private ComputedTable seams(ObjectPath path, Map<String, String> declared) {
        TableLocation location = TableLocation.parse(withAddress(declared));
        // This connects to nothing, but refuses the options that no Fluss table takes.
        StoredTable.open(location).close();
        if (location.time().isPresent()) {
            throw refuse(
                    "Cannot read %s at a time: it shows the table as it is. Freeze that time, and call sys.describe_context.",
                    path);
        }
        return SeamsTable.of(location, LakeTables.isPast(path));
    }

    private SqlTable table(Context context, Map<String, String> options) {
        ObjectPath path = context.getObjectIdentifier().toObjectPath();
        if (lakes.base(path).isPresent()) {
            Map<String, String> ofLake = new HashMap<>(options);
            ofLake.keySet().removeIf(StoreAddress::isOfFluss);
            return SqlTable.ofCatalog(
                    context, LakeTables.lakeName(path), ofLake, lakes.lakeSettings(path));
        }
        TableName table =
                TableDescriptions.isDescription(options)
                        ? TableLocation.nameIn(options)
                        : TableName.of(path);
        return SqlTable.ofCatalog(context, table, options, settings);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        PlannerRules.addTo(context.getConfiguration());
        ObjectPath path = context.getObjectIdentifier().toObjectPath();
        if (frozen != null) {
            throw frozen.refusal("write " + path);
        }
        if (path.getObjectName().endsWith("$lake") && lakes.has(path)) {
            SqlTable lake = table(context, context.getCatalogTable().getOptions());
            return new BackfillSink(
                    lake, new TableLocation(lakes.baseName(path), settings.address));
        }
        if (Store.at(settings.address).hasSeams() && path.getObjectName().contains("$")) {
            throw refuse(
                    "Cannot write %s: it only shows a Fluss table. Write to that table.", path);
        }
        if (increments.isBookmarks(path)) {
            throw refuse("Cannot write %s. To forget a bookmark, CALL sys.reset_bookmark.", path);
        }
        boolean isNew = createdForAQuery.remove(path);
        return LakeseamTableSink.create(
                () -> {
                    SqlTable table = table(context, context.getCatalogTable().getOptions());
                    CompiledHints.checkWithoutRules(table);
                    return table;
                },
                () -> {
                    if (isNew) {
                        Store.at(settings.address)
                                .official(Map.of())
                                .dropIfEmpty(TableName.of(path));
                    }
                });
    }

    /**
     * Notes whether CREATE TABLE AS has made a new table. Flink asks for its sink next, and does
     * not drop it if that is refused.
     */
    void created(ObjectPath path, boolean forAQuery) {
        if (forAQuery) {
            createdForAQuery.add(path);
        } else {
            createdForAQuery.remove(path);
        }
    }

    /**
     * Finds the catalog that has described a table. Flink makes the sink of a compiled plan without
     * asking the catalog, and the plan does not hold the catalog's options.
     */
    public static Optional<CatalogTables> describing(Context context) {
        String given =
                context.getEnrichmentOptions()
                        .getOrDefault(
                                TableDescriptions.MARK,
                                context.getCatalogTable().getOptions().get(TableDescriptions.MARK));
        String named = context.getObjectIdentifier().getCatalogName();
        return PlanningContext.catalogOf(given, CatalogTables.class)
                .filter(open -> !context.isTemporary() && open.name.equals(named));
    }

    /**
     * The options of a temporary table, with the access of the catalog that it was copied from by
     * LIKE. No description shows that, since it has secrets.
     */
    public static Map<String, String> withAccess(Map<String, String> options) {
        Map<String, String> all = new HashMap<>();
        PlanningContext.catalogOf(options.get(TableDescriptions.MARK), CatalogTables.class)
                .map(open -> open.settings.inherited)
                .filter(access -> hasAddress(options, access))
                .ifPresent(all::putAll);
        all.putAll(options);
        return all;
    }

    /** A copy of a Fluss table's lake has another address than its catalog. */
    private static boolean hasAddress(Map<String, String> options, Map<String, String> access) {
        List<String> given = new ArrayList<>(TableDescriptions.ADDRESS);
        given.retainAll(options.keySet());
        return !given.isEmpty()
                && given.stream()
                        .allMatch(key -> Objects.equals(options.get(key), access.get(key)));
    }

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
        return LakeseamOptions.ofSqlTable();
    }
}
