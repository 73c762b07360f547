package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.ContextChecks;
import io.lakeseam.flink.context.DroppedChanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.SharedCapture;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.read.AppendedCommits;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.paimon.read.LakeListing;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Plans one scan on the JobManager. It takes the saved context or the job's cut, finds each
 * selected bucket's range of the log, and adds the bucket's files from the lake.
 */
@Internal
public final class ScanPlanner implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ScanPlanner.class);

    private final SourceTable table;
    private final ScanSpec spec;
    private final StoredTable store;
    private final LogRanges logs;
    private final SharedCapture capture;
    private final String leaseId;
    private final boolean estimates;
    private int fallbacks;

    /**
     * @param jobId scans with the same one share a cut
     */
    public ScanPlanner(ScanSpec spec, String jobId, String leaseId) {
        this(spec, StoredTable.openPlanned(spec.table()), jobId, leaseId, false);
    }

    /** A planner whose work is only counted, and never read. */
    public static ScanPlanner forEstimates(ScanSpec spec) {
        return new ScanPlanner(
                spec, spec.source.forEstimates(), UUID.randomUUID().toString(), "", true);
    }

    private ScanPlanner(
            ScanSpec spec, StoredTable store, String jobId, String leaseId, boolean estimates) {
        this.estimates = estimates;
        this.table = spec.source;
        this.spec = spec;
        this.store = store;
        this.logs = new LogRanges(store, spec);
        this.capture = new SharedCapture(jobId, spec.table(), table.readsChanges());
        this.leaseId = leaseId;
    }

    /** The table that the plan is made for. Its schema may be newer than the query's. */
    public FrozenTable frozen() {
        table.checkBound();
        ReadContext saved = table.context();
        return saved == null ? capture.get(store).table() : saved.frozen();
    }

    /**
     * Gives the work of each selected bucket. A bucket that has a log has a work even if it is
     * empty.
     *
     * @param dynamic tests a partition's values
     */
    public List<BucketWork> plan(Predicate<RowData> dynamic) {
        checkUnchanged(frozen().layout());
        PartitionChoice partitions = new PartitionChoice(frozen().layout(), spec.filter, dynamic);
        table.savedContexts().forEach(saved -> ContextChecks.checkBelongsTo(store, saved));
        boolean logOnly = table.readsChanges();
        ReadContext context = table.context();
        if (context == null) {
            ContextCapture cut = capture.get(store);
            if (!logOnly) {
                cut.checkLake();
            }
            context = cut.context(store, partitions.byName());
        }
        for (String name : context.scope().outside()) {
            if (partitions.selects(name)) {
                throw outsideScope(name, context);
            }
        }
        if (table.settings.follows
                && !logOnly
                && !context.frozen().layout().partitionKey().isEmpty()
                && (table.context() != null || table.settings.asOf().isPresent())) {
            // A stream that starts in the past owes every change since then.
            DroppedChanges.checkSince(spec.table(), context, partitions.byName());
        }
        if (table.settings.follows && !logOnly) {
            new BackfillChecks(table, partitions).checkStart(store, context);
        }
        List<BucketWork> works = logOnly ? changes(context, partitions) : rows(context, partitions);
        for (ReadContext saved : table.savedContexts()) {
            ContextChecks.checkWithinLogs(store, saved, partitions::selects);
        }
        // A read from the earliest offset asks for whatever the log retains. If rows expire before
        // it starts, it may start later, where any other read must fail.
        if (table.context() == null
                && (logOnly
                        ? table.settings.startup == StartupMode.EARLIEST
                        : context.frozen().lake() == null
                                && store.losesExpiredRows()
                                && table.settings.asOf().isEmpty())) {
            works.replaceAll(work -> work.startingAtEarliest(true));
        }
        if (!estimates) {
            LOG.info("Reading {} {}.", spec.table(), ScanSummary.of(context, logOnly, works));
        }
        return works;
    }

    private List<BucketWork> rows(ReadContext context, PartitionChoice partitions) {
        List<BucketWork> tails = logs.tails(context, partitions);
        if (context.frozen().lake() == null) {
            return tails;
        }
        return withLake(
                tails,
                context,
                store.lakeBuckets(
                        context.frozen(),
                        table.context() != null,
                        spec.filter,
                        table.settings.engine,
                        partitions::selects));
    }

    private List<BucketWork> changes(ReadContext context, PartitionChoice partitions) {
        if (context.frozen().flussId() == null) {
            return appended(requireNonNull(table.afterContext()), context, partitions);
        }
        try {
            new BackfillChecks(table, partitions).checkRange(store, context);
            return new ChangeRanges(store, spec, context, partitions).works();
        } catch (LakeseamException e) {
            if (table.increment() == null
                    || table.afterContext() != null
                    || !Failures.isRefusal(e)) {
                throw e;
            }
            // A bookmark must be able to start on a table whose first changes are long gone.
            LOG.info("Reading the rows of {} as inserts. {}", spec.table(), e.getMessage());
            return rows(context, partitions);
        }
    }

    /** The files that were added to a Paimon append table between two contexts. */
    private List<BucketWork> appended(
            ReadContext after, ReadContext context, PartitionChoice partitions) {

        if (store.isSuccessorOf(after.frozen(), after.capturedAt())) {
            throw refuse(
                    "Cannot read what was added to %s after a context: the table was rolled back or created again. Read its rows afresh.",
                    spec.table());
        }

        PaimonTable lake = store.lake().withSchema(context.frozen().layout().schemaId(), true);
        List<Snapshot> commits =
                AppendedCommits.between(
                        lake,
                        after.lakeSnapshotId().orElse(0),
                        Optional.ofNullable(context.frozen().lake())
                                .map(store::snapshot)
                                .map(Snapshot::id)
                                .orElse(0L),
                        table.settings.bookmark == null
                                ? "Read its rows afresh."
                                : table.howToStartAfresh());
        List<BucketWork> works =
                withLake(
                        List.of(),
                        context,
                        new LakeListing(
                                        lake,
                                        false,
                                        spec.filter,
                                        table.settings.engine,
                                        LakePart.WHOLE)
                                .added(commits, partitions::selects));
        works.stream()
                .map(BucketWork::partition)
                .filter(name -> name != null && !logs.covers(after, name))
                .findFirst()
                .ifPresent(
                        name -> {
                            throw outsideScope(name, after);
                        });
        return works;
    }

    /** Flink's plan relies on the keys for its changelog, its filters and its join. */
    private void checkUnchanged(TableLayout stored) {
        TableLayout now = table.settings.form.layout(spec.table(), stored);
        TableLayout planned = table.layout();
        if (!now.primaryKey().equals(planned.primaryKey())
                || !now.partitionType().equals(planned.partitionType())) {
            throw refuse(
                    "Cannot read %s: its primary or partition key has changed since the query was planned. Submit the query again.",
                    spec.table());
        }
        if (table.settings.context == null) {
            RowTypes.checkReadable(spec.table(), now.rowType(), spec.shape.columns());
        }
    }

    private List<BucketWork> withLake(
            List<BucketWork> tails, ReadContext context, List<LakeBucket> buckets) {
        TableLayout layout = context.frozen().layout();
        Map<List<Object>, BucketWork> works = new LinkedHashMap<>();
        tails.forEach(work -> works.put(Arrays.asList(work.partition(), work.bucket()), work));
        Set<String> reasons = new TreeSet<>();
        long schema = layout.schemaId();
        BucketWork.TailUse use = BucketWork.TailUse.forRowsOf(layout);
        for (LakeBucket lake : buckets) {
            List<String> values = PartitionNames.parts(lake.partition, layout.partitionType());
            String partition = values.isEmpty() ? null : PartitionNames.name(values);
            if (!context.scope().contains(layout.partitionKey(), values)) {
                throw outsideScope(requireNonNull(partition), context);
            }
            if (lake.parts.size() > BucketWork.MAX_PARTS) {
                throw refuse(
                        "Cannot read %s: its bucket %d has %d files, and a read takes %d at most. Compact the table.",
                        spec.table(), lake.bucket, lake.parts.size(), BucketWork.MAX_PARTS);
            }
            lake.fallback().ifPresent(reasons::add);
            fallbacks += lake.fallback().isPresent() ? 1 : 0;
            // The lake of a log table without a bucket key keeps no buckets.
            int bucket = layout.bucketKey().isEmpty() && !layout.hasPrimaryKey() ? -1 : lake.bucket;
            int count = lake.bucketCount;
            BucketWork live = works.get(Arrays.asList(partition, bucket));
            if (live != null) {
                checkSameBuckets(lake, live);
                works.put(
                        Arrays.asList(partition, bucket),
                        live.with(lake.parts, live.tail(), live.use()));
            } else if (!lake.parts.isEmpty()) {
                // Two Paimon partitions can have the same name, so this work gets a key of its own.
                BucketWork work =
                        new BucketWork(schema, partition, bucket, count, lake.parts, null, use);
                works.put(List.of(works.size()), work);
            }
        }
        for (String reason : reasons) {
            LOG.info("Reading {} on the sdk engine, because {}.", spec.table(), reason);
        }
        return new ArrayList<>(works.values());
    }

    private void checkSameBuckets(LakeBucket lake, BucketWork live) {
        if (lake.bucketCount != live.bucketCount()) {
            throw refuse(
                    "Cannot read %s: its lake has %d buckets and its log has %d, so a tail cannot mask its lake rows. Rescale the Paimon table back to %3$d buckets.",
                    spec.table(), lake.bucketCount, live.bucketCount());
        }
    }

    private LakeseamException outsideScope(String partition, ReadContext context) {
        return refuse(
                "Cannot read partition %s of %s: the context covers only %s. Filter the query to those partitions, or freeze a wider context.",
                partition, spec.table(), context.scope().specs());
    }

    /**
     * The buckets of the selected live partitions that are not among the known ones, from offset 0.
     */
    public List<BucketWork> discover(Set<Long> known, long tableId) {
        return logs.ofNewPartitions(known, tableId);
    }

    public StoredTable store() {
        return store;
    }

    /** How many buckets of the plan could not go to the columnar engine. */
    public int fallbacks() {
        return fallbacks;
    }

    /** Keeps the works' KV snapshots from expiring, and says whether there are any. */
    public boolean lease(List<BucketWork> works) {
        Map<TableBucket, Long> snapshots =
                works.stream()
                        .map(BucketWork::tail)
                        .filter(tail -> tail != null && tail.hasKvSnapshot())
                        .collect(toMap(Tail::bucket, Tail::kvSnapshotId, (same, again) -> same));
        if (!snapshots.isEmpty()) {
            KvBaselines.lease(store.log(), leaseId, snapshots, table.settings.leaseDuration);
        }
        return !snapshots.isEmpty();
    }

    public void release() {
        try {
            store.releaseLease(leaseId);
        } catch (LakeseamException e) {
            LOG.warn("The lease {} of {} will be left to expire.", leaseId, spec.table(), e);
        }
    }

    @Override
    public void close() {
        capture.close();
        store.close();
    }
}
