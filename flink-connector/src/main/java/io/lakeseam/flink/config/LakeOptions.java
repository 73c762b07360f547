package io.lakeseam.flink.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;

/**
 * Which Paimon options the lake of a Fluss table may have. The seams say that the lake holds
 * exactly what the log held before them, so the lake must keep each key's last change, in its
 * bucket.
 */
@Internal
public final class LakeOptions {
    /** Fluss copies its table's options to the lake under this prefix. */
    public static final String OF_FLUSS = "fluss.";

    private LakeOptions() {}

    /** Whether these are the options of a Fluss table's lake. */
    public static boolean areOfALake(Map<String, String> options) {
        return options.keySet().stream()
                .anyMatch(key -> key.startsWith(OF_FLUSS + "table.datalake."));
    }

    /** Whether a lake that has this value keeps every row as it is. A text format does not. */
    public static boolean mayHave(String key, @Nullable String value) {
        return value == null
                || !key.matches("(changelog-)?file\\.format(\\.per\\.level)?")
                || value.matches("(?i)([\\d:,\\s]|parquet|orc|avro)*");
    }

    /**
     * Whether an option may be set on a lake, or reset with a null value. A key of the user's own
     * may.
     */
    public static boolean mayChange(String key, @Nullable String value) {
        boolean known =
                key.startsWith(OF_FLUSS)
                        || PaimonKeys.isTableOption(key)
                        || PaimonKeys.allOptions().contains(key)
                        || PaimonKeys.UNSUPPORTED.contains(key);
        return !known || (StorageOptions.contains(key) && mayHave(key, value));
    }

    /**
     * An option under which a lake holds other rows than its Fluss table, if it has one. An option
     * that only repeats what Fluss's merge engine has decided does no harm.
     */
    public static Optional<String> changingRows(Map<String, String> lake, boolean keyed) {
        CoreOptions options = new CoreOptions(lake);
        String engine = lake.getOrDefault(OF_FLUSS + "table.merge-engine", "");
        String version =
                lake.getOrDefault(OF_FLUSS + "table.merge-engine.versioned.ver-column", "");
        Map<String, Boolean> changes = new TreeMap<>();
        changes.put("branch", !options.branch().equals("main"));
        changes.put(
                "bucket-function.type",
                options.bucketFunctionType() != CoreOptions.BucketFunctionType.DEFAULT);
        changes.put("upsert-key", lake.containsKey("upsert-key"));
        changes.put("rowkind.field", options.rowkindField().isPresent());
        if (keyed) {
            changes.put(
                    "merge-engine",
                    options.mergeEngine() != CoreOptions.MergeEngine.DEDUPLICATE
                            && !(options.mergeEngine() == CoreOptions.MergeEngine.FIRST_ROW
                                    && engine.equalsIgnoreCase("first_row")));
            changes.put(
                    "sequence.field",
                    !options.sequenceField().isEmpty()
                            && !(options.sequenceField().equals(List.of(version))
                                    && options.sequenceFieldSortOrderIsAscending()));
            changes.put(
                    "ignore-delete",
                    options.ignoreDelete() && !engine.matches("(?i)first_row|versioned"));
            changes.put("record-level.expire-time", options.recordLevelExpireTime() != null);
        }
        return changes.keySet().stream().filter(changes::get).findFirst();
    }
}
