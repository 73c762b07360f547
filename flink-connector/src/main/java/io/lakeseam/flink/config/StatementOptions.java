package io.lakeseam.flink.config;

import io.lakeseam.flink.error.Suggestions;
import io.lakeseam.flink.table.TableName;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** Checks the options that a SQL statement gives a table, in a hint or a declaration. */
@Internal
public final class StatementOptions {
    private StatementOptions() {}

    /**
     * Refuses keys that nobody would act on.
     *
     * @param official the keys that the store's own connector knows
     * @param ownKeys whether a user may set keys of their own, as the official catalogs allow. One
     *     that is nearly a known key is refused all the same.
     */
    public static void check(
            TableName table, Map<String, String> options, Set<String> official, boolean ownKeys) {
        OptionParser parser = new OptionParser(table, options);
        Set<ConfigOption<?>> ours = LakeseamOptions.ofSqlTable();
        Set<String> others = new HashSet<>(official);
        others.addAll(PaimonKeys.tableOptions());
        Set<String> known = new HashSet<>(others);
        ours.forEach(option -> known.add(option.key()));
        for (String key : parser.keysBesides(ours)) {
            if (!known.contains(key)
                    && !PaimonKeys.isTableOption(key)
                    && (!ownKeys || isNearMiss(key, known))) {
                throw parser.unknown(key, ours, others);
            }
        }
    }

    /** Whether a key is a known one with a slip of the hand, or without its prefix. */
    private static boolean isNearMiss(String key, Set<String> known) {
        return Suggestions.nearest(key, known, Math.min(3, key.length() / 4)).isPresent()
                || known.contains("scan." + key)
                || known.contains("sink." + key);
    }

    /** The value that the options give one of them, or its default. */
    public static <T> T value(Object owner, Map<String, String> options, ConfigOption<T> option) {
        return new OptionParser(owner, options).get(option);
    }

    /** Whether the read must end, or empty if the job's runtime mode decides. */
    public static Optional<Boolean> bounded(Object owner, Map<String, String> options) {
        return new OptionParser(owner, options)
                .find(LakeseamOptions.BOUNDED_MODE)
                .map(mode -> mode != LakeseamOptions.BoundedMode.UNBOUNDED);
    }
}
