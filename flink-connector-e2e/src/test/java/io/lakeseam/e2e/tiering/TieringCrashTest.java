package io.lakeseam.e2e.tiering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Crashes Lakeseam's job at each step of a round. It or Fluss's job then takes over, perhaps after
 * a backfill, and the lake must have each record once.
 */
@EnabledIf("hasOwnJob")
class TieringCrashTest extends TieringTest {
    private static final int ROUNDS_PER_TABLE = 6;

    private final List<String> steps = new ArrayList<>();
    private final List<Row> backfilled = new ArrayList<>();
    private RandomRows random;
    private Model table;
    private boolean keyed;
    private boolean vectors;

    /** Once it is set, the job's process counts as dead: it can touch no file any more. */
    private volatile boolean dead;

    static IntStream seeds() {
        return seeds(3 * ROUNDS_PER_TABLE).filter(round -> round % ROUNDS_PER_TABLE == 0);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachRecordLandsOnce(int seed) throws Exception {
        random = new RandomRows(seed * 3571L + 30);
        keyed = seed / ROUNDS_PER_TABLE % 3 > 0;
        vectors = seed / ROUNDS_PER_TABLE % 6 == 2;
        table =
                fluss(
                        (keyed ? keyed() : log())
                                .partitionedBy("p")
                                .option("table.datalake.auto-compaction", "" + random.oneIn(2))
                                .option("table.datalake.auto-expire-snapshot", "true")
                                .option("paimon.deletion-vectors.enabled", "" + vectors)
                                .option("paimon.num-sorted-run.compaction-trigger", "2")
                                .option("paimon.compaction.min.file-num", "2"));
        try {
            for (int round = 0; round < ROUNDS_PER_TABLE; round++) {
                write();
                crash(random.pick("file", "before", "between", "between", "last", "after"));
                if (random.oneIn(4)) {
                    checkReads();
                }
                takeOver();
                checkLake();
            }
            write();
            checkReads();
        } catch (AssertionError | Exception e) {
            throw new AssertionError("Seed " + seed + ", after " + steps, e);
        }
    }

    /** With deletion vectors, Fluss's union read gives extra rows under either job. */
    private void checkReads() throws Exception {
        if (vectors) {
            assertSameRows(sql.rows("SELECT * FROM " + table), expected());
        } else {
            assertBothRead(table, expected());
        }
    }

    private List<Row> expected() {
        List<Row> rows = table.rows();
        rows.addAll(backfilled);
        return rows;
    }

    private void write() {
        for (int left = 5 + random.below(30); left > 0; left--) {
            Row row = Row.of(random.below(20), random.pick("a", "b"), random.below(1000));
            table.write(row);
            if (keyed && random.oneIn(5)) {
                table.write(Rows.withKind(RowKind.DELETE, row));
            }
        }
        table.flush();
    }

    private void crash(String step) throws Exception {
        steps.add("crash: " + step);
        dead = false;
        long registered = table.live().lakeSnapshotId();
        AtomicInteger files = new AtomicInteger(random.below(4));
        FaultyFiles.beforeWrite(name -> dieIf(step.equals("file") && files.getAndDecrement() == 0));
        FaultyFiles.beforeCommit(snapshot -> dieIf(step.equals("before")));
        FaultyFiles.afterCommit(
                snapshot ->
                        dieIf(
                                step.equals("between")
                                        || (step.equals("last")
                                                && snapshot.commitKind()
                                                        == Snapshot.CommitKind.COMPACT)));
        // The job reads files once more after both commits, to expire snapshots.
        FaultyFiles.beforeRead(name -> dieIf(table.live().lakeSnapshotId() > registered));
        JobClient job = start(TieringJob.LAKESEAM, faulty());
        tiering.request(idOf(table));
        await().pollInterval(Duration.ofMillis(5)).until(() -> dead);
        stop(job);
        FaultyFiles.reset();
    }

    private void dieIf(boolean now) {
        dead |= now;
        if (dead) {
            throw new FaultyFiles.Crash();
        }
    }

    private void takeOver() throws Exception {
        if (random.oneIn(2)) {
            write();
        }
        if (lakeOf(table).latestSnapshot().isPresent() && random.oneIn(vectors ? 2 : 5)) {
            steps.add("compact");
            // Paimon cannot commit two minor compactions of a log table's bucket at once.
            PaimonRows.compact(lakeOf(table), !keyed);
        }
        TieringJob successor = random.pick(List.of(TieringJob.values()));
        steps.add("then " + successor);
        stack.tierWith(() -> Set.of(successor));
        table.tier();
        if (random.oneIn(6)) {
            Row row = Row.of(steps.size(), "old" + steps.size(), 0);
            steps.add("backfill");
            sql.run(
                    "INSERT INTO fresh.shop.`%s$lake` VALUES (%d, '%s', 0)",
                    table.live().name(), row.getField(0), row.getField(1));
            backfilled.add(row);
        }
    }

    private void checkLake() throws Exception {
        assertThat(table.live().seams()).isEqualTo(table.live().logEnds());
        if (!vectors) {
            assertSameRows(lakeRows(table), expected());
        }
        int bucket = table.type().getFieldCount();
        List<Row> records =
                keyed ? PaimonRows.changelog(lakeOf(table)) : stored(table.live().name());
        assertThat(records)
                .map(
                        row ->
                                List.of(
                                        row.getField(1),
                                        row.getField(bucket),
                                        row.getField(bucket + 1)))
                .filteredOn(record -> !record.get(1).equals(-1))
                .containsExactlyInAnyOrderElementsOf(table.live().stamps().keySet());
    }
}
