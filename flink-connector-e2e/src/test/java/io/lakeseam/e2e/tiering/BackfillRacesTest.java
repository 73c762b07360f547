package io.lakeseam.e2e.tiering;

import static io.lakeseam.e2e.tiering.BackfillTest.lake;
import static io.lakeseam.e2e.tiering.BackfillTest.rows;
import static io.lakeseam.e2e.tiering.BackfillTest.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Backfills that crash, or that meet a round of tiering at each of its steps. */
@EnabledIf("hasOwnJob")
class BackfillRacesTest extends TieringTest {
    private final List<Row> backfilled = new ArrayList<>();
    private final CountDownLatch stalled = new CountDownLatch(1);
    private final CountDownLatch released = new CountDownLatch(1);
    private Model table;

    private void create(TableShape shape) throws Exception {
        table = fluss(shape).put(0, 20, k -> Row.of(k, "now", 0)).tier();
        table.put(20, 40, k -> Row.of(k, "now", 1)).flush();
    }

    /** A session whose backfills go through {@link FaultyFiles}. */
    private Sql faultySession(String... settings) {
        Map<String, String> all = map("execution.runtime-mode", "BATCH");
        all.putAll(map(settings));
        Sql session = stack.sql(all);
        Map<String, String> options = new HashMap<>(stack.fluss());
        options.putAll(FaultyFiles.options(stack.warehouse()));
        session.execute("CREATE CATALOG faulty WITH ('type' = 'lakeseam', %s)", Sql.with(options));
        return session;
    }

    private String insert(String catalog, String partition) {
        backfilled.addAll(rows(partition, 0, 10, 9));
        return "INSERT INTO "
                + lake(table).replace("fresh", catalog)
                + " "
                + values(rows(partition, 0, 10, 9));
    }

    private void assertHasAll() throws Exception {
        List<Row> expected = table.rows();
        expected.addAll(backfilled);
        assertBothRead(table, expected);
    }

    private void assertTieringGoesOn() throws Exception {
        table.put(40, 50, k -> Row.of(k, "now", 2)).tier();
        assertHasAll();
        assertThat(lakeRows(table)).hasSize(table.rows().size() + backfilled.size());
    }

