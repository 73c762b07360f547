package io.lakeseam.e2e.tiering;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.apache.paimon.Snapshot;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Lakeseam's tiering job does when tables fail, stall or are shared with another job. */
@EnabledIf("hasOwnJob")
class TieringJobTest extends TieringTest {
    private final CountDownLatch stalled = new CountDownLatch(1);
    private final CountDownLatch released = new CountDownLatch(1);

    private static Row row(int i) {
        return Row.of(i, "p" + i % 3, i);
    }

    /** Blocks the first thread that comes here. */
    private void stall() {
        if (stalled.getCount() > 0) {
            stalled.countDown();
            await().atMost(Duration.ofMinutes(2)).until(() -> released.getCount() == 0);
        }
    }

    private static long metric(JobClient job, String name) {
        return JobMetrics.sum(job.getJobID(), name);
    }

    @Test
    void aTableThatFailsOrStallsHoldsNoOtherBack() throws Exception {
        Model broken = fluss(log()).put(0, 10, TieringJobTest::row).flush();
        stack.warehouse().alter(broken.live().name(), SchemaChange.renameColumn("v", "other"));
        Model slow = fluss(log()).put(0, 20, TieringJobTest::row).flush();
        Model sound = fluss(keyed()).put(0, 40, TieringJobTest::row).flush();
        FaultyFiles.beforeWrite(name -> stall());
        JobClient job = start(TieringJob.LAKESEAM, faulty(), "parallelism.default", "1");
        tiering.request(idOf(broken));
        tiering.request(idOf(slow));
        stalled.await();

        sound.tier();
        assertSameRows(lakeRows(sound), sound.rows());
        await().until(() -> metric(job, "failedRounds") > 0 && metric(job, "lagSeconds") > 0);
        assertThat(metric(job, "lagOffsets")).isEqualTo(10 + 20);
        assertThat(metric(job, "rowsTiered")).isEqualTo(40);
        assertThat(metric(job, "bytesTiered"))
                .isEqualTo(
                        PaimonRows.files(lakeOf(sound)).stream()
                                .mapToLong(file -> file.fileSize())
                                .sum());
        assertThat(metric(job, "lastRoundMillis")).isPositive();

        released.countDown();
        stack.warehouse().alter(broken.live().name(), SchemaChange.renameColumn("other", "v"));
        for (Model table : List.of(broken, slow)) {
            tiering.awaitEnd(idOf(table));
            assertSameRows(lakeRows(table), table.rows());
        }
        assertThat(metric(job, "lagOffsets")).isZero();
        assertThat(job.getJobStatus().get()).isEqualTo(JobStatus.RUNNING);
    }

    @Test
    void aJobThatHasLostItsTableCommitsNothing() throws Exception {
        Model table = fluss(log()).put(0, 100, TieringJobTest::row).flush();
        FaultyFiles.beforeCommit(snapshot -> stall());
        // It asks for one table, and then not again for a long time.
        tiering.use(Set.of());
        tiering.request(idOf(table));
        JobClient zombie =
                start(TieringJob.LAKESEAM, faulty("fluss.tiering.poll.table.interval", "1 h"));
        stalled.await();
        tiering.revoke(idOf(table));
        stack.tierWith(() -> Set.of(TieringJob.FLUSS));
        table.tier();

        released.countDown();
        // The job deletes its files while they are being listed.
        await().ignoreExceptionsMatching(e -> e.getCause() instanceof NoSuchFileException)
                .untilAsserted(() -> assertThat(orphans(table)).isEmpty());
        stop(zombie);
        assertSameRows(lakeRows(table), table.rows());
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(1);
    }

