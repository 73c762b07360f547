package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.mergetree.WriteBuffer.KvConsumer;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowKind;

/**
 * Keeps a deletion in force under a merge engine's {@code remove-record} option. Paimon merges a
 * deletion and a later insert into a plain insert, which then merges with the deleted row: a sum of
 * 5 that is deleted and inserted as 3 becomes 8.
 */
final class Removals implements SplittingMerge {
    private static final String ON_GROUP =
            CoreOptions.PARTIAL_UPDATE_REMOVE_RECORD_ON_SEQUENCE_GROUP.key();

    private final MergeFunction<KeyValue> engine;
    private final @Nullable CountLimits limits;
    private final UnaryOperator<KeyValue> stored;
    private final Predicate<KeyValue> removes;

    Removals(FileStoreTable table) {
        this.engine = RepairedTables.mergeEngine(table).create();
        this.limits = CountLimits.of(table);

        this.removes = removers(table);
        this.stored =
                followEveryDeletion(table.options())
                        ? new NeutralDeletions(table)
                        : UnaryOperator.identity();
    }

    static boolean areSet(Map<String, String> options) {
        CoreOptions core = new CoreOptions(options);
        switch (core.mergeEngine()) {
            case AGGREGATE:
                return core.aggregationRemoveRecordOnDelete();
            case PARTIAL_UPDATE:
                return core.toConfiguration()
                                .get(CoreOptions.PARTIAL_UPDATE_REMOVE_RECORD_ON_DELETE)
                        || options.containsKey(ON_GROUP);
            default:
                return false;
        }
    }

    /** Whether every deletion removes its row, whatever its values are. */
    static boolean followEveryDeletion(Map<String, String> options) {
        return areSet(options)
                && !options.containsKey(ON_GROUP)
                && !new CoreOptions(options).ignoreDelete();
    }

    /** The versions up to the last removal become one record, and the later ones another. */
    @Override
    public void merge(List<KeyValue> versions, KvConsumer first, KvConsumer second)
            throws IOException {
        int removed = 0;
        engine.reset();
        for (int i = 0; i < versions.size() - 1; i++) {
            engine.add(versions.get(i));
            removed = hasRemoved(versions.get(i), engine, removes) ? i + 1 : removed;
        }
        if (removed == 0 && limits != null) {
            limits.merge(
                    versions,
                    record -> first.accept(stored.apply(record)),
                    record -> second.accept(stored.apply(record)));
        } else if (removed == 0) {
            write(versions, first);
        } else {
            write(versions.subList(0, removed), first);
            write(versions.subList(removed, versions.size()), second);
        }
    }

    /**
     * The records that can remove a row: deletions, with one of the option's sequences if it names
     * any.
     */
    private static Predicate<KeyValue> removers(FileStoreTable table) {
        String groups = table.options().get(ON_GROUP);
        int[] fields =
                groups == null
                        ? new int[0]
                        : table.rowType().getFieldIndices(List.of(groups.split(",", -1)));
        return record ->
                record.valueKind() == RowKind.DELETE
                        && (groups == null
                                || !IntStream.of(fields).allMatch(record.value()::isNullAt));
    }

    /**
     * Whether the record that was just added has removed the row. The merged row alone cannot show
     * that, since a merge of retractions gives a deletion too.
     */
    private static boolean hasRemoved(
            KeyValue added, MergeFunction<KeyValue> function, Predicate<KeyValue> removes) {
        return removes.test(added) && !function.getResult().isAdd();
    }

    private void write(List<KeyValue> versions, KvConsumer output) throws IOException {
        engine.reset();
        versions.forEach(engine::add);
        KeyValue record = versions.size() == 1 ? versions.get(0) : engine.getResult();
        output.accept(stored.apply(record));
    }

    /**
     * The merge function of Paimon's own write buffer. That buffer makes one record of a key, so
     * this can only refuse the new records that would need two.
     */
    static final class Guard implements MergeFunction<KeyValue> {
        private final MergeFunction<KeyValue> function;
        private final FileStoreTable table;
        private final Predicate<KeyValue> removes;

        /** Whether a row without NULLs leaves nothing of an older one. */
        private final boolean overwrites;

        private boolean removed;

        Guard(MergeFunction<KeyValue> function, FileStoreTable table) {
            this.function = function;
            this.table = table;
            this.removes = removers(table);
            // The table's store is being made, and coreOptions() would ask for it.
            this.overwrites =
                    new CoreOptions(table.options()).mergeEngine()
                                    == CoreOptions.MergeEngine.PARTIAL_UPDATE
                            && table.options().keySet().stream()
                                    .noneMatch(key -> key.startsWith("fields."));
        }

        @Override
        public void reset() {
            function.reset();
            removed = false;
        }

        @Override
        public void add(KeyValue record) {
            function.add(record);
            removed |=
                    record.level() == KeyValue.UNKNOWN_LEVEL
                            && hasRemoved(record, function, removes);
        }

        @Override
        public KeyValue getResult() {
            KeyValue result = function.getResult();
            if (removed
                    && result.isAdd()
                    && !(overwrites
                            && IntStream.range(0, result.value().getFieldCount())
                                    .noneMatch(result.value()::isNullAt))
                    && table.latestSnapshot().isPresent()) {
                throw refuse(
                        "Cannot write %s: one commit deletes a key and inserts it again, and Paimon's writer would bring the deleted values back. Insert with Lakeseam's columnar engine, or commit the deletion first.",
                        table.fullName());
            }
            return result;
        }

        @Override
        public boolean requireCopy() {
            return function.requireCopy();
        }
    }
}
