package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.Collection;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.paimon.flink.sink.CommitterMetrics;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Flink's committer. It never reports a failure through the request, since Flink would then drop
 * the commit.
 */
final class PaimonCommitter implements Committer<Commit> {
    private static final Logger LOG = LoggerFactory.getLogger(PaimonCommitter.class);

    private final SinkTable table;
    private final TableCommitter committer;
    private final Counter commits;
    private final Counter filtered;
    private final CommitterMetrics committed;
    private volatile long lastMillis;

    PaimonCommitter(WriteSpec spec, String sinkId, CommitterInitContext context) {
        long restored = context.getRestoredCheckpointId().orElse(0);
        JobID jobId = context.getJobInfo().getJobId();
        this.table = spec.table();
        this.committer =
                new TableCommitter(
                        table,
                        CommitUser.derive(spec, sinkId, jobId, ""),
                        spec.overwrite(),
                        restored,
                        CommitUser.accepts(spec, restored)
                                ? user -> CommitUser.derive(spec, sinkId, jobId, user)
                                : null,
                        spec.spillDirectories(FlinkInternals.taskManagerSettings(context)));
        if (context.getTaskInfo().getAttemptNumber() > 0) {
            committer.afterRestart();
        }
        FlinkInternals.keepFirstGauges(context.metricGroup());
        committer.reportTo(context.metricGroup());
        this.committed = new CommitterMetrics(context.metricGroup().getIOMetricGroup());
        this.commits = Metrics.counter(context.metricGroup(), Metrics.COMMITS);
        this.filtered = Metrics.counter(context.metricGroup(), Metrics.COMMITS_FILTERED);
        context.metricGroup()
                .addGroup(Metrics.GROUP)
                .gauge(Metrics.LAST_COMMIT_MILLIS, () -> lastMillis);
    }

    @Override
    public void commit(Collection<CommitRequest<Commit>> requests) throws InterruptedException {
        for (CommitRequest<Commit> request : requests) {
            long start = System.nanoTime();
            try {
                if (committer.commit(request.getCommittable())) {
                    commits.inc();
                    report(request.getCommittable());
                } else {
                    filtered.inc();
                    request.signalAlreadyCommitted();
                }
            } catch (LakeseamException | InterruptedException e) {
                throw e;
            } catch (Exception e) {
                throw unavailable(
                        e,
                        "Cannot commit to %s: %s. A restart tries again and loses nothing. If that recurs while another job compacts the table, set write-only here.",
                        table,
                        Failures.reason(e));
            }
            lastMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
    }

    private void report(Commit commit) {
        FileChanges changes = commit.changes();
        if (changes.isEmpty()) {
            return;
        }
        committed.increaseNumRecordsOut(changes.newRows());
        committed.increaseNumBytesOut(changes.newBytes());
        LOG.info(
                "Committed {} to {}: {} rows in {} bytes of new files, and changes to {} buckets.",
                commit,
                table,
                changes.newRows(),
                changes.newBytes(),
                changes.buckets().size());
    }

    @Override
    public void close() throws Exception {
        committer.close();
    }
}