    private void stall() {
        if (stalled.getCount() > 0) {
            stalled.countDown();
            await().atMost(Duration.ofMinutes(2)).until(() -> released.getCount() == 0);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRestartCommitsOnce(boolean landed) throws Exception {
        create(log());
        AtomicBoolean dead = new AtomicBoolean();
        if (landed) {
            FaultyFiles.afterCommit(
                    snapshot -> {
                        dead.set(true);
                        throw new FaultyFiles.Crash();
                    });
        }
        // The committer cannot find out what has become of its attempt.
        FaultyFiles.beforeRead(
                name -> {
                    if (dead.get() && name.startsWith("snapshot-")) {
                        FaultyFiles.reset();
                        throw new FaultyFiles.Crash();
                    }
                });
        Sql session =
                faultySession(
                        "restart-strategy.type",
                        "fixed-delay",
                        "restart-strategy.fixed-delay.delay",
                        "0 s");
        if (!landed) {
            FaultyFiles.beforeCommit(
                    snapshot -> {
                        FaultyFiles.reset();
                        dead.set(true);
                        throw new FaultyFiles.Crash();
                    });
        }
        session.run(insert("faulty", "old"));
        assertThat(dead).isTrue();
        assertHasAll();
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(2);
    }

    @ParameterizedTest
    @EnumSource
    void aRoundMayComeBetweenItsTwoCommits(TieringJob job) throws Exception {
        stack.tierWith(() -> Set.of(job));
        create(log());
        FaultyFiles.afterCommit(snapshot -> assertThatCode(table::tier).doesNotThrowAnyException());
        faultySession().run(insert("faulty", "old"));
        assertHasAll();
        assertTieringGoesOn();
    }

    @ParameterizedTest
    @EnumSource
    void aWholeRoundMayComeJustBeforeItsRegistration(TieringJob job) throws Exception {
        stack.tierWith(() -> Set.of(job));
        create(log());
        // The last file that the committer reads is the round whose seams it will register.
        AtomicBoolean committed = new AtomicBoolean();
        AtomicLong mostSeen = new AtomicLong();
        FaultyFiles.afterCommit(snapshot -> committed.set(true));
        FaultyFiles.beforeRead(
                name -> {
                    if (committed.get()
                            && name.equals("snapshot-1")
                            && mostSeen.getAndIncrement() == 0) {
                        assertThatCode(table::tier).doesNotThrowAnyException();
                    }
                });
        faultySession().run(insert("faulty", "old"));
        assertThat(mostSeen).hasPositiveValue();
        assertHasAll();
        assertTieringGoesOn();
    }

    @ParameterizedTest
    @EnumSource
    void itMayComeWhileARoundWrites(TieringJob job) throws Exception {
        create(keyed().partitionedBy("p"));
        FaultyFiles.beforeWrite(name -> stall());
        start(job, faulty());
        tiering.request(idOf(table));
        stalled.await();
        sql.run(insert("fresh", "old"));
        assertHasAll();
        released.countDown();
        tiering.awaitEnd(idOf(table));
        assertTieringGoesOn();
    }

    @Test
    void afterALostRoundItOutdatesWhatFlusssJobHasPlanned() throws Exception {
        create(log());
        AtomicBoolean dead = new AtomicBoolean();

        FaultyFiles.Hook<String> die =
                name -> {
                    if (dead.get()) {
                        throw new FaultyFiles.Crash();
                    }
                };
        FaultyFiles.afterCommit(
                snapshot -> {
                    dead.set(true);
                    die.at("");
                });
        FaultyFiles.beforeRead(die);
        JobClient crashing = start(TieringJob.LAKESEAM, faulty());
        tiering.request(idOf(table));
        await().untilTrue(dead);
        stop(crashing);
        FaultyFiles.reset();
        assertThat(table.live().lakeSnapshotId()).isOne();

        // Fluss's job plans from the seams before the lost round, and is slow to write.
        FaultyFiles.beforeWrite(name -> stall());
        start(TieringJob.FLUSS, faulty());
        stalled.await();
        sql.run(insert("fresh", "old"));
        assertHasAll();
        released.countDown();
        tiering.awaitEnd(idOf(table));
        assertTieringGoesOn();
    }

    @Test
    void aRoundDoesNotBringBackWhatAnOverwriteHasErased() throws Exception {
        create(log().partitionedBy("p"));
        FaultyFiles.beforeCommit(snapshot -> stall());
        start(TieringJob.LAKESEAM, faulty());
        tiering.request(idOf(table));
        stalled.await();
        table.live().dropPartition(Map.of("p", "now"));
        sql.run("INSERT OVERWRITE %s PARTITION (p = 'now') VALUES (1, 1)", lake(table));
        released.countDown();
        tiering.awaitEnd(idOf(table));
        assertThat(lakeRows(table)).containsExactly(Row.of(1, "now", 1));
    }

    @Test
    void aTimeAfterItsCommitIsRefusedUntilFlussShowsIt() throws Exception {
        create(log());
        FaultyFiles.afterCommit(snapshot -> stall());
        TableResult running = faultySession().execute(insert("faulty", "old"));
        stalled.await();
        String past = "SELECT * FROM " + table + at(table.mark());
        table.put(50, "now", 0).mark();
        try {
            assertRefused(() -> sql.rows(past), "backfilled", "does not show");
        } finally {
            released.countDown();
        }
        running.await();
        assertThat(sql.rows(past)).hasSize(table.rows().size() - 1 + backfilled.size());
    }

    @Test
    void itIsShownEvenIfItsSnapshotExpiresAtOnce() throws Exception {
        create(keyed().partitionedBy("p"));
        table.tier();
        FaultyFiles.afterCommit(snapshot -> stall());
        TableResult running = faultySession().execute(insert("faulty", "old"));
        stalled.await();
        PaimonRows.compact(lakeOf(table), true);
        expireAllButTheLastSnapshot(table);
        released.countDown();
        running.await();
        assertHasAll();
        assertTieringGoesOn();
    }

    @Test
    void anAttemptWhoseSnapshotIdHasExpiredIsNotTakenForLanded() throws Exception {
        create(log());
        FaultyFiles.beforeCommit(
                snapshot -> {
                    stall();
                    FaultyFiles.reset();
                    throw new FaultyFiles.Crash();
                });
        TableResult running =
                faultySession(
                                "restart-strategy.type",
                                "fixed-delay",
                                "restart-strategy.fixed-delay.delay",
                                "0 s")
                        .execute(insert("faulty", "old"));
        stalled.await();
        table.tier().put(50, "now", 0).tier();
        expireAllButTheLastSnapshot(table);
        released.countDown();
        assertRefused(running::await, "Cannot tell whether", "expired");
    }
}
