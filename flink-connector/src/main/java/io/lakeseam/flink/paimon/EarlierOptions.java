package io.lakeseam.flink.paimon;

import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.StorageOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.paimon.schema.TableSchema;

/** The options by which a table is read as it was under an earlier schema. */
final class EarlierOptions {
    private EarlierOptions() {}

    /**
     * Today's options for where the table is and how its rows are fetched, and this job's own. Any
     * other may decide which rows a snapshot has, so it comes from the same schema as the columns.
     *
     * @param current the stored options, and over them this job's
     */
    static Map<String, String> of(
            TableSchema earlier,
            Map<String, String> stored,
            Map<String, String> current,
            boolean withItsPartitions) {
        Predicate<String> staysCurrent =
                key ->
                        !Objects.equals(stored.get(key), current.get(key))
                                || StorageOptions.contains(key)
                                || PaimonKeys.choosesRows(key)
                                || key.equals("path")
                                || key.equals("branch")
                                || (key.equals("scan.partitions") && !withItsPartitions);
        Map<String, String> options = new HashMap<>(earlier.options());
        options.keySet().removeIf(staysCurrent);
        current.keySet().stream()
                .filter(staysCurrent)
                .forEach(key -> options.put(key, current.get(key)));
        return options;
    }
}
