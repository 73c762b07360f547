package io.lakeseam.flink.compat;

import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.BucketedDvMaintainer;
import org.apache.paimon.mergetree.compact.FileRewriteCompactTask;
import org.apache.paimon.mergetree.compact.LookupMergeTreeCompactRewriter;
import org.apache.paimon.mergetree.compact.LookupMergeTreeCompactRewriter.LookupMergeFunctionWrapperFactory;
import org.apache.paimon.mergetree.compact.LookupMergeTreeCompactRewriter.MergeFunctionWrapperFactory;
import org.apache.paimon.mergetree.compact.MergeTreeCompactTask;
import org.apache.paimon.operation.FileStoreWrite;

/**
 * Keeps the compactions of a table with deletion vectors from finding rows that they have deleted.
 *
 * <p>A compaction looks up each key's old row in a local copy of the data file. A deletion only
 * marks the row in the file's deletion vector, and the copy keeps it. So when the same writer later
 * gets the key again, Paimon merges the new row with the deleted one.
 *
 * <p>The lookup can be reached only through the tasks that the writer gives to its executor.
 */
@Internal
public final class DeletedLookups {
    private DeletedLookups() {}

    /** Gives a writer such an executor, which the writer shuts down when it closes. */
    public static void hideFrom(FileStoreWrite<?> write) {
        String name = Thread.currentThread().getName() + "-compaction";
        ExecutorService own = Executors.newSingleThreadExecutor(new ExecutorThreadFactory(name));
        StoreInternals.set(write, "lazyCompactExecutor", hiding(own));
    }

    /** The same executor, whose compactions find no deleted row. */
    public static ExecutorService hiding(ExecutorService compactions) {
        Forwarding.Handler mending =
                (method, arguments) -> {
                    if (method.getName().equals("submit")) {
                        mend(arguments[0]);
                    }
                    return Forwarding.invoke(method, compactions, arguments);
                };
        return (ExecutorService) Forwarding.proxy(Set.of(ExecutorService.class), mending);
    }

    private static void mend(Object task) {
        if (task instanceof MergeTreeCompactTask || task instanceof FileRewriteCompactTask) {
            Object rewriter = StoreInternals.get(task, "rewriter");
            if (rewriter instanceof LookupMergeTreeCompactRewriter) {
                // A bucket keeps its rewriter, so from the second task on this is already ours.
                Object stock = StoreInternals.get(rewriter, "wrapperFactory");
                if (stock instanceof LookupMergeFunctionWrapperFactory) {
                    StoreInternals.set(
                            rewriter,
                            "wrapperFactory",
                            checked((MergeFunctionWrapperFactory<?>) stock));
                }
            }
        }
    }

    private static <T> MergeFunctionWrapperFactory<T> checked(
            MergeFunctionWrapperFactory<T> stock) {
        return (engine, level, levels, vectors) -> {
            var merge = stock.create(engine, level, levels, vectors);
            if (vectors != null) {
                StoreInternals.set(
                        merge, "lookup", liveOnly(StoreInternals.get(merge, "lookup"), vectors));
            }
            return merge;
        };
    }

    @SuppressWarnings("unchecked") // The field is a function from a key to a row with its position.
    private static Function<InternalRow, Object> liveOnly(
            Object lookup, BucketedDvMaintainer vectors) {
        return key -> {
            Object found = ((Function<InternalRow, Object>) lookup).apply(key);
            return found == null || PaimonCalls.isDeleted(found, vectors) ? null : found;
        };
    }
}
