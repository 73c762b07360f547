package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.IndexConflicts;
import io.lakeseam.flink.paimon.SchemaHistory;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.table.AppendOnlyFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyFileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.utils.LazyField;

/**
 * Makes tables that read and compact as Paimon's do, without its known faults. Every copy of such a
 * table is repaired too, also after it has been serialized, so it can be given to Paimon's own
 * operators.
 */
@Internal
public final class RepairedTables {
    private RepairedTables() {}

    public static FileStoreTable of(FileStoreTable table) {
        if (table instanceof RepairedKeyTable || table instanceof RepairedAppendTable) {
            return table;
        }
        FileStoreTable repaired;
        if (table instanceof PrimaryKeyFileStoreTable) {
            repaired = new RepairedKeyTable(table);
        } else if (table instanceof AppendOnlyFileStoreTable) {
            repaired = new RepairedAppendTable(table);
        } else {
            // A copy by schema would give a fallback branch the main branch's schema and name.
            FileStoreTable wrapper = table.copyWithoutTimeTravel(Map.of());
            StoreInternals.replaceWrapped(wrapper, RepairedTables::of);
            return wrapper;
        }
        if (table.getManifestCache() != null) {
            repaired.setManifestCache(table.getManifestCache());
        }
        return repaired;
    }

    /** The merge engine of a key table. */
    public static MergeFunctionFactory<KeyValue> mergeEngine(FileStoreTable table) {
        MergeFunctionFactory<KeyValue> stock = PaimonCalls.mergeEngine(table.schema());
        MergeFunctionFactory<KeyValue> engine =
                PaimonCalls.DROPS_NESTED_UPDATES && CountLimits.areSet(table.options())
                        ? adjusted(stock, NestedUpdate::install)
                        : stock;
        return Removals.followEveryDeletion(table.options())
                ? adjusted(engine, AfterDeletion::new)
                : engine;
    }

    /** An engine whose every merge function passes through an adjustment. */
    @SuppressWarnings({"unchecked", "rawtypes"}) // The proxy passes each call to that engine.
    static MergeFunctionFactory<KeyValue> adjusted(
            MergeFunctionFactory<KeyValue> engine, UnaryOperator<MergeFunction<KeyValue>> adjust) {
        return Forwarding.guarded(
                MergeFunctionFactory.class,
                (method, call) -> {
                    Object result = call.on(engine);
                    return result instanceof MergeFunction
                            ? adjust.apply((MergeFunction<KeyValue>) result)
                            : result;
                });
    }

    /** A commit with the checks that the table has been marked for. */
    static TableCommitImpl guarded(TableCommitImpl commit, FileStoreTable table) {
        IndexConflicts.guard(commit, table);
        RewriteConflicts.guard(commit, table);
        // This one hides the commit's own fields, so it comes last.
        FileIndexRewrites.guard(commit, table);
        return commit;
    }

    /**
     * A writer that refuses the rows which the table's files would change, and the partitions that
     * its compactions would damage.
     */
    static <T> TableWriteImpl<T> guarded(TableWriteImpl<T> write, FileStoreTable table) {
        OrcLimits.checkWritable(table.fullName(), table.options(), table.rowType());
        checkRows(write, OrcLimits.rowGuard(table.fullName(), table.options(), table.rowType()));
        checkRows(write, PostponedPartitions.rowGuard(table));
        FloatKeys floats = FloatKeys.of(table);
        if (floats != null) {
            checkRows(write, row -> floats.check(row, StoreInternals.overwrites(write)));
        }
        NeutralDeletions.install(write, table);
        if (table.schema().id() > 0) {
            LazyField<SchemaHistory> history =
                    new LazyField<>(() -> new SchemaHistory(table.fullName(), table));
            Set<BinaryRow> checked = new HashSet<>();
            StoreInternals.beforeRestore(
                    write.getWrite(),
                    partition -> {
                        if (checked.add(partition.copy())) {
                            history.get().checkCompactable(partition);
                        }
                    });
        }
        return write;
    }

    private static void checkRows(TableWriteImpl<?> write, @Nullable Consumer<InternalRow> check) {
        if (check != null) {
            StoreInternals.checkRows(write, (record, kind) -> check.accept(record.row()));
        }
    }
}
