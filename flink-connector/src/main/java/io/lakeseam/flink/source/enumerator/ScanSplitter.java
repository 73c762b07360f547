package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.scan.plan.BackfillChecks;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.split.ScanSplit;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.RowTypes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.DynamicFilteringData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;

/** Cuts a table's bucket work into the splits of a scan. */
@Internal
public final class ScanSplitter implements Splitter<ScanSplit> {
    /** Each share of a key bucket reads the tail again, so a smaller one would not pay. */
    private static final long MIN_SHARE_BYTES = 16 << 20;

    private static final long MAX_SHARE_BYTES = 256 << 20;

    private final SourceTable table;
    private final ScanSpec spec;
    private final Downstream downstream;
    private final ScanPlanner planner;
    private final String leaseId;
    private final SeenPartitions seen;

    public ScanSplitter(ScanSpec spec, Downstream downstream, String jobId, String leaseId) {
        this(spec, downstream, new ScanPlanner(spec, jobId, leaseId), leaseId);
    }

    ScanSplitter(ScanSpec spec, Downstream downstream, ScanPlanner planner, String leaseId) {
        this.table = spec.source;
        this.spec = spec;
        this.downstream = downstream;
        this.planner = planner;
        this.leaseId = leaseId;
        this.seen = new SeenPartitions(spec, downstream);
    }

    @Override
    public EnumeratorState<ScanSplit> split(
            int readers, @Nullable DynamicFilteringData dynamicFilter) {
        if (downstream.isFlussCompatible(table)) {
            throw FlussStateSerializer.hasHistory(table);
        }
        List<ScanSplit> splits =
                splits(
                        readers,
                        dynamicFilter == null ? values -> true : dynamicTest(dynamicFilter));
        List<BucketWork> works = splits.stream().map(ScanSplit::work).collect(toList());
        if (follows() && !table.layout().partitionKey().isEmpty()) {
            seen.start(planner.store(), works);
        }
        Set<Long> partitions =
                works.stream()
                        .map(BucketWork::tail)
                        .filter(Objects::nonNull)
                        .map(tail -> tail.bucket().getPartitionId())
                        .filter(Objects::nonNull)
                        .collect(toSet());
        return new EnumeratorState<>(
                        splits,
                        requireNonNullElse(planner.frozen().flussId(), -1L),
                        follows() ? partitions : Set.of(),
                        planner.lease(works) ? leaseId : "")
                .withBackfillsUpTo(
                        Optional.ofNullable(planner.frozen().lake())
                                .map(FrozenLake::snapshotId)
                                .orElse(0L));
    }

    /** The state of a stream that goes on from Fluss's source. Its readers have all its splits. */
    EnumeratorState<ScanSplit> takeOver(FlussAssignments fluss) {
        FlussTable log = planner.store().log();
        fluss.buckets.forEach(bucket -> log.checkId(bucket.getTableId()));
        fluss.checkComplete(table);
        Set<Long> followed = new HashSet<>(fluss.partitions.keySet());
        followed.removeIf(partition -> partition < 0);
        if (!downstream.isSql() || !downstream.isFlussCompatible(table)) {
            // No operator after the source would drop the rows of such a partition.
            fluss.partitions.values().forEach(seen::checkSelected);
        }
        Map<Long, String> names =
                table.layout().partitionKey().isEmpty()
                        ? null
                        : seen.takenOver(log, fluss.partitions);
        return new EnumeratorState<ScanSplit>(
                        List.of(), log.id(), followed, "", QuerySignature.UNKNOWN, names)
                .withBackfillsUpTo(BackfillChecks.shownBy(planner.store()));
    }

    List<ScanSplit> splits(int readers, Predicate<RowData> dynamic) {
        List<BucketWork> works = planner.plan(dynamic);
        long target = shareBytes(table, works, readers);
        List<ScanSplit> splits = new ArrayList<>();
        for (BucketWork work : works) {
            if (follows() && work.tail() != null) {
                // One reader has the whole bucket, so that its log cannot overtake its lake rows.
                splits.add(ScanSplit.following(work));
            } else if (!work.isEmpty()) {
                for (BucketWork share : work.share(target)) {
                    splits.add(ScanSplit.bounded(work.name() + "#" + splits.size(), share));
                }
            }
        }
        return splits;
    }

    /** The size to {@link BucketWork#share cut} a scan's works to. */
    public static long shareBytes(SourceTable table, List<BucketWork> works, int readers) {
        long bytesPerReader = works.stream().mapToLong(BucketWork::bytes).sum() / readers;
        return requireNonNullElse(
                table.splitSettings.targetBytes,
                Math.max(MIN_SHARE_BYTES, Math.min(MAX_SHARE_BYTES, bytesPerReader / 2)));
    }

