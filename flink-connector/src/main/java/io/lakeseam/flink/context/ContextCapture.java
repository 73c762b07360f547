package io.lakeseam.flink.context;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.config.Times;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import io.lakeseam.flink.table.PartitionNames;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * Captures a context in two steps. The table, its schema, its lake snapshot and its seams are fixed
 * at once. A partition's stop offsets are fetched when a scan first selects it, and are then
 * remembered.
 */
@Internal
public final class ContextCapture {
    private final String id = UUID.randomUUID().toString();
    private final Instant capturedAt = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    private final FrozenTable table;
    private final TableHead head;

    private final Purpose purpose;

    private final Map<TableBucket, Long> seams;

    /** See {@link TableHead#partitionIds}. */
    private final Map<String, Long> partitionIds;

    private final Map<String, Optional<PartitionRanges>> captured = new HashMap<>();

    /** Starts a capture of the table as it is, or at the time that its options choose. */
    public ContextCapture(StoredTable store) {
        this(store, store.head(), Purpose.ROWS);
    }

    ContextCapture(StoredTable store, TableHead head, Purpose purpose) {
        this.head = head;
        this.purpose = purpose;
        head.asOf.ifPresent(millis -> Times.checkPast(head.table.name(), millis));
        if (isPastOfALog() && purpose != Purpose.CHANGES) {
            try (PastTable past =
                    new PastTable(store, head, new SelectedPartitions(name -> false, Set.of()))) {
                this.table = past.frozenAt(head.asOf.getAsLong());
            }
        } else {
            this.table = head.table;
        }
        this.seams = head.seams;
        this.partitionIds = head.partitionIds;
    }

    public FrozenTable table() {
        return table;
    }

    /** Fails if the table has rows in a lake that cannot be read. A read of its log goes on. */
    public void checkLake() {
        head.checkLake();
    }

    /**
     * The highest id of a partition that was live or had been tiered, or -1. Fluss gives each new
     * partition a higher one.
     */
    public long lastPartitionId() {
        return Stream.concat(
                        partitionIds.values().stream(),
                        seams.keySet().stream().map(TableBucket::getPartitionId))
                .filter(Objects::nonNull)
                .max(Long::compare)
                .orElse(-1L);
    }

    /** The context of one scan: it has only the partitions whose names the scan selects. */
    public ReadContext context(StoredTable store, SelectedPartitions selected) {
        return newContext(PartitionScope.WHOLE_TABLE, ranges(store, selected));
    }

    /** Captures a context to be saved. With specs, it has only the partitions that match one. */
    ReadContext scoped(StoredTable store, List<Map<String, String>> given) {
        checkLake();
        store.checkReadsAsItIs();
        List<String> key = table.layout().partitionKey();
        List<Map<String, String>> specs =
                given.stream().map(new PartitionSpecs(store, head)::check).collect(toList());
        PartitionScope wanted = new PartitionScope(specs, List.of());
        Predicate<String> inside = name -> wanted.contains(key, PartitionNames.parts(name));
        Set<String> outside = new TreeSet<>(partitionIds.keySet());
        select(inside).forEach(outside::remove);
        PartitionScope scope = new PartitionScope(specs, new ArrayList<>(outside));
        boolean listed =
                !specs.isEmpty() && specs.stream().allMatch(spec -> spec.size() == key.size());
        Function<Map<String, String>, String> nameOf =
                spec -> PartitionNames.name(key.stream().map(spec::get).collect(toList()));
        Set<String> named = listed ? specs.stream().map(nameOf).collect(toSet()) : null;
        return newContext(scope, ranges(store, new SelectedPartitions(inside, named)));
    }

    private ReadContext newContext(PartitionScope scope, List<PartitionRanges> ranges) {
        Instant asOf = head.asOf.isPresent() ? Instant.ofEpochMilli(head.asOf.getAsLong()) : null;
        return new ReadContext(id, capturedAt, asOf, table, scope, ranges, null);
    }

    private boolean isPastOfALog() {
        return head.asOf.isPresent() && head.table.flussId() != null;
    }

    private List<String> select(Predicate<String> selected) {
        return partitionIds.keySet().stream()
                .filter(name -> !isPartitioned() || selected.test(name))
                .collect(toList());
    }

    private synchronized List<PartitionRanges> ranges(
            StoredTable store, SelectedPartitions selected) {
        List<String> names = select(selected::contains);
        if (isPastOfALog()) {
            rebuild(store, selected);
        }
        List<String> missing =
                names.stream().filter(name -> !captured.containsKey(name)).collect(toList());
        if (!missing.isEmpty()) {
            capture(store, missing);
        }
        return names.stream()
                .flatMap(name -> requireNonNull(captured.get(name)).stream())
                .collect(toList());
    }

