package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.paimon.commit.SnapshotStamp;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import javax.annotation.Nullable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.util.TimeUtils;

/**
 * The Paimon commit user of a sink, as each of its operators keeps it in state. It also tells
 * whether the commits that were pending at the restored checkpoint have reached the table.
 *
 * <p>It is broadcast state, because every subtask needs it after a rescale, and Flink takes no
 * checkpoint of union state once some subtasks have finished.
 */
final class CommitUser {
    static final String STATE_NAME = "lakeseam-commit-user";

    private static final MapStateDescriptor<String, String> STATE =
            new MapStateDescriptor<>(
                    STATE_NAME, StringSerializer.INSTANCE, StringSerializer.INSTANCE);
    private static final String NAME = "name";
    private static final String CHECKPOINT = "checkpoint";
    private static final String ALIGNED = "aligned";

    private final WriteSpec spec;

    /** Null unless the job is starting from a savepoint of Paimon's sink. */
    final @Nullable PaimonTakeover takeover;

    private final BroadcastState<String, String> state;
    private final String name;
    private final long restoredFrom;
    private volatile boolean recovered;

    CommitUser(SinkJob job, JobID jobId, StateInitializationContext context) throws Exception {
        this.spec = job.spec;
        this.state = context.getOperatorStateStore().getBroadcastState(STATE);
        String stored = state.get(NAME);
        this.restoredFrom = stored == null ? 0 : Long.parseLong(state.get(CHECKPOINT));
        if ("false".equals(state.get(ALIGNED)) && !accepts(spec, restoredFrom)) {
            throw refuse(
                    "Cannot go on writing %s from checkpoint %d: its job had no execution.checkpointing.interval, so Flink did not align its barriers, and rows would be written twice. Restore the savepoint that stopped the job, and set an interval. To go on from this one all the same, restore it with 'sink.accept-restore-from' = '%2$d'.",
                    spec.table(), restoredFrom);
        }
        this.takeover = stored == null ? job.takeover : null;
        if (stored != null) {
            this.name =
                    accepts(spec, restoredFrom) ? derive(spec, job.sinkId, jobId, stored) : stored;
        } else if (takeover != null && !accepts(spec, takeover.checkpoint)) {
            this.name = derive(spec, "", new JobID(0, 0), takeover.lineage());
        } else {
            // A job without checkpoints has no state, and must still get the same name after a
            // restart.
            this.name = derive(spec, job.sinkId, jobId, Integer.toString(job.use));
        }
        this.recovered = stored == null && takeover == null;
    }

    static boolean accepts(WriteSpec spec, long checkpoint) {
        return Objects.equals(spec.settings().acceptRestoreFrom, checkpoint);
    }

    static String derive(WriteSpec spec, String sinkId, JobID jobId, String seed) {
        return spec.table().commitUserPrefix()
                + UUID.nameUUIDFromBytes((sinkId + jobId + seed).getBytes(UTF_8));
    }

    String name() {
        return name;
    }

    /** 0 if the sink started afresh. */
    long restoredFrom() {
        return restoredFrom;
    }

    /** The checkpoint that this run goes on from, be it one of Paimon's sink, or 0. */
    long runsFrom() {
        return takeover == null ? restoredFrom : takeover.checkpoint;
    }

    /**
     * @param aligned whether no row from after the checkpoint's barriers can have reached this
     *     operator before them
     */
    void snapshot(long checkpoint, boolean aligned) throws Exception {
        state.put(ALIGNED, Boolean.toString(aligned));
        state.put(NAME, name);
        state.put(CHECKPOINT, Long.toString(checkpoint));
    }

    /**
     * Ends the wait for recovery. The committer takes part in a checkpoint only after it has made
     * the restored commits.
     */
    void checkpointCompleted() {
        recovered = true;
    }

    boolean isRecovered() {
        if (!recovered
                && (takeover != null
                        ? takeover.hasLanded()
                        : SnapshotStamp.isRecovered(spec.table(), name, restoredFrom))) {
            recovered = true;
        }
        return recovered;
    }

    /** Waits for the restored commits. Call it before reading the table's files or indexes. */
    void awaitRecovery() {
        if (recovered) {
            return;
        }
        Duration timeout = spec.settings().recoveryTimeout;
        Deadline deadline = Deadline.after(timeout);
        while (!isRecovered()) {
            if (deadline.expired()) {
                throw unavailable(
                        null,
                        "Cannot write %s: the commits pending at checkpoint %d did not land within %s. See the committer's log, or raise sink.recovery-timeout.",
                        spec.table(),
                        restoredFrom,
                        TimeUtils.formatWithHighestUnit(timeout));
            }
            deadline.pause();
        }
    }
}
