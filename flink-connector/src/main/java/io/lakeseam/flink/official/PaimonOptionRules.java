package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.stream.Collectors.joining;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.paimon.write.WriteLimits;
import io.lakeseam.flink.table.TableName;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.flink.FormatCatalogTable;
import org.apache.paimon.flink.SystemCatalogTable;
import org.apache.paimon.options.OptionsUtils;

/** The options of Paimon's connector. docs/paimon-options.md lists what becomes of each. */
@Internal
public final class PaimonOptionRules implements OptionRules {
    private static final String SCAN_MODE = CoreOptions.SCAN_MODE.key();

    /**
     * The values of scan.mode that choose a whole snapshot, each with the options that say which.
     */
    private static final Map<String, Set<String>> TRAVELLING_MODES =
            Map.of(
                    "from-timestamp", Set.of("scan.timestamp", "scan.timestamp-millis"),
                    "from-snapshot", Set.of("scan.snapshot-id", "scan.tag-name", "scan.watermark"),
                    "from-snapshot-full", Set.of("scan.snapshot-id"));

    private static final Set<String> NEWEST_MODES =
            Set.of("default", "full", "latest", "latest-full");

    /**
     * The prefixes of options that set up the operators of Paimon's source, which Lakeseam's lacks.
     */
    private static final List<String> OF_ITS_SOURCE =
            List.of(
                    "source.operator-uid.",
                    "scan.dedicated-split-generation",
                    "scan.split-enumerator.",
                    "filesystem.job-level-settings.");

    private static final List<String> OF_ITS_SINK =
            List.of(
                    "sink.operator-uid.",
                    "sink.committer-",
                    "sink.writer-cpu",
                    "sink.writer-memory",
                    "sink.writer-coordinator.",
                    "unaware-bucket.compaction.",
                    "filesystem.job-level-settings.");

    @Override
    public Set<String> keys() {
        return PaimonKeys.allOptions();
    }

    /**
     * Paimon takes {@code paimon.CATALOG.DATABASE.TABLE.KEY}, with * for any name, and also the
     * bare key. It gives none to a system or format table.
     */
    @Override
    public Map<String, String> ofSession(Context context) {
        CatalogTable description = context.getCatalogTable().getOrigin();
        if (description instanceof SystemCatalogTable
                || description instanceof FormatCatalogTable) {
            return Map.of();
        }
        ReadableConfig flink = context.getConfiguration();
        Map<String, String> settings =
                flink instanceof TableConfig
                        ? ((TableConfig) flink).getConfiguration().toMap()
                        : flink.toMap();
        String names =
                context.getObjectIdentifier().toList().stream()
                        .map(name -> "(?:" + Pattern.quote(name) + "|\\*)\\.")
                        .collect(joining());
        Map<String, String> options =
                OptionsUtils.convertToDynamicTableProperties(
                        settings, "", Pattern.compile("paimon\\." + names + "(.+)"), 1);
        options.keySet().removeIf(key -> !keys().contains(key) && !PaimonKeys.isTableOption(key));
        String infers = FlinkConnectorOptions.INFER_SCAN_PARALLELISM.key();
        Optional.ofNullable(settings.get(LakeseamOptions.PAIMON_PREFIX + infers))
                .ifPresent(value -> options.put(infers, value));
        return options;
    }

    @Override
    public Map<String, String> forScan(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink) {
        Map<String, String> options = withStored(stored, given);
        if (!Session.sql(flink).streaming && choosesAWholeSnapshot(stored, given)) {
            options.remove(SCAN_MODE);
        }
        handOver(
                options,
                key ->
                        PaimonKeys.OTHER_SCANS.contains(key)
                                || OF_ITS_SOURCE.stream().anyMatch(key::startsWith));
        if (flink.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED)
                && !options.containsKey(LakeseamOptions.CONTEXT.key())) {
            throw unsupported(
                    "the job sets execution.batch.job-recovery.enabled",
                    "Lakeseam's source cannot recover a batch job without scan.context.");
        }
        return options;
    }

    /** Whether the statement's scan.mode says no more than its other options do. */
    private static boolean choosesAWholeSnapshot(
            Map<String, String> stored, Map<String, String> given) {
        String mode = given.getOrDefault(SCAN_MODE, "").toLowerCase(Locale.ROOT);
        Set<String> choosing = new HashSet<>(given.keySet());
        choosing.retainAll(PaimonKeys.TIME_TRAVEL);
        if (choosing.isEmpty()) {
            return NEWEST_MODES.contains(mode)
                    && Collections.disjoint(stored.keySet(), PaimonKeys.TIME_TRAVEL)
                    && Collections.disjoint(stored.keySet(), PaimonKeys.OTHER_SCANS);
        }
        return choosing.size() == 1
                && (mode.equals("default")
                        || TRAVELLING_MODES.getOrDefault(mode, Set.of()).containsAll(choosing));
    }

    @Override
    public Map<String, String> forSink(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink) {
        Map<String, String> options = withStored(stored, given);
        options.keySet()
                .removeIf(
                        key ->
                                PaimonKeys.TIME_TRAVEL.contains(key)
                                        || PaimonKeys.OTHER_SCANS.contains(key));
        handOver(options, key -> OF_ITS_SINK.stream().anyMatch(key::startsWith));
        String refresh = FlinkConnectorOptions.SINK_WRITER_REFRESH_DETECTORS.key();
        if (Session.sql(flink).streaming
                && !given.getOrDefault(refresh, stored.getOrDefault(refresh, "")).isBlank()) {
            throw unsupported(
                    "the table sets " + refresh, "Only Paimon's sink follows changed options.");
        }
        return options;
    }

    private static Map<String, String> withStored(
            Map<String, String> stored, Map<String, String> given) {
        Map<String, String> options = new TreeMap<>(stored);
        options.keySet().removeIf(key -> !LakeseamOptions.isIn(key, OptionScope.STORED));
        options.putAll(given);
        return options;
    }

    private static void handOver(Map<String, String> options, Predicate<String> keys) {
        for (String key : options.keySet()) {
            if (keys.test(key)) {
                throw unsupported(
                        "the statement sets " + key, "Only Paimon's connector takes %s.", key);
            }
        }
    }

    @Override
    public void checkHandedOverWrite(
            TableName table, Map<String, String> options, RowType columns, boolean repeatsKeys) {
        CoreOptions core = new CoreOptions(options);
        WriteLimits.checkCompactable(table, core, PaimonTypes.toPaimon(columns));
        if (repeatsKeys
                && !core.sequenceField().isEmpty()
                && !core.sequenceFieldSortOrderIsAscending()) {
            throw refuse(
                    "Cannot write %s: it needs Paimon's sink, which ignores sequence.field.sort-order 'descending' among the rows of one commit, and would keep the wrong row. If no key comes twice there, set sink.engine to 'official'.",
                    table);
        }
    }
}
