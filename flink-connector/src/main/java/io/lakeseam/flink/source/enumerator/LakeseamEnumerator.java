package io.lakeseam.flink.source.enumerator;

import static io.lakeseam.flink.error.Failures.refuse;
import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.source.split.SplitTransport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SupportsHandleExecutionAttemptSourceEvent;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.connector.source.DynamicFilteringData;
import org.apache.flink.table.connector.source.DynamicFilteringEvent;
import org.apache.flink.util.ExceptionUtils;

/**
 * The enumerator of both sources. A {@link Splitter} makes the splits, and a {@link SplitAssigner}
 * hands them out.
 *
 * <p>It plans on the coordinator's own thread. So a checkpoint waits for the capture, and never
 * holds one scan's cut without the others'.
 */
@Internal
public final class LakeseamEnumerator<S extends LakeseamSplit>
        implements SplitEnumerator<LakeseamSplit, EnumeratorState<S>>,
                SupportsHandleExecutionAttemptSourceEvent {
    private final SplitEnumeratorContext<LakeseamSplit> context;
    private final SplitTransport<S> transport;
    private final Splitter<S> splitter;
    private final SplitAssigner<S> assigner;
    private final Counter fallbacks;

    private final Set<Long> partitions = ConcurrentHashMap.newKeySet();
    private @Nullable DynamicFilteringData dynamicFilter;
    private boolean planned;

    /** The state to resume from, until {@link #start} has taken it. */
    private @Nullable EnumeratorState<S> restored;

    private volatile long tableId;
    private volatile long lakeSnapshot;
    private String leaseId = "";
    private QuerySignature signature;

    /** Whether a checkpoint refers to the lease, so that it must outlive this enumerator. */
    private boolean checkpointed;

    /** The first checkpoint that needs no KV snapshot. */
    private long releasedBy = Long.MAX_VALUE;

    /**
     * @param splitters makes the splitter, given the ids of the job and of its lease
     */
    public LakeseamEnumerator(
            SplitEnumeratorContext<LakeseamSplit> context,
            SplitTransport<S> transport,
            BiFunction<String, String, Splitter<S>> splitters,
            @Nullable EnumeratorState<S> restored) {
        this.context = context;
        this.transport = transport;
        String jobId = FlinkInternals.jobId(context.metricGroup());
        String lease = restored == null ? "lakeseam-scan-" + UUID.randomUUID() : restored.leaseId;
        this.splitter = splitters.apply(jobId, lease);
        this.assigner = new SplitAssigner<>(context, transport, splitter);
        this.fallbacks = context.metricGroup().addGroup(Metrics.GROUP).counter(Metrics.FALLBACKS);
        context.metricGroup().setUnassignedSplitsGauge(assigner::unassigned);
        this.signature = splitter.signature();
        this.restored = restored;
        this.planned = restored != null;
        this.checkpointed = restored != null;
    }

    @Override
    public void start() {
        // The constructor cannot refuse: in a restore Flink would only log that, and the job would
        // hang.
        if (restored != null) {
            resume(restored.resolve(splitter));
            restored = null;
        }
        if (!splitter.awaitsDynamicFilter()) {
            plan();
        }
        long interval = splitter.discoveryInterval().toMillis();
        if (interval > 0) {
            context.callAsync(
                    () -> splitter.discover(tableId, partitions), this::discovered, 0, interval);
        }
        long backfills = splitter.backfillInterval().toMillis();
        if (backfills > 0) {
            context.callAsync(
                    () -> splitter.checkBackfills(lakeSnapshot), this::checked, 0, backfills);
        }
    }

    private void resume(EnumeratorState<S> state) {
        if (!state.signature.fits(signature)) {
            throw refuse(
                    "Cannot restore the read of %s: its table, its WHERE or its use of 'origin' has changed, and the checkpoint holds only what the old query needed, so rows would be missing or wrong. Restore it with the old query, or give the source a new scan.uid and read the table afresh.",
                    splitter.table());
        }
        if (state.signature.isAfterHistory()) {
            signature = signature.afterHistory();
        }
        splitter.restore(state.partitionNames);
        adopt(state);
    }

    private void plan() {
        if (!planned) {
            adopt(splitter.split(context.currentParallelism(), dynamicFilter));
            fallbacks.inc(splitter.fallbacks());
        }
    }

    private void adopt(EnumeratorState<S> state) {
        planned = true;
        tableId = state.tableId;
        lakeSnapshot = state.lakeSnapshot;
        partitions.addAll(state.partitions);
        leaseId = state.leaseId;
        assigner.add(state.pending);
    }

    private void checked(Long snapshotId, @Nullable Throwable error) {
        if (error != null) {
            ExceptionUtils.rethrow(error);
        }
        lakeSnapshot = snapshotId;
    }

    private void discovered(Map<Long, List<S>> found, @Nullable Throwable error) {
        if (error != null) {
            ExceptionUtils.rethrow(error);
        }
        found.forEach(
                (partition, splits) -> {
                    if (partitions.add(partition)) {
                        assigner.add(splits);
                    }
                });
    }

    @Override
    public void handleSplitRequest(int reader, @Nullable String host) {
        if (restored != null) {
            // The start has failed, and the job is about to.
            return;
        }
        // Flink starts the readers only after it has sent the dynamic filter, if it has one.
        plan();
        assigner.request(reader);
    }

    @Override
    public void handleSourceEvent(int reader, SourceEvent event) {
        if (event instanceof DynamicFilteringEvent) {
            dynamicFilter = ((DynamicFilteringEvent) event).getData();
        }
    }

    @Override
    public void handleSourceEvent(int reader, int attempt, SourceEvent event) {
        handleSourceEvent(reader, event);
    }

    @Override
    public void addSplitsBack(List<LakeseamSplit> splits, int reader) {
        assigner.reset(reader, transport.receiver().unpack(splits));
        // The reader may restart from a checkpoint at which it still read history. The KV snapshots
        // and the history's part of the signature are then needed again.
        signature = splitter.signature();
        releasedBy = Long.MAX_VALUE;
    }

    @Override
    public void addReader(int reader) {
        // Readers ask for their splits.
    }

    @Override
    public EnumeratorState<S> snapshotState(long checkpointId) {
        checkState(restored == null, "The restore has failed.");
        plan();
        checkpointed = true;
        if (assigner.historyIsRead()) {
            signature = signature.afterHistory();
            releasedBy = Math.min(releasedBy, checkpointId);
        }
        return new EnumeratorState<>(
                        assigner.pending(),
                        tableId,
                        partitions,
                        leaseId,
                        signature,
                        splitter.partitionNames())
                .withBackfillsUpTo(lakeSnapshot);
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
        if (checkpointId >= releasedBy) {
            release();
        }
    }

    private void release() {
        if (!leaseId.isEmpty()) {
            leaseId = "";
            splitter.release();
        }
    }

    @Override
    public void close() {
        if (!checkpointed) {
            release();
        }
        splitter.close();
    }
}
