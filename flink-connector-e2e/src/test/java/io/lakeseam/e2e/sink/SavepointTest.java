package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.io.DataInputStream;
import java.net.URI;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.util.ExceptionUtils;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A restore goes on exactly, or stops and says how to go on. */
class SavepointTest extends StackTest {
    private static final String ACCEPT = "sink.accept-restore-from";

    private Kind kind = Kind.SUMMING;
    private String table;

    private WriteJob job() throws Exception {
        if (table == null) {
            table = paimon(kind.shape());
        }
        return new WriteJob(stack, kind, table, Engine.COLUMNAR);
    }

    /** The checkpoint that a stopped job's error offers to go on from. */
    private static String offered(WriteJob job, String cause) {
        Throwable error = catchThrowable(job::awaitEnd);
        assertThat(error).hasStackTraceContaining(cause);
        assertThat(job.script.attempt).as("restarts").hasValue(0);
        return Pattern.compile(ACCEPT + "' = '(\\d+)'")
                .matcher(ExceptionUtils.stringifyException(error))
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
    }

    @ParameterizedTest
    @MethodSource("io.lakeseam.e2e.sink.Kind#onBothEngines")
    void rescalesAfterAStop(Kind tableKind, Engine engine) throws Exception {
        String name = paimon(tableKind.shape());
        WriteJob first =
                new WriteJob(stack, tableKind, name, engine).start(2).emit(300).commit().emit(100);
        // Flink starts one more checkpoint when a job is drained, and never stops if that overtakes
        // the savepoint.
        WriteJob wider =
                new WriteJob(stack, tableKind, name, engine)
                        .from(first.stop(false), 400)
                        .setting("execution.checkpointing.max-concurrent-checkpoints", "1")
                        .start(3)
                        .emit(300);
        String drained = wider.stop(true);
        wider.assertExact();
        new WriteJob(stack, tableKind, name, engine).from(drained, 700).start(1).emit(300).finish();
    }

    @Test
    void commitsWhatASavepointLeftPending() throws Exception {
        WriteJob first = job().start(2).emit(100);
        String savepoint = first.savepoint();
        first.cancel();
        assertThat(stored(table)).isEmpty();
        job().from(savepoint, 100).start(2).emit(100).finish();
    }

    @Test
    void stopsWhenAPendingFileHasBeenDeleted() throws Exception {
        kind = Kind.APPEND;
        WriteJob first = job().option("write-only", "true").start(1).emit(100);
        String savepoint = first.savepoint();
        first.cancel();
        first.table().fileIO().delete(new Path(first.table().location(), "bucket-0"), true);

        offered(job().from(savepoint, 100).start(1), "have been deleted");
        assertThat(PaimonRows.snapshots(first.table())).isEmpty();
    }

    @Test
    void stopsAtAnOlderSavepointUntilItIsAccepted() throws Exception {
        kind = Kind.DEDUPLICATE;
        WriteJob first = job().start(2).emit(100);
        String older = first.savepoint();
        first.emit(100).commit().cancel();
        String checkpoint = offered(job().from(older, 300).start(2), "would be written twice");
        first.assertExact();
        offered(job().option(ACCEPT, "99").from(older, 300).start(2), "would be written twice");
        // The option stays set through a later failover, and does nothing there.
        job().option(ACCEPT, checkpoint)
                .from(older, 300)
                .start(2)
                .settle()
                .commit()
                .emit(100)
                .crash()
                .finish();
    }

    @Test
    void withoutAnIntervalOnlyTheSavepointThatStoppedTheJobIsRestored() throws Exception {
        WriteJob first = job().withoutInterval().start(2).emit(100);
        String running = first.savepoint();
        first.cancel();
        String checkpoint =
                offered(job().from(running, 100).start(2), "did not align its barriers");

        String stopped =
                job().withoutInterval()
                        .option(ACCEPT, checkpoint)
                        .from(running, 100)
                        .start(2)
                        .emit(100)
                        .stop(false);

        job().from(stopped, 200).start(2).emit(100).finish();
    }

    @Test
    void stopsTheSecondRestoreOfOneSavepoint() throws Exception {
        String savepoint = job().start(2).emit(100).stop(false);
        WriteJob once = job().from(savepoint, 200).start(2);
        once.finish();
        offered(job().from(savepoint, 200).start(2), "would be written twice");
        once.assertExact();
    }

    @Test
    void letsOnlyOneOfTwoTwinsCommit() throws Exception {
        String savepoint = job().start(2).emit(100).stop(false);
        WriteJob earlier = job().from(savepoint, 200).start(2).settle();
        WriteJob later = job().from(savepoint, 200).start(2).settle();
        String pending = earlier.savepoint();
        earlier.trigger();
        offered(earlier, "another job");
        later.commit().emit(10).commit();
        // Restoring the loser must not turn its commit into a silent drop.
        offered(job().from(pending, 200).start(2), "written twice");
        later.finish();
    }

    @Test
    void doesNotTakeATwinsCommitOfTheSameCheckpointForItsOwn() throws Exception {
        String savepoint = job().start(2).emit(100).stop(false);
        WriteJob loser = job().from(savepoint, 200).start(2).settle();
        String pending = loser.savepoint();
        loser.cancel();
        job().from(savepoint, 150).start(2).settle().commit().cancel();

        offered(job().from(pending, 200).start(2), "another job");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void stopsWhenItsSnapshotsHaveExpired(boolean wasCommitted) throws Exception {
        kind = Kind.APPEND;
        WriteJob first = job().option("write-only", "true").start(2).emit(100);
        String savepoint = wasCommitted ? first.stop(false) : first.savepoint();
        if (!wasCommitted) {
            first.cancel();
        }
        FileStoreTable expiring =
                first.table()
                        .copy(
                                map(
                                        "snapshot.num-retained.min",
                                        "1",
                                        "snapshot.num-retained.max",
                                        "1"));
        for (int i = 0; i < 3; i++) {
            try (TableCommitImpl other = expiring.newCommit("other")) {
                other.ignoreEmptyCommit(false).commit(i, List.of());
            }
        }
        String checkpoint = offered(job().from(savepoint, 200).start(2), "have expired");
        job().option(ACCEPT, checkpoint).from(savepoint, 200).start(2).finish();
    }

    @Test
    void stopsWhenAnotherUserHasCommittedItsPendingFiles() throws Exception {
        kind = Kind.APPEND;
        WriteJob first = job().option("write-only", "true").start(1).emit(100).commit().emit(100);
        String savepoint = first.savepoint();
        first.cancel();
        long checkpoint;
        try (DataInputStream in =
                new DataInputStream(URI.create(savepoint + "/_metadata").toURL().openStream())) {
            checkpoint =
                    Checkpoints.loadCheckpointMetadata(in, getClass().getClassLoader(), savepoint)
                            .getCheckpointId();
        }
        job().option("write-only", "true")
                .option(ACCEPT, Long.toString(checkpoint))
                .from(savepoint, 200)
                .start(1)
                .finish();

        WriteJob again = job().option("write-only", "true").from(savepoint, 200);
        again.script.ending = Integer.MAX_VALUE;
        offered(again.start(1), "in the table already");
        first.assertExact();
    }
}
