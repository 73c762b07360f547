package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.lake.BackfillCommitter;
import io.lakeseam.flink.lake.BackfillTarget;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.util.Collection;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.slf4j.LoggerFactory;

/** Flink's committer for a backfill. A batch job has one commit, which a restart gives it again. */
final class BackfillSinkCommitter implements Committer<Commit> {
    private final BackfillTarget target;
    private final BackfillCommitter committer;

    BackfillSinkCommitter(
            WriteSpec spec, BackfillTarget target, String sinkId, CommitterInitContext context) {
        this.target = target;
        this.committer =
                new BackfillCommitter(
                        target,
                        CommitUser.derive(spec, sinkId, context.getJobInfo().getJobId(), ""),
                        spec.overwrite(),
                        spec.table().unwrap().coreOptions().dynamicPartitionOverwrite());
    }

    @Override
    public void commit(Collection<CommitRequest<Commit>> requests) {
        for (CommitRequest<Commit> request : requests) {
            FileChanges changes = request.getCommittable().changes();
            try {
                if (!committer.commit(changes)) {
                    request.signalAlreadyCommitted();
                }
            } catch (LakeseamException e) {
                throw e;
            } catch (RuntimeException e) {
                throw unavailable(
                        e,
                        "Cannot commit the backfill of %s: %s. A restart of the job tries again. Otherwise see in %1$s$lake$snapshots whether it has landed.",
                        target,
                        Failures.reason(e));
            }
            LoggerFactory.getLogger(BackfillSinkCommitter.class)
                    .info("Backfilled {} with {} rows.", target, changes.newRows());
        }
    }

    @Override
    public void close() {
        // Each commit closes what it opens.
    }
}
