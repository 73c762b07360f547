package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.fluss.config.ConfigOptions;

/** Fluss's own Flink connector. */
@Internal
public final class FlussConnector implements OfficialConnector {
    private static final String LAKE_PREFIX = "table.datalake.";

    private final StoreAddress address;
    private final Map<String, String> otherLakes;

    public FlussConnector(StoreAddress address, Map<String, String> otherLakes) {
        this.address = address;
        this.otherLakes = otherLakes;
    }

    @Override
    public Catalog openCatalog(String name, String defaultDatabase, ClassLoader loader) {
        Dependencies.checkFlussConnector("open the catalog " + name);
        // A wrong address or database should fail CREATE CATALOG, and not the first query.
        try (FlussCluster cluster = new FlussCluster(address)) {
            if (!cluster.hasDatabase(defaultDatabase)) {
                throw refuse(
                        "Cannot open the catalog %s: Fluss has no database '%s'. Create it first, or correct default-database.",
                        name, defaultDatabase);
            }
        }
        return SharedFlussCatalog.create(name, defaultDatabase, address, otherLakes, loader);
    }

    /** A virtual table, such as {@code t$changelog}, has those of {@code t}. */
    @Override
    public Map<String, String> storedOptions(TableName table) {
        try (FlussCluster cluster = new FlussCluster(address)) {
            String base = table.table().replaceFirst("\\$.*", "");
            FlussTable stored = cluster.table(new TableName(table.database(), base));
            Map<String, String> options = new HashMap<>(stored.storedOptions());
            // Fluss's catalog shows the distribution as options too.
            options.put("bucket.num", String.valueOf(stored.bucketCount()));
            if (!stored.layout().bucketKey().isEmpty()) {
                options.put("bucket.key", String.join(",", stored.layout().bucketKey()));
            }
            return options;
        }
    }

    @Override
    public CatalogTable describe(
            TableName table, @Nullable CatalogTable known, ClassLoader loader) {
        Dependencies.checkFlussConnector("run this statement on " + table);
        CatalogBaseTable found;
        try {
            found =
                    SharedFlussCatalog.create(
                                    "lakeseam", table.database(), address, otherLakes, loader)
                            .getTable(table.path());
        } catch (TableNotExistException e) {
            throw refuse(e, "Fluss has no table %s. Create it first, or correct the name.", table);
        }
        return found instanceof CatalogTable
                ? (CatalogTable) found
                : Descriptions.copyOf(found).build();
    }

    @Override
    public DynamicTableSource source(Context context, Purpose purpose) {
        Map<String, String> options = secrets();
        if (purpose == Purpose.LOOKUP) {
            // A lookup never reads the lake, but the source would ask for the lake's plugin.
            options.put(ConfigOptions.TABLE_DATALAKE_ENABLED.key(), "false");
        }
        Map<String, String> own = context.getCatalogTable().getOptions();
        if ("FULL".equalsIgnoreCase(own.get(LookupOptions.CACHE_TYPE.key()))) {
            // That is for Lakeseam's lookups. Fluss's source refuses it even in a scan.
            options.put(LookupOptions.CACHE_TYPE.key(), "NONE");
        }
        if (purpose != Purpose.CHOSEN) {
            lookupDefaults(context)
                    .forEach(
                            (key, value) -> {
                                if (!own.containsKey(key)) {
                                    options.putIfAbsent(key, value);
                                }
                            });
        }
        DynamicTableSource source =
                SharedFlussCatalog.source(FactoryContexts.withOptions(context, options));
        return purpose == Purpose.SCAN ? FlussScanLimits.around(source, context) : source;
    }

    /**
     * Fluss's client waits 100 ms for a batch of 128 lookups, and Flink never has that many in
     * flight. Two batches of half of them keep both sides busy. The wait also paces the client's
     * retries, so it cannot be far shorter.
     */
    private static Map<String, String> lookupDefaults(Context context) {
        boolean async =
                !"false"
                        .equalsIgnoreCase(
                                context.getCatalogTable().getOptions().get("lookup.async"));
        int inFlight =
                async
                        ? context.getConfiguration()
                                .get(ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY)
                        : 1;
        int batch =
                Math.min(
                        ConfigOptions.CLIENT_LOOKUP_MAX_BATCH_SIZE.defaultValue(),
                        Math.max(1, inFlight / 2));
        return Map.of(
                ConfigOptions.CLIENT_LOOKUP_MAX_BATCH_SIZE.key(),
                Integer.toString(batch),
                ConfigOptions.CLIENT_LOOKUP_BATCH_TIMEOUT.key(),
                "5 ms");
    }

    @Override
    public Optional<String> scanFault(Context context) {
        return FlussScanLimits.fault(context);
    }

    @Override
    public DynamicTableSink sink(Context context, Purpose purpose) {
        Map<String, String> options = secrets();
        if (purpose == Purpose.DELETE) {
            // The option is for a stream's retractions. Fluss's own DELETE does not heed it either.
            options.put("sink.ignore-delete", "false");
        }
        return SharedFlussCatalog.sink(FactoryContexts.withOptions(context, options));
    }

    /** What Fluss's own catalog puts into each description, and Lakeseam's keeps out of it. */
    private Map<String, String> secrets() {
        Map<String, String> options = new HashMap<>(address.flussOptions());
        String prefix = LAKE_PREFIX + LakeseamOptions.PAIMON_PREFIX;
        address.catalogOptions().forEach((key, value) -> options.put(prefix + key, value));
        return options;
    }
}
