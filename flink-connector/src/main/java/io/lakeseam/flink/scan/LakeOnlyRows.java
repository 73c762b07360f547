package io.lakeseam.flink.scan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.fluss.kv.KeyLookup;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.RowData;

/**
 * Finds the rows of a key table that a deletion through Fluss cannot remove. They are those of a
 * partition that was tiered and then dropped, also if a new partition has its name.
 */
@Internal
public final class LakeOnlyRows {
    private final ScanSpec spec;
    private final RowData key;
    private final Predicate<RowData> hasKey;

    private LakeOnlyRows(ScanSpec spec, RowData key) {
        this.spec = spec;
        this.key = key;
        List<RowData.FieldGetter> getters =
                IntStream.range(0, key.getArity())
                        .mapToObj(i -> RowData.createFieldGetter(spec.columns.getTypeAt(i), i))
                        .collect(toList());
        this.hasKey =
                row ->
                        getters.stream()
                                .allMatch(
                                        field ->
                                                Objects.deepEquals(
                                                        field.getFieldOrNull(row),
                                                        field.getFieldOrNull(key)));
    }

    /**
     * Refuses to delete a key whose row would stay, or come back.
     *
     * @param key the primary key's values, in its order
     * @param filter one that the key passes
     */
    public static void checkDeletable(SourceTable table, RowData key, Filter filter) {
        TableLayout layout = table.layout();
        ScanSpec spec =
                new ScanSpec(table, RowTypes.select(layout.rowType(), layout.primaryKey()), filter);
        String job = UUID.randomUUID().toString();
        try (ScanPlanner planner = new ScanPlanner(spec, job, job);
                TableScanner scanner =
                        new TableScanner(
                                spec,
                                new String[] {System.getProperty("java.io.tmpdir")},
                                TaskMemory.OF_THIS_JVM,
                                new ScanCounters(
                                        new UnregisteredMetricsGroup(), new SimpleCounter()))) {
            LakeOnlyRows rows = new LakeOnlyRows(spec, key);
            for (BucketWork work : planner.plan(values -> true)) {
                rows.check(scanner, work);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void check(TableScanner scanner, BucketWork work) throws IOException {
        Tail tail = work.tail();
        boolean inFluss =
                tail != null
                        && KeyLookup.has(scanner.fluss(tail), tail.bucket().getPartitionId(), key);
        if ((inFluss && isTiered(scanner, requireNonNull(tail)))
                || !finds(scanner, work.with(work.parts(), null, work.use()))) {
            return;
        }
        if (inFluss) {
            // A bucket's first round may start from a KV snapshot, which has no deletions.
            throw refuse(
                    "Cannot delete from %s yet: its lake has an older row of that key, from before partition %s was dropped and created again, and that row could come back. Delete it after the next round of tiering.",
                    spec.table(), work.partition());
        }
        if (tail == null || finds(scanner, work)) {
            throw refuse(
                    "Cannot delete from %s: only its lake has that row, because Fluss has dropped partition %s since it was written. Insert the row, which puts it into Fluss again, and delete it after the next round of tiering.",
                    spec.table(), work.partition());
        }
    }

    private static boolean isTiered(TableScanner scanner, Tail tail) {
        return scanner.fluss(tail)
                .latestLakeSnapshot()
                .filter(lake -> lake.getTableBucketsOffset().containsKey(tail.bucket()))
                .isPresent();
    }

    private boolean finds(TableScanner scanner, BucketWork work) throws IOException {
        try (WorkReader reader = scanner.read(work, 0)) {
            for (RowBatch batch = reader.next(); batch != null; batch = reader.next()) {
                if (IntStream.range(0, batch.size()).mapToObj(batch::row).anyMatch(hasKey)) {
                    return true;
                }
            }
            return false;
        }
    }
}
