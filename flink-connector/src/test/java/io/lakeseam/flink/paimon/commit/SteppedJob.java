package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.DynamicBuckets;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * The sink's stages with no cluster, so that a test decides when each writes, checkpoints, commits
 * and crashes.
 */
final class SteppedJob implements AutoCloseable {
    final String user = UUID.randomUUID().toString();

    /** The commits of completed checkpoints that have not been made, each with its rows. */
    final Deque<Map.Entry<Commit, List<RowData>>> pending = new ArrayDeque<>();

    private final SharedTable shared;
    private final boolean columnar;
    private final boolean overwrite;
    private final List<RowData> rows = new ArrayList<>();
    private final List<FileChanges> aborted = new ArrayList<>();
    private SinkTable table;
    private TableWriter writer;
    private DynamicBuckets assigner;
    private TableCommitter committer;
    private Commit.Run run;
    private Commit last;
    private long checkpoint;

    SteppedJob(SharedTable shared, boolean columnar, boolean overwrite) {
        this.shared = shared;
        this.columnar = columnar;
        this.overwrite = overwrite;
        start();
    }

    private void start() {
        long restored = last == null ? 0 : last.identifier;
        table = shared.plan(Map.of());
        run = new Commit.Run(user, UUID.randomUUID().toString(), restored);
        writer =
                new TableWriter(
                        new WriterSetup(table, user).columnar(columnar).overwrite(overwrite));
        assigner =
                table.hasDynamicBuckets()
                        ? new DynamicBuckets(table, user, 1, overwrite, this::write)
                        : null;
        committer =
                new TableCommitter(
                        table,
                        user,
                        overwrite ? Map.of() : null,
                        restored,
                        null,
                        new String[] {shared.warehouse.toString()});
    }

    SteppedJob write(List<RowData> more) {
        rows.addAll(more);
        RowRouter router =
                new RowRouter(
                        table,
                        List.of("p", "k", "v"),
                        1,
                        assigner == null ? this::write : assigner::add);
        more.forEach(router::add);
        router.flush();
        if (assigner != null) {
            assigner.flush();
        }
        return this;
    }

    private void write(Bundle bundle) {
        ThrowingRunnable.unchecked(() -> writer.write(bundle)).run();
    }

    /** Waits for each bucket's compaction, and starts the next one. */
    SteppedJob compact() throws Exception {
        writer.resume(
                shared.paimon().newSnapshotReader().bucketEntries().stream()
                        .map(bucket -> new BucketId(bucket.partition(), bucket.bucket()))
                        .collect(Collectors.toList()));
        return this;
    }

    /** A barrier that reaches the writers and not the aggregator. */
    void abortCheckpoint() throws Exception {
        checkpoint++;
        if (assigner != null) {
            assigner.checkpoint(checkpoint);
        }
        aborted.add(writer.prepare(checkpoint, false));
    }

    SteppedJob checkpoint() throws Exception {
        abortCheckpoint();
        return hold(checkpoint, Commit.Ending.MORE);
    }

    /** Ends the input of a batch job. */
    SteppedJob end() throws Exception {
        aborted.add(writer.prepare(Long.MAX_VALUE, true));
        return hold(Long.MAX_VALUE, Commit.Ending.ONLY);
    }

    private SteppedJob hold(long identifier, Commit.Ending ending) throws IOException {
        Commit.Serializer state = new Commit.Serializer();
        Commit commit =
                new Commit(
                        run,
                        identifier,
                        UUID.randomUUID().toString(),
                        table.latestSnapshotId(),
                        Commit.NO_WATERMARK,
                        ending,
                        FileChanges.concat(aborted));
        last = state.deserialize(state.getVersion(), state.serialize(commit));
        pending.add(Map.entry(last, List.copyOf(rows)));
        aborted.clear();
        rows.clear();
        return this;
    }

    /** Makes the oldest pending commit, and applies it to the model. */
    SteppedJob commit() throws Exception {
        Map.Entry<Commit, List<RowData>> oldest = pending.remove();
        committer.commit(oldest.getKey());
        if (overwrite) {
            shared.model.removeIf(
                    held ->
                            oldest.getValue().stream()
                                    .anyMatch(row -> row.getInt(0) == held.get(0)));
        }
        shared.apply(oldest.getValue());
        return this;
    }

    /**
     * Restores a new checkpoint, as a job that is planned anew. The rows since the last one are
     * dropped.
     */
    void restart() throws Exception {
        rows.clear();
        aborted.clear();
        hold(++checkpoint, Commit.Ending.MORE);
        close();
        start();
        while (!pending.isEmpty()) {
            commit();
        }
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(writer, committer);
    }
}
