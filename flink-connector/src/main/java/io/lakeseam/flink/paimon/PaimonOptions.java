package io.lakeseam.flink.paimon;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.ConfigOption;

/** Which table options Paimon knows. It would ignore any other. */
@Internal
public final class PaimonOptions {
    private static final List<String> OPEN_PREFIXES =
            List.of("fields.", "file-index.", "parquet.", "orc.", "avro.");
    private static final Set<String> KEYS =
            CoreOptions.getOptions().stream()
                    .map(ConfigOption::key)
                    .collect(Collectors.toUnmodifiableSet());

    private PaimonOptions() {}

    public static Set<String> tableOptions() {
        return KEYS;
    }

    public static boolean isTableOption(String key) {
        return KEYS.contains(key) || OPEN_PREFIXES.stream().anyMatch(key::startsWith);
    }

    /** Whether only Paimon's own Flink connector acts on this option. */
    public static boolean isConnectorOption(String key) {
        return FlinkConnectorOptions.getOptions().stream()
                .anyMatch(option -> option.key().equals(key));
    }
}