    private void rebuild(StoredTable store, SelectedPartitions selected) {
        store.log().checkId(requireNonNull(table.flussId()));
        List<String> missing = new ArrayList<>(select(selected::contains));
        missing.removeAll(captured.keySet());
        Map<TableBucket, BucketRange> ranges;
        long millis = head.asOf.getAsLong();
        try (PastTable past = new PastTable(store, head, selected.without(captured.keySet()))) {
            ranges =
                    purpose == Purpose.CHANGES
                            ? past.changes(millis)
                            : past.rows(millis, table, purpose == Purpose.PRESENT);
        }
        for (String name : missing) {
            List<BucketRange> own = buckets(name).stream().map(ranges::get).collect(toList());
            remember(name, own);
        }
    }

    /** Fetches the baselines before the stop offsets, so that no range starts after its stop. */
    private void capture(StoredTable store, List<String> names) {
        FlussTable fluss = store.log();
        fluss.checkId(requireNonNull(table.flussId()));
        List<TableBucket> all =
                names.stream().flatMap(name -> buckets(name).stream()).collect(toList());
        Map<TableBucket, KvBaselines.KvSnapshot> kv = new HashMap<>();
        Set<String> doubted = head.doubtedInLake(store, names);
        for (String name : names) {
            if (table.layout().hasPrimaryKey()
                    && (doubted.contains(name) || !seams.keySet().containsAll(buckets(name)))) {
                kv.putAll(
                        KvBaselines.latest(
                                fluss, isPartitioned() ? name : null, partitionIds.get(name)));
            }
        }
        Map<TableBucket, Long> earliest = LogOffsets.earliest(fluss, all);
        Map<TableBucket, Long> stops = LogOffsets.latest(fluss, all);
        fluss.checkStillThere();
        Map<String, Long> live = isPartitioned() ? fluss.partitions(names) : partitionIds;
        for (String name : names) {
            if (!Objects.equals(live.get(name), partitionIds.get(name))) {
                captured.put(name, Optional.empty());
                continue;
            }
            List<BucketRange> ranges = new ArrayList<>();
            for (TableBucket bucket : buckets(name)) {
                long stop = requireNonNull(stops.get(bucket));
                BucketRange range =
                        range(bucket, kv.get(bucket), requireNonNull(earliest.get(bucket)), stop);
                ranges.add(
                        doubted.contains(name)
                                ? range.withoutRelyingOnTheLake(kv.get(bucket))
                                : range);
            }
            remember(name, ranges);
        }
    }

    private void remember(String name, List<BucketRange> ranges) {
        String label = isPartitioned() ? name : null;
        captured.put(name, Optional.of(new PartitionRanges(label, partitionIds.get(name), ranges)));
    }

    private BucketRange range(
            TableBucket bucket, @Nullable KvBaselines.KvSnapshot kv, long earliest, long stop) {
        Long seam = seams.get(bucket);
        // A log table has only what its log retains. A key table needs every change.
        long start = table.layout().hasPrimaryKey() ? 0 : earliest;
        Baseline baseline = Baseline.NONE;
        if (seam != null || kv != null) {
            baseline = seam != null ? Baseline.LAKE : Baseline.KV_SNAPSHOT;
            start = seam != null ? seam : requireNonNull(kv).logOffset;
        }
        // A new leader can report a high watermark that lags what is known to be committed.
        long end = Math.max(start, stop);
        long snapshot = kv == null ? -1 : kv.snapshotId;
        return new BucketRange(bucket.getBucket(), baseline, snapshot, start, end, earliest);
    }

    private List<TableBucket> buckets(String partition) {
        long tableId = requireNonNull(table.flussId());
        return IntStream.range(0, table.layout().bucketCount())
                .mapToObj(bucket -> new TableBucket(tableId, partitionIds.get(partition), bucket))
                .collect(toList());
    }

    private boolean isPartitioned() {
        return !table.layout().partitionKey().isEmpty();
    }

    /** What a capture of a past time is for. */
    enum Purpose {
        ROWS,
        /** Only the log will be read, so it needs no baseline. */
        CHANGES,
        /**
         * The rows of an instant that has only just passed, which several tables are to share. As
         * in a live read, there is no check for rows that were lost between the instant and the
         * capture.
         */
        PRESENT
    }
}
