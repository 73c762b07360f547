package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.paimon.commit.PaimonSinkState;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.memory.MemoryManager;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.util.SimpleVersionedListState;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;

/**
 * Writes bundles to files, and before each barrier tells what it has written. Unlike a Sink V2
 * writer, it knows the checkpoint's id and can reach managed memory.
 */
final class WriteOperator extends CommitUserOperator<Bundle, RowData> {
    private static final long serialVersionUID = 1L;
    private static final String OWED_STATE = "lakeseam-owed-compactions";

    /**
     * The wait for a stale bucket's last commit has a limit, since a checkpoint that was aborted
     * commits only with the next one.
     */
    private static final Duration COMMIT_WAIT = Duration.ofSeconds(10);

    private transient @Nullable Closeable heapShare;
    private transient @Nullable WriterThread thread;
    private transient @Nullable ListState<BucketId> owed;
    private transient @Nullable PaimonSinkState ofPaimon;
    private transient Counter written;
    private transient RowCounts counts;
    private transient long rows;

    WriteOperator(SinkJob job) {
        super(job);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        ofPaimon = PaimonSinkState.takeFrom(context.getOperatorStateStore());
        if (TableWriter.defersCompaction(job.spec.table())
                || context.getOperatorStateStore().getRegisteredStateNames().contains(OWED_STATE)) {
            ListStateDescriptor<byte[]> bytes =
                    new ListStateDescriptor<>(OWED_STATE, BytePrimitiveArraySerializer.INSTANCE);
            owed =
                    new SimpleVersionedListState<>(
                            context.getOperatorStateStore().getUnionListState(bytes),
                            new BucketId.Serializer());
        }
    }

    @Override
    public void open() throws Exception {
        WriteSpec spec = job.spec;
        String metric =
                spec.isColumnar() ? Metrics.COLUMNAR_ROWS_WRITTEN : Metrics.SDK_ROWS_WRITTEN;
        written = Metrics.counter(getMetricGroup(), metric);
        counts = new RowCounts(this);
        Counter fallbacks = Metrics.counter(getMetricGroup(), Metrics.FALLBACKS);
        TaskInfo task = getRuntimeContext().getTaskInfo();
        String reason = spec.fallback().orElse(null);
        if (reason != null) {
            fallbacks.inc();
            if (task.getIndexOfThisSubtask() == 0) {
                LOG.info("Writing {} with Paimon's own encoder, because {}.", spec.table(), reason);
            }
        }
        thread =
                new WriterThread(
                        spec.table(),
                        new TableWriter(setup(task)),
                        spec.settings().queueDepth,
                        getContainingTask().getEnvironment().getMainMailboxExecutor());
        List<BucketId> own =
                new ArrayList<>(requireNonNull(ofPaimon).owedCompactions(spec.table()));
        if (owed != null) {
            owed.get().forEach(own::add);
        }
        own.removeIf(bucket -> !owns(bucket.route()));
        if (!own.isEmpty()) {
            thread.run(
                    writer -> {
                        user().awaitRecovery();
                        writer.resume(own);
                    });
        }
    }

    private boolean owns(int route) {
        TaskInfo task = getRuntimeContext().getTaskInfo();
        return route % task.getNumberOfParallelSubtasks() == task.getIndexOfThisSubtask();
    }

    private WriterSetup setup(TaskInfo task) {
        WriteSpec spec = job.spec;
        Environment environment = getContainingTask().getEnvironment();
        Configuration flink = environment.getTaskManagerInfo().getConfiguration();
        // Each slot has a memory manager of its own.
        heapShare =
                TaskMemory.WRITERS.addTask(
                        environment.getMemoryManager(),
                        Math.max(1, flink.get(TaskManagerOptions.NUM_TASK_SLOTS)));
        WriterSetup setup =
                new WriterSetup(spec.table(), user().name())
                        .heapShare(TaskMemory.WRITERS::safeLimit)
                        .madeUpUser(user().runsFrom() == 0)
                        .columnar(spec.isColumnar())
                        .overwrite(spec.overwrite() != null)
                        .checkpointed(job.checkpointMillis)
                        .commitWait(COMMIT_WAIT)
                        .metrics(getMetricGroup())
                        .task(task.getIndexOfThisSubtask(), task.getNumberOfParallelSubtasks())
                        .spill(
                                spec.spillDirectories(flink),
                                Metrics.counter(getMetricGroup(), Metrics.BYTES_SPILLED)::inc);

        if (spec.settings().managedMemory) {
            MemoryManager manager = environment.getMemoryManager();
            double fraction =
                    getOperatorConfig()
                            .getManagedMemoryFractionOperatorUseCaseOfSlot(
                                    ManagedMemoryUseCase.OPERATOR,
                                    environment.getJobConfiguration(),
                                    flink,
                                    getUserCodeClassloader());
            setup.managed(manager, manager.computeMemorySize(fraction));
        }
        return setup;
    }

    @Override
    public void processElement(StreamRecord<Bundle> record) throws Exception {
        Bundle bundle = record.getValue();
        if (job.spec.table().isBucketed()) {
            if (!owns(bundle.route)) {
                throw refuse(
                        "Cannot write %s: the job was planned with one writer and no shuffle, and now runs several. Submit it again with the parallelism that it should have.",
                        job.spec.table());
            }
            user().awaitRecovery();
        }
        counts.received(bundle);
        rows += bundle.rows.size();
        written.inc(bundle.rows.size());
        requireNonNull(thread).run(writer -> writer.write(asStored(bundle)));
    }

    /** The rows of a backfill travel without the lake's system columns. */
    private Bundle asStored(Bundle bundle) {
        return job.spec
                .backfill()
                .map(target -> target.mark(job.spec.table(), bundle.rows))
                .map(rows -> new Bundle(bundle.partition, bundle.bucket, bundle.route, rows))
                .orElse(bundle);
    }

    @Override
    void flush(long identifier, boolean last) throws Exception {
        FileChanges changes =
                requireNonNull(thread).call(writer -> writer.prepare(identifier, last));
        output.collect(new StreamRecord<>(ForwardingSinkWriter.message(changes, rows)));
        rows = 0;
        if (!last && !job.spec.table().isBucketed() && user().isRecovered()) {
            thread.run(TableWriter::compactSmallFiles);
        }
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        super.snapshotState(context);
        if (owed != null) {
            WriterThread writer = requireNonNull(thread);
            owed.update(
                    hasEnded()
                            ? List.of()
                            : List.copyOf(writer.call(TableWriter::owedCompactions)));
        }
    }

    @Override
    public void close() throws Exception {
        try {
            if (thread != null) {
                thread.close();
            }
        } finally {
            IOUtils.closeQuietly(heapShare);
            super.close();
        }
    }
}
