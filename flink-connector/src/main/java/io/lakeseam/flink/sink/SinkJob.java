package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.FlinkInternals;
import java.io.Serializable;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** One use of a sink in a job. Making it refuses job settings that would break exactly-once. */
final class SinkJob implements Serializable {
    private static final long serialVersionUID = 1L;

    final WriteSpec spec;
    final String sinkId;

    /** Tells apart the uses of one sink object. */
    final int use;

    final boolean batch;
    final @Nullable PaimonTakeover takeover;

    /** 0 without checkpoints. */
    final long checkpointMillis;

    /**
     * Whether no task before the sink has two inputs, so that a barrier needs no alignment there.
     */
    final boolean needsNoAlignment;

    SinkJob(WriteSpec spec, String sinkId, int use, DataStream<?> input) {
        this.needsNoAlignment =
                FlinkInternals.upTo(input.getTransformation()).stream()
                        .allMatch(
                                step -> step.getParallelism() == 1 && step.getInputs().size() <= 1);
        StreamExecutionEnvironment env = input.getExecutionEnvironment();
        CheckpointConfig checkpoints = env.getCheckpointConfig();
        RuntimeExecutionMode mode = env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
        List<Transformation<?>> unbounded = unboundedSources(input);
        boolean bounded = unbounded.isEmpty();
        this.spec = spec;
        this.sinkId = sinkId;
        this.use = use;
        this.batch =
                mode == RuntimeExecutionMode.BATCH
                        || (mode == RuntimeExecutionMode.AUTOMATIC
                                && bounded
                                && !checkpoints.isCheckpointingEnabled());
        this.checkpointMillis =
                batch || !checkpoints.isCheckpointingEnabled()
                        ? 0
                        : checkpoints.getCheckpointInterval();
        if (!batch) {
            JobBookmarks.checkNone(input.getTransformation(), "this job is a stream");
        }
        String version = EnvironmentInformation.getVersion();
        require(
                !FlinkInternals.mishandlesLastCommit(version),
                "exactly once on Flink "
                        + version
                        + ", which can drop or repeat a sink's last commit",
                "Upgrade to Flink 1.20.3");
        require(
                mode != RuntimeExecutionMode.AUTOMATIC || !bounded || batch,
                "with checkpoints and execution.runtime-mode AUTOMATIC",
                "Set it to BATCH or STREAMING");
        require(
                batch || spec.overwrite() == null,
                "with OVERWRITE in a streaming job",
                "Set execution.runtime-mode to BATCH");
        require(
                unbounded.stream().allMatch(SinkJob::mayEnd) || checkpointMillis > 0,
                "from an unbounded input without checkpoints, since nothing would ever be committed",
                "Set execution.checkpointing.interval");
        if (checkpointMillis > 0) {
            require(
                    checkpoints.getCheckpointingConsistencyMode() == CheckpointingMode.EXACTLY_ONCE,
                    "with at-least-once checkpoints",
                    "Set execution.checkpointing.mode to EXACTLY_ONCE");
            require(
                    !checkpoints.isUnalignedCheckpointsEnabled(),
                    "with unaligned checkpoints",
                    "Set execution.checkpointing.unaligned.enabled to false");
            require(
                    !checkpoints.isApproximateLocalRecoveryEnabled(),
                    "with approximate local recovery",
                    "Turn it off");
            require(
                    env.getConfiguration()
                            .get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH),
                    "without a last checkpoint",
                    "Set execution.checkpointing.checkpoints-after-tasks-finish to true");
        }
        this.takeover = batch ? null : PaimonTakeover.plan(spec, input);
    }

    private static List<Transformation<?>> unboundedSources(DataStream<?> input) {
        return FlinkInternals.upTo(input.getTransformation()).stream()
                .filter(step -> step instanceof WithBoundedness)
                .filter(step -> ((WithBoundedness) step).getBoundedness() != Boundedness.BOUNDED)
                .collect(toList());
    }

    static boolean hasOnlyManualCheckpoints(DataStream<?> input) {
        CheckpointConfig checkpoints = input.getExecutionEnvironment().getCheckpointConfig();
        return !checkpoints.isCheckpointingEnabled()
                && checkpoints.isExternalizedCheckpointsEnabled()
                && !unboundedSources(input).stream().allMatch(SinkJob::mayEnd);
    }

    /**
     * An input format or a source function, such as that of VALUES or datagen, may end although it
     * is called unbounded.
     */
    private static boolean mayEnd(Transformation<?> source) {
        return source instanceof LegacySourceTransformation;
    }

    private void require(boolean holds, String problem, String remedy) {
        if (!holds) {
            throw refuse("Cannot write %s %s. %s.", spec.table(), problem, remedy);
        }
    }
}
