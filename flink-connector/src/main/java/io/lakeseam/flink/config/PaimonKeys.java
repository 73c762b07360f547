package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.error.Suggestions;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.CatalogOptions;
import org.apache.paimon.options.ConfigOption;

/**
 * The option keys that Paimon knows. Paimon would silently ignore any other, so Lakeseam refuses
 * them.
 */
@Internal
public final class PaimonKeys {
    /** The options that choose a snapshot. */
    public static final Set<String> TIME_TRAVEL =
            Set.of(
                    "scan.snapshot-id",
                    "scan.tag-name",
                    "scan.timestamp",
                    "scan.timestamp-millis",
                    "log.scan.timestamp-millis",
                    "scan.version",
                    "scan.watermark");

    /** The options that would make a scan something else than the rows of one snapshot. */
    public static final Set<String> OTHER_SCANS =
            Set.of(
                    "scan.mode",
                    "log.scan",
                    "batch-scan-mode",
                    "scan.file-creation-time-millis",
                    "scan.creation-time-millis",
                    "scan.bounded.watermark",
                    "incremental-between",
                    "incremental-between-timestamp",
                    "incremental-between-scan-mode",
                    "incremental-to-auto-tag",
                    "consumer-id");

    /**
     * The options under which only Paimon's connector reads and writes a table, unless they are
     * empty or false. Most are Paimon 2.0's.
     */
    public static final Set<String> UNSUPPORTED =
            Set.of(
                    "data-evolution.enabled",
                    "query-auth.enabled",
                    "chain-table.enabled",
                    "scan.fallback-snapshot-branch",
                    "scan.fallback-delta-branch",
                    "scan.primary-branch",
                    "pk-clustering-override",
                    "sequence.snapshot-ordering",
                    "blob-field",
                    "blob-descriptor-field",
                    "blob-view-field",
                    "vector-field",
                    "postpone.merge-on-read",
                    "deletion-vectors.merge-on-read",
                    "key-value.sequence_number.enabled",
                    "scan.bucket",
                    "scan.ignore-corrupt-files",
                    "scan.ignore-lost-files",
                    "scan.plan-auto-tag-for-read.time-retained");

    private static final List<String> OPEN_PREFIXES =
            List.of(
                    "fields.",
                    "file-index.",
                    "parquet.",
                    "orc.",
                    "avro.",
                    "csv.",
                    "json.",
                    "rocksdb.",
                    "commit.callback.",
                    "tag.callback.",
                    "metadata.iceberg.");

    /** The options of Paimon's Flink connector that a job may set here too. */
    private static final List<ConfigOption<?>> OF_CONNECTOR =
            List.of(
                    FlinkConnectorOptions.SCAN_PARTITIONS,
                    FlinkConnectorOptions.INFER_SCAN_PARALLELISM,
                    FlinkConnectorOptions.INFER_SCAN_MAX_PARALLELISM);

    private static final Set<String> KEYS =
            Stream.concat(CoreOptions.getOptions().stream(), OF_CONNECTOR.stream())
                    .map(ConfigOption::key)
                    .collect(Collectors.toUnmodifiableSet());

    private static final Set<String> ALL_KEYS = declaredKeys();

    private static final Set<String> CATALOG_KEYS =
            Stream.of(
                            CatalogOptions.WAREHOUSE,
                            CatalogOptions.METASTORE,
                            CatalogOptions.URI,
                            CatalogOptions.TABLE_TYPE,
                            CatalogOptions.LOCK_ENABLED,
                            CatalogOptions.LOCK_TYPE,
                            CatalogOptions.LOCK_CHECK_MAX_SLEEP,
                            CatalogOptions.LOCK_ACQUIRE_TIMEOUT,
                            CatalogOptions.CLIENT_POOL_SIZE,
                            CatalogOptions.CACHE_ENABLED,
                            CatalogOptions.CASE_SENSITIVE,
                            CatalogOptions.SYNC_ALL_PROPERTIES,
                            CatalogOptions.FORMAT_TABLE_ENABLED)
                    .map(ConfigOption::key)
                    .collect(Collectors.toUnmodifiableSet());

    private static final List<String> CATALOG_PREFIXES =
            List.of("s3.", "fs.", "hadoop.", "hadoop-conf", "hive-conf", "jdbc.", "table-default.");

    private PaimonKeys() {}

    private static Set<String> declaredKeys() {
        // Paimon 1.3 declares these two elsewhere.
        Set<String> keys =
                new HashSet<>(List.of("lookup.cache-rows", "lookup.continuous.discovery-interval"));
        List<ConfigOption<?>> options = new ArrayList<>(CoreOptions.getOptions());
        options.addAll(FlinkConnectorOptions.getOptions());
        for (ConfigOption<?> option : options) {
            keys.add(option.key());
            option.fallbackKeys().forEach(older -> keys.add(older.getKey()));
        }
        return Set.copyOf(keys);
    }

    public static Set<String> tableOptions() {
        return KEYS;
    }

    /** Whether an option turns on a feature of a table that Lakeseam's own engines lack. */
    public static boolean isUnsupported(Map.Entry<String, String> option) {
        String value = requireNonNullElse(option.getValue(), "").strip();
        return option.getKey().endsWith(".map.storage-layout")
                ? !value.equalsIgnoreCase("default")
                : UNSUPPORTED.contains(option.getKey())
                        && !value.isEmpty()
                        && !value.equalsIgnoreCase("false");
    }

    public static boolean isTableOption(String key) {
        return KEYS.contains(key) || OPEN_PREFIXES.stream().anyMatch(key::startsWith);
    }

    /**
     * File systems and metastores define their own catalog options, so only what is nearly one of
     * Paimon's is refused.
     */
    static void checkCatalogOptions(Object owner, Set<String> keys, String prefix) {
        for (String key : keys) {
            String meant =
                    Suggestions.nearest(key, CATALOG_KEYS, Math.min(2, key.length() / 3))
                            .orElse(key);
            if (!meant.equals(key)) {
                throw refuse(
                        "%s has the unknown option '%s'. Did you mean '%s'?",
                        owner, prefix + key, prefix + meant);
            }
        }
    }

    /**
     * What to tell a user who gave an unknown option. It may be one of a Paimon catalog that lacks
     * its prefix.
     */
    static String suggest(String key, Collection<String> known) {
        return CATALOG_KEYS.contains(key) || CATALOG_PREFIXES.stream().anyMatch(key::startsWith)
                ? " Did you mean 'paimon." + key + "'?"
                : Suggestions.suggest(key, known);
    }

    /**
     * Every key that Paimon or its Flink connector declares for a table, with the older spellings.
     */
    public static Set<String> allOptions() {
        return ALL_KEYS;
    }

    /** Whether an option is one of {@link #TIME_TRAVEL} or {@link #OTHER_SCANS}. */
    public static boolean choosesRows(String key) {
        return TIME_TRAVEL.contains(key) || OTHER_SCANS.contains(key);
    }
}