    @Test
    void bothJobsShareTheTables() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.values()));
        List<Model> tables = List.of(fluss(log()), fluss(keyed()), fluss(log().partitionedBy("p")));
        Set<Boolean> writers = new HashSet<>();
        for (int round = 0; round < 4 || writers.size() < 2; round++) {
            for (Model table : tables) {
                table.put(10 * round, 10 * round + 30, TieringJobTest::row).tier();
                PaimonRows.files(lakeOf(table))
                        .forEach(file -> writers.add(file.fileName().contains(".lakeseam.")));
            }
        }
        for (Model table : tables) {
            assertSameRows(lakeRows(table), table.rows());
        }
    }

    @Test
    void aRoundThatOutlastsTheFreshnessCommitsWhatItHas() throws Exception {
        tiering.use(Set.of());
        Model table = fluss(log().option("table.datalake.freshness", "1 ms"));
        for (int batch = 0; batch < 4; batch++) {
            table.put(0, 200, TieringJobTest::row).flush();
        }
        start(TieringJob.LAKESEAM, faulty("fluss.client.scanner.log.max-poll-records", "1"));
        await().until(() -> table.live().seams().equals(table.live().logEnds()));
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSizeGreaterThan(3);
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void itGetsPastWhatStopsFlusssJob() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table = fluss(keyed()).put(0, 50, TieringJobTest::row).flush();
        table.live().snapshotKv();
        // The log goes on after the KV snapshot, and ends in a write that changes nothing.
        table.put(40, 60, TieringJobTest::row).flush().delete(999, "p0", 0).tier();
        assertSameRows(lakeRows(table), table.rows());
        assertThat(table.live().seams()).isEqualTo(table.live().logEnds());

        table.delete(998, "p0", 0).tier();
        assertThat(table.live().seams()).isEqualTo(table.live().logEnds());
        assertReads(table);
    }

    @Test
    void oneBatchMayHaveMoreRowsThanAPageOfTheSort() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table = fluss(TableShape.of("k INT NOT NULL").key("k").buckets(1));
        sql.run(
                "INSERT INTO %s%s SELECT a * 300 + b FROM (VALUES %s) A (a), (VALUES %3$s) B (b)",
                table,
                hint(
                        "client.writer.batch-timeout",
                        "2 s",
                        "client.writer.dynamic-batch-size.enabled",
                        "false"),
                IntStream.range(0, 300).mapToObj(i -> "(" + i + ")").collect(joining(", ")));
        table.tier();
        assertSameRows(
                lakeRows(table), IntStream.range(0, 90_000).mapToObj(Row::of).collect(toList()));
    }

    @Test
    void itExpiresSnapshotsOnlyWhereItIsToldTo() throws Exception {
        TableShape few =
                keyed().option("paimon.snapshot.num-retained.min", "1")
                        .option("paimon.snapshot.num-retained.max", "1");
        Model table = fluss(few);
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        table.put(0, 5, TieringJobTest::row).tier().put(3, 9, TieringJobTest::row).tier();
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(2);

        Model byTable = fluss(few.option("table.datalake.auto-expire-snapshot", "true"));
        byTable.put(0, 5, TieringJobTest::row).tier().put(3, 9, TieringJobTest::row).tier();
        assertThat(PaimonRows.snapshots(lakeOf(byTable))).hasSize(1);

        start(TieringJob.LAKESEAM, faulty("lake.tiering.auto-expire-snapshot", "true"));
        table.put(8, 12, TieringJobTest::row).tier();
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(1);
        assertBothRead(table, table.rows());
    }

    @Test
    void aCompactionThatAnotherJobHasMadeVoidIsLeftOut() throws Exception {
        Model table =
                fluss(
                        keyed().option("table.datalake.auto-compaction", "true")
                                .option("paimon.deletion-vectors.enabled", "true"));
        start(TieringJob.LAKESEAM, faulty());
        table.put(0, 500, TieringJobTest::row)
                .tier()
                .put(0, 9, i -> Row.of(i, "p" + i % 3, -1))
                .tier();
        FaultyFiles.beforeCommit(snapshot -> stall());
        table.put(5, 20, i -> Row.of(i, "p" + i % 3, -2)).flush();
        tiering.request(idOf(table));
        stalled.await();
        PaimonRows.compact(lakeOf(table), true);
        released.countDown();
        tiering.awaitEnd(idOf(table));

        assertThat(lakeOf(table).latestSnapshot().orElseThrow().commitKind())
                .isEqualTo(Snapshot.CommitKind.APPEND);
        assertThat(orphans(table)).isEmpty();
        assertBothRead(table, table.rows());
        table.put(15, 30, i -> Row.of(i, "p" + i % 3, -3)).tier();
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void theLakeOfAnOlderFlussKeepsItsMicroseconds() throws Exception {
        Model table = fluss(keyed().partitionedBy("p"));
        stack.warehouse()
                .alter(
                        table.live().name(),
                        SchemaChange.updateColumnType(
                                "__timestamp", DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(6)));
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        table.put(0, 30, TieringJobTest::row).flush().live().snapshotKv();
        Instant before = mark();
        table.put(20, 40, TieringJobTest::row).tier();
        sql.run("INSERT INTO fresh.shop.`%s$lake` VALUES (1, 'old', 1)", table.live().name());

        List<Row> rows = table.rows();
        rows.add(Row.of(1, "old", 1));
        assertBothRead(table, rows);
        for (Row row : stored(table.live().name())) {
            boolean ofSnapshot = row.<Integer>getFieldAs(0) < 20 && !row.getField(1).equals("old");
            assertThat(row.<Instant>getFieldAs(5))
                    .isBetween(
                            ofSnapshot ? Instant.ofEpochMilli(-1) : before,
                            ofSnapshot ? Instant.ofEpochMilli(-1) : mark());
        }
    }

    @Test
    void aLostTaskManagerLosesNoTask() throws Exception {
        Model table = fluss(log()).put(0, 100, TieringJobTest::row).flush();
        AtomicBoolean first = new AtomicBoolean(true);
        FaultyFiles.beforeWrite(
                name -> {
                    if (first.getAndSet(false)) {
                        throw new AssertionError("The test has failed this reader.");
                    }
                });
        JobClient job = start(TieringJob.LAKESEAM, faulty());
        table.tier();
        assertThat(metric(job, "numRestarts")).isOne();
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void eitherJobStartsFromTheOthersSavepoint() throws Exception {
        Model table = fluss(log());
        String savepoint = null;
        for (TieringJob kind : List.of(TieringJob.FLUSS, TieringJob.LAKESEAM, TieringJob.FLUSS)) {
            JobClient job =
                    savepoint == null
                            ? start(kind, tiering.arguments())
                            : start(
                                    kind,
                                    tiering.arguments(),
                                    "execution.state-recovery.path",
                                    savepoint);
            table.put(0, 10, TieringJobTest::row).tier();
            await().until(() -> tiering.cluster().isRunning(job.getJobID()));
            savepoint =
                    tiering.cluster().stop(job.getJobID(), stack.directory().toUri().toString());
        }
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void aLakeThatWasRolledBackIsNotTieredOver() throws Exception {
        JobClient job = start(TieringJob.LAKESEAM, faulty());
        Model table =
                fluss(log())
                        .put(0, 5, TieringJobTest::row)
                        .tier()
                        .put(5, 9, TieringJobTest::row)
                        .tier();
        lakeOf(table).rollbackTo(1);
        table.put(9, 12, TieringJobTest::row).flush();
        tiering.request(idOf(table));
        await().until(() -> metric(job, "failedRounds") > 0);
        assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(1);
        assertRefused(() -> sql.rows("SELECT * FROM " + table), "rolled back");
    }

    @Test
    void aWrongAddressEndsTheJob() throws Exception {
        JobClient job =
                start(
                        TieringJob.LAKESEAM,
                        faulty("fluss.bootstrap.servers", "127.0.0.1:1", "remote.timeout", "1 s"),
                        "restart-strategy.type",
                        "none");
        assertRefused(
                () -> tiering.cluster().awaitEnd(job.getJobID()), "127.0.0.1:1", "did not answer");
    }

    @Test
    void deletionVectorsHideNothingOfALogTable() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table = fluss(log().option("paimon.deletion-vectors.enabled", "true"));
        table.put(0, 10, TieringJobTest::row).tier().put(10, 20, TieringJobTest::row).tier();
        PaimonRows.compact(lakeOf(table), true);
        table.put(20, 30, TieringJobTest::row).tier();
        assertThat(table.live().readableSeams()).contains(table.live().logEnds());
        assertBothRead(table, table.rows());
    }

    @Test
    void aKeyThatTheSinkWouldRefuseDoesNotStopATable() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table = fluss(TableShape.of("k DOUBLE NOT NULL, v INT").key("k").buckets(2));
        table.put(-0d, 1).put(1d, 2).tier();
        assertThat(lakeRows(table)).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anErrorThatComesEachTimeFailsItsRound(boolean ofMemory) throws Exception {
        Model table = fluss(log()).put(0, 10, TieringJobTest::row).flush();
        FaultyFiles.beforeWrite(
                name -> {
                    throw ofMemory
                            ? new OutOfMemoryError("Of the test.")
                            : new AssertionError("Of the test.");
                });
        JobClient job = start(TieringJob.LAKESEAM, faulty());
        tiering.request(idOf(table));
        await().until(() -> metric(job, "failedRounds") > 0);
        assertThat(metric(job, "numRestarts") == 0).isEqualTo(ofMemory);
        FaultyFiles.reset();
        tiering.awaitEnd(idOf(table));
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void aBinaryPartitionColumnGoesToFlusssWriter() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table = fluss(TableShape.of("k INT, p BYTES").buckets(1, "k").partitionedBy("p"));
        // Paimon cannot write such a lake a second time, under either job.
        table.put(1, new byte[] {1}).put(2, new byte[] {2}).tier();
        assertSameRows(lakeRows(table), table.rows());
    }

    @Test
    void aLakeWithDeletionVectorsIsReadableOnceEachBucketHasBeenCompacted() throws Exception {
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        Model table =
                fluss(keyed().partitionedBy("p").option("paimon.deletion-vectors.enabled", "true"));
        table.put(1, "a", 1).put(1, "b", 1).tier();
        sql.tables().getConfig().set("table.dml-sync", "true");
        sql.rows("CALL lake.sys.compact(`table` => '%s', partitions => 'p=a')", table.name());
        assertThat(table.put(2, "a", 1).tier().live().readableSeams()).isEmpty();

        PaimonRows.compact(lakeOf(table), true);
        assertThat(table.put(3, "a", 1).tier().live().readableSeams()).isPresent();
        assertReads(table);
    }
}
