package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.common.Failures.refuse;

import io.lakeseam.flink.common.StoreAddress;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.ConfigOption;

/** Which table options Paimon knows. It would ignore any other. */
@Internal
public final class PaimonOptions {
    private static final List<String> OPEN_PREFIXES =
            List.of("fields.", "file-index.", "parquet.", "orc.", "avro.");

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

    /** Zero or less, as a count or as a size with a unit. */
    private static final Pattern NOT_POSITIVE = Pattern.compile("\\s*(-.*|0+\\s*[a-zA-Z]*\\s*)");

    private PaimonOptions() {}

    public static Set<String> tableOptions() {
        return KEYS;
    }

    public static boolean isTableOption(String key) {
        return KEYS.contains(key) || OPEN_PREFIXES.stream().anyMatch(key::startsWith);
    }

    /**
     * Whether a stored option's value must not be shown. A column's name within its key says
     * nothing about that.
     */
    public static boolean isSecret(String key) {
        return !key.startsWith("fields.")
                && !key.startsWith("file-index.")
                && StoreAddress.isSecret(key.replaceFirst("#.*", ""));
    }

    /** Whether only Paimon's own Flink connector acts on this option. */
    public static boolean isConnectorOption(String key) {
        return FlinkConnectorOptions.getOptions().stream()
                .anyMatch(option -> option.key().equals(key));
    }

    /**
     * Paimon takes any number for these sizes and counts, and then loops for ever or fails without
     * naming them.
     */
    public static void checkPositive(PaimonTable table, List<String> keys) {
        for (String key : keys) {
            String value = table.unwrap().options().get(key);
            boolean unlimited =
                    key.equals(CoreOptions.DYNAMIC_BUCKET_MAX_BUCKETS.key()) && "-1".equals(value);
            if (value != null && !unlimited && NOT_POSITIVE.matcher(value).matches()) {
                throw refuse(
                        "%s has a %s of %s. Raise it above 0, in the table or for this job.",
                        table.name(), key, value);
            }
        }
    }
}
