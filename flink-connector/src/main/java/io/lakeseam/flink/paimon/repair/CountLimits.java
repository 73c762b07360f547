package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.TableCopies;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.mergetree.WriteBuffer.KvConsumer;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.table.FileStoreTable;

/**
 * Keeps a writer from applying a {@code nested_update}'s count-limit to the rows of one commit
 * alone. A nested key that is one too many among those rows may be one that the table holds, and
 * its update would be lost.
 */
final class CountLimits implements SplittingMerge {
    private static final String LIMIT = ".count-limit";

    private final MergeFunction<KeyValue> unlimited;

    /** The limits, by the index of their column. */
    private final Map<Integer, Integer> limits = new HashMap<>();

    private CountLimits(FileStoreTable table) {
        CoreOptions options = new CoreOptions(table.options());
        Map<String, String> raised = new HashMap<>();
        List<String> columns = table.rowType().getFieldNames();
        for (int i = 0; i < columns.size(); i++) {
            String option = "fields." + columns.get(i) + LIMIT;
            if (isLimit(table.options(), option)) {
                limits.put(i, options.fieldNestedUpdateAggCountLimit(columns.get(i)));
                raised.put(option, Integer.toString(Integer.MAX_VALUE - 1));
            }
        }
        this.unlimited = RepairedTables.mergeEngine(TableCopies.with(table, raised)).create();
    }

    /** Null unless some column has a nested key and a count-limit. */
    static @Nullable CountLimits of(FileStoreTable table) {
        return areSet(table.options()) ? new CountLimits(table) : null;
    }

    static boolean areSet(Map<String, String> options) {
        return options.keySet().stream().anyMatch(option -> isLimit(options, option));
    }

    private static boolean isLimit(Map<String, String> options, String option) {
        return option.endsWith(LIMIT)
                && options.containsKey(option)
                && options.containsKey(option.replace(LIMIT, ".nested-key"));
    }

    /**
     * Merges one key's new versions as far as they stay within the limits, and the others apart
     * from them. The second record belongs in a file of its own. It can be over a limit, which
     * readers apply when they merge it with the first.
     */
    @Override
    public void merge(List<KeyValue> versions, KvConsumer within, KvConsumer beyond)
            throws IOException {
        int fitting = fitting(versions);
        write(versions.subList(0, fitting), within);
        write(versions.subList(fitting, versions.size()), beyond);
    }

    /** How many versions can be merged without passing a limit. The first always can. */
    private int fitting(List<KeyValue> versions) {
        unlimited.reset();
        for (int i = 0; i < versions.size(); i++) {
            unlimited.add(versions.get(i));
            if (i > 0 && isOverALimit(unlimited.getResult())) {
                return i;
            }
        }
        return versions.size();
    }

    private boolean isOverALimit(@Nullable KeyValue merged) {
        return merged != null
                && limits.entrySet().stream()
                        .anyMatch(
                                limit ->
                                        !merged.value().isNullAt(limit.getKey())
                                                && merged.value().getArray(limit.getKey()).size()
                                                        > limit.getValue());
    }

    private void write(List<KeyValue> versions, KvConsumer output) throws IOException {
        if (versions.size() == 1) {
            output.accept(versions.get(0));
        } else if (!versions.isEmpty()) {
            unlimited.reset();
            versions.forEach(unlimited::add);
            output.accept(unlimited.getResult());
        }
    }

    /**
     * The merge function of Paimon's own write buffer. That buffer makes one record of a key, so
     * this can only refuse the new records that would need two.
     */
    static final class Guard implements MergeFunction<KeyValue> {
        private final MergeFunction<KeyValue> function;
        private final FileStoreTable table;
        private @Nullable CountLimits buffered;
        private boolean adds;

        Guard(MergeFunction<KeyValue> function, FileStoreTable table) {
            this.function = function;
            this.table = table;
        }

        @Override
        public void reset() {
            function.reset();
            adds = false;
        }

        @Override
        public void add(KeyValue record) {
            function.add(record);
            if (record.level() == KeyValue.UNKNOWN_LEVEL) {
                if (buffered == null) {
                    buffered = new CountLimits(table);
                }
                if (!adds) {
                    buffered.unlimited.reset();
                }
                adds = true;
                buffered.unlimited.add(record);
            }
        }

        @Override
        public KeyValue getResult() {
            if (adds
                    && buffered != null
                    && buffered.isOverALimit(buffered.unlimited.getResult())
                    && table.latestSnapshot().isPresent()) {
                throw refuse(
                        "Cannot write %s: one commit has more nested keys for a row than its count-limit, and Paimon's writer would drop the later ones although they may update keys that the row holds. Insert with Lakeseam's columnar engine, or raise the count-limit.",
                        table.fullName());
            }
            return function.getResult();
        }

        @Override
        public boolean requireCopy() {
            return function.requireCopy();
        }
    }
}