    private Predicate<RowData> dynamicTest(DynamicFilteringData data) {
        return downstream.dynamicKeys().stream()
                .filter(columns -> columns.size() == data.getRowType().getFieldCount())
                .filter(table.layout().partitionKey()::containsAll)
                .map(columns -> dynamicTest(data, columns))
                .reduce(Predicate::or)
                .orElse(values -> true);
    }

    private Predicate<RowData> dynamicTest(DynamicFilteringData data, List<String> columns) {
        RowType partition = table.layout().partitionType();
        int[] keys = RowTypes.indexes(partition, columns);
        // Values of another type would never be equal, and every partition would be pruned.
        for (int i = 0; i < keys.length; i++) {
            if (!RowTypes.sameValues(
                    partition.getTypeAt(keys[i]), data.getRowType().getTypeAt(i))) {
                return values -> true;
            }
        }
        // Flink would read a NULL as a value where the other side's key is NOT NULL. It joins no
        // row.
        int[] notNull =
                IntStream.range(0, keys.length)
                        .filter(i -> !data.getRowType().getTypeAt(i).isNullable())
                        .map(i -> keys[i])
                        .toArray();
        return values ->
                IntStream.of(notNull).noneMatch(values::isNullAt)
                        && data.contains(ProjectedRowData.from(keys).replaceRow(values));
    }

    @Override
    public Map<Long, List<ScanSplit>> discover(long tableId, Set<Long> known) {
        Map<Long, List<ScanSplit>> found = new HashMap<>();
        List<BucketWork> works = planner.discover(known, tableId);
        seen.discovered(planner.store(), known, works);
        for (BucketWork work : works) {
            Long partition = requireNonNull(work.tail()).bucket().getPartitionId();
            found.computeIfAbsent(partition, absent -> new ArrayList<>())
                    .add(ScanSplit.following(work));
        }
        return found;
    }

    @Override
    public @Nullable Map<Long, String> partitionNames() {
        return seen.names();
    }

    @Override
    public void restore(@Nullable Map<Long, String> partitionNames) {
        seen.restore(partitionNames);
    }

    @Override
    public Duration discoveryInterval() {
        return follows() && !table.layout().partitionKey().isEmpty()
                ? table.settings.discoveryInterval
                : Duration.ZERO;
    }

    @Override
    public Duration backfillInterval() {
        Duration interval = table.settings.discoveryInterval;
        return !follows()
                ? Duration.ZERO
                : interval.isZero() ? LakeseamOptions.DISCOVERY_INTERVAL.defaultValue() : interval;
    }

    @Override
    public long checkBackfills(long lakeSnapshot) {
        return new BackfillChecks(
                        table, new PartitionChoice(table.layout(), spec.filter, values -> true))
                .checkSince(planner.store(), lakeSnapshot);
    }

    /**
     * Once its history is read, an insert-only log can be followed under another filter, if that
     * selects the same buckets. Any other change of the query makes the splits unusable.
     */
    @Override
    public QuerySignature signature() {
        List<String> pruning = new ArrayList<>(table.layout().partitionKey());
        pruning.addAll(table.layout().bucketKey());
        Filter filter = downstream.filterOf(spec);
        Filter lasting = table.changes() == ChangeMode.INSERT ? filter.only(pruning) : filter;
        // Flink remembers each key's last origin in state, and must have done so from the start.
        boolean remembersOrigins = spec.originChanges() && table.changes() != ChangeMode.UPSERT;
        List<?> always =
                List.of(
                        table.location(),
                        lasting.canonical(),
                        follows(),
                        false, // Savepoints hold a digest with this value here.
                        remembersOrigins);
        List<Object> history = new ArrayList<>(List.of(filter.canonical(), spec.limit));
        table.settings.asOf().ifPresent(history::add);
        if (table.settings.form != RowForm.ROWS) {
            history.add(table.settings.form);
        }
        QuerySignature signature = QuerySignature.of(always, history);
        return remembersOrigins ? signature.refusingUnknown() : signature;
    }

    @Override
    public Object table() {
        return table.location();
    }

    @Override
    public boolean awaitsDynamicFilter() {
        return !downstream.dynamicKeys().isEmpty();
    }

    @Override
    public boolean follows() {
        return table.settings.follows;
    }

    @Override
    public boolean logWaitsForLake() {
        return table.layout().bucketKey().isEmpty();
    }

    @Override
    public boolean keepsHistoryWithLogs() {
        return follows() && downstream.mayHaveSqlWindows();
    }

    @Override
    public int fallbacks() {
        return planner.fallbacks();
    }

    @Override
    public void release() {
        planner.release();
    }

    @Override
    public void close() {
        planner.close();
    }
}
