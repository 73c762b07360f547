package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.DroppedChanges;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.fluss.BucketPruner;
import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.TableLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;

/**
 * Finds the records of each selected bucket that a read of a Fluss table's changes needs. They come
 * from the log, and from the lake where the log has expired or was dropped.
 */
final class ChangeRanges {
    /** Allows for the clocks of the servers, where they decide whether a record has expired. */
    private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

    /** In place of the first offset of a log that has been dropped. */
    private static final long GONE = Long.MAX_VALUE;

    private final StoredTable store;
    private final ScanSpec spec;
    private final SourceTable table;
    private final LogRanges logs;
    private final ReadContext end;
    private final PartitionChoice partitions;
    private final TailUse use;

    /** The last time before the range, or {@link RecordRange#NO_START}. */
    private final long afterMillis;

    /** What the starting context has for each bucket. */
    private final Map<TableBucket, BucketRange> starts = new HashMap<>();

    private final ExpiredChanges lake;
    private final Map<List<?>, BucketWork> works = new LinkedHashMap<>();
    private @Nullable DroppedChanges dropped;

    ChangeRanges(StoredTable store, ScanSpec spec, ReadContext end, PartitionChoice partitions) {
        this.store = store;
        this.spec = spec;
        this.table = spec.source;
        this.logs = new LogRanges(store, spec);
        this.end = end;
        this.partitions = partitions;
        this.use = table.settings.form == RowForm.CHANGES ? TailUse.NET : TailUse.REPLAY;
        this.lake = new ExpiredChanges(store, spec, end);
        ReadContext after = table.afterContext();
        if (after != null) {
            logs.checkCovers(after, end, partitions);
            for (PartitionRanges partition : after.partitions()) {
                partition.buckets().forEach(own -> starts.put(after.bucket(partition, own), own));
            }
            this.afterMillis = after.asOf().toEpochMilli();
        } else {
            this.afterMillis =
                    table.settings.startup == StartupMode.TIMESTAMP
                            ? table.settings.startupMillis - 1
                            : RecordRange.NO_START;
        }
    }

    List<BucketWork> works() {
        Map<TableBucket, String> names = new HashMap<>();
        Map<TableBucket, Long> earliest = new HashMap<>();
        logs.forEachBucket(
                end,
                partitions,
                (partition, range) -> {
                    TableBucket bucket = end.bucket(partition, range);
                    names.put(bucket, store.log().describe(partition.name(), range.bucket()));
                    earliest.put(bucket, range.earliest());
                });
        StartupMode startup = table.settings.startup;
        boolean hasFixedStart = startup == StartupMode.FULL || startup == StartupMode.TIMESTAMP;
        if (table.context() != null && hasFixedStart) {
            // The logs may have expired further since the context was captured.
            earliest.clear();
            earliest.putAll(LogOffsets.earliest(store.log(), names.keySet()));
            names.keySet().retainAll(earliest.keySet());
        }
        Map<TableBucket, Long> atTime =
                startup == StartupMode.TIMESTAMP ? offsetsAtStart(names) : Map.of();
        logs.forEachBucket(
                end,
                partitions,
                (partition, range) -> {
                    TableBucket bucket = end.bucket(partition, range);
                    long first = earliest.getOrDefault(bucket, GONE);
                    add(partition, range, first, start(bucket, range, atTime));
                });
        if (hasFixedStart && !table.layout().partitionKey().isEmpty()) {
            addDropped();
        }
        return new ArrayList<>(works.values());
    }

    /** The offset of the start time in each bucket whose log shows it. */
    private Map<TableBucket, Long> offsetsAtStart(Map<TableBucket, String> names) {
        try (LogTimes times = new LogTimes(store.log(), names)) {
            Map<TableBucket, Long> offsets = times.firstAfter(afterMillis, names.keySet());
            offsets.entrySet()
                    .removeIf(
                            at ->
                                    mayBeEarlier(
                                            at.getValue(),
                                            times.earliest(at.getKey()),
                                            afterMillis));
            return offsets;
        }
    }

    /** Whether the offset that a log gives for a time may be only the first that it has left. */
    private boolean mayBeEarlier(long offset, long earliest, long millis) {
        Duration kept = store.log().logRetention().orElse(Duration.ZERO).minus(CLOCK_SKEW);
        return earliest > 0
                && offset <= earliest
                && millis <= System.currentTimeMillis() - kept.toMillis();
    }

    /** A bucket's first offset. Empty if only the stamps in the lake can tell it. */
    private OptionalLong start(
            TableBucket bucket, BucketRange range, Map<TableBucket, Long> atTime) {
        switch (table.settings.startup) {
            case EARLIEST:
                return OptionalLong.of(range.earliest());
            case LATEST:
                return OptionalLong.of(range.stop());
            case TIMESTAMP:
                Long offset = atTime.get(bucket);
                return offset == null ? OptionalLong.empty() : OptionalLong.of(offset);
            default:
                return afterContext(bucket);
        }
    }

    /** A context of a past time stops before the log's start if its own stop had expired. */
    private OptionalLong afterContext(TableBucket bucket) {
        BucketRange start = starts.get(bucket);
        return start != null && start.stop() < start.earliest()
                ? OptionalLong.empty()
                : OptionalLong.of(start == null ? 0 : start.stop());
    }

    private void add(
            PartitionRanges partition, BucketRange range, long earliest, OptionalLong start) {
        long endMillis = end.asOf().toEpochMilli();
        boolean endsByStamps =
                end.isOfThePast()
                        && (table.context() == null
                                ? mayBeEarlier(range.stop(), range.earliest(), endMillis)
                                : range.stop() < range.earliest());
        long stop = endsByStamps ? range.earliest() : range.stop();
        long from = Math.min(start.orElse(0), stop);
        TableBucket bucket = end.bucket(partition, range);
        boolean expired = from < stop && from < earliest;
        long seam = expired ? Math.min(stop, lake.seam(bucket)) : from;
        Tail tail = new Tail(bucket, Tail.NO_KV_SNAPSHOT, seam, stop);
        BucketWork work =
                LogRanges.work(
                        end.frozen().layout(),
                        partition.name(),
                        partition.buckets().size(),
                        tail,
                        use);
        if (expired) {
            RecordRange records =
                    new RecordRange(
                            range.bucket(),
                            from,
                            Math.max(seam, Math.min(stop, earliest)),
                            start.isPresent() ? RecordRange.NO_START : afterMillis,
                            endsByStamps ? endMillis : RecordRange.NO_END);
            if (seam < Math.min(stop, earliest)) {
                throw earliest == GONE
                        ? dropped().refusal(requireNonNull(partition.name()))
                        : lake.missing(work, records);
            }
            work =
                    earliest == GONE
                            ? lake.ofDropped(work, records, bucket, successor(partition.name()))
                            : lake.ofLive(work, records, bucket, from > 0 || !mayHaveSuccessors());
        }
        works.put(Arrays.asList(partition.name(), range.bucket()), work);
    }

    /** Adds what was tiered of the partitions that were dropped before the end's capture. */
    private void addDropped() {
        ReadContext after = table.afterContext();
        List<PartitionRanges> start = after == null ? List.of() : after.partitions();
        long endMillis = end.asOf().toEpochMilli();
        for (PartitionRanges partition : dropped().known(start)) {
            String name = requireNonNull(partition.name());
            for (int number : selectedBuckets(name)) {
                TableBucket bucket = end.bucket(partition, partition.buckets().get(number));
                OptionalLong from = afterContext(bucket);
                if (from.orElse(0) < dropped().seam(bucket)) {
                    addDropped(
                            name,
                            bucket,
                            new RecordRange(
                                    number,
                                    from.orElse(0),
                                    dropped().seam(bucket),
                                    from.isPresent() ? RecordRange.NO_START : afterMillis,
                                    end.isOfThePast() ? endMillis : RecordRange.NO_END));
                }
            }
        }
        // A bookmark knows by their ids which partitions have passed, so no clock decides that.
        Increment increment = table.increment();
        boolean byIds = increment != null && after != null;
        for (String name :
                byIds ? passingByIds(start, requireNonNull(increment)) : dropped().passing(start)) {
            if (!partitions.selects(name)) {
                continue;
            }
            if (start.stream().anyMatch(known -> name.equals(known.name()))) {
                throw dropped().refusal(name);
            }
            long successor = successor(name);
            boolean whole = byIds && successor == LogTimes.NEVER;
            // A compaction may have mixed its rows with those of its successor.
            long lastMillis = successor == LogTimes.NEVER ? RecordRange.NO_END : successor - 1;
            boolean endsNow = increment != null || (table.context() == null && !end.isOfThePast());
            for (int number : selectedBuckets(name)) {
                addDropped(
                        name,
                        null,
                        new RecordRange(
                                number,
                                0,
                                RecordRange.NO_END,
                                whole ? RecordRange.NO_START : afterMillis,
                                Math.min(endsNow ? RecordRange.NO_END : endMillis, lastMillis)));
            }
        }
    }

    private List<String> passingByIds(List<PartitionRanges> start, Increment increment) {
        long count =
                dropped().countBetween(increment.afterPartitionId(), increment.lastPartitionId());
        List<String> names = count == 0 ? List.of() : dropped().passing(start);
        // A live partition's name is only suspected, and the others may account for all.
        Set<String> live = end.partitions().stream().map(PartitionRanges::name).collect(toSet());
        List<String> gone = names.stream().filter(name -> !live.contains(name)).collect(toList());
        if (gone.size() == count) {
            return gone;
        }
        if (names.size() != count) {
            throw refuse(
                    "Cannot read the changes of %s: %d partitions were created, tiered and dropped since the last run, and its lake shows %d. %s",
                    spec.table(), count, names.size(), table.howToStartAfresh());
        }
        return names;
    }

    /** The buckets that the scan wants of a dropped partition. Only a lake can give them. */
    private List<Integer> selectedBuckets(String partition) {
        if (!partitions.selects(partition)) {
            return List.of();
        }
        if (!store.log().isTiered()) {
            throw dropped().refusal(partition);
        }
        TableLayout layout = end.frozen().layout();
        BiPredicate<Integer, Integer> selected =
                BucketPruner.create(store.log(), layout, spec.filter);
        return IntStream.range(0, layout.bucketCount())
                .filter(bucket -> selected.test(bucket, layout.bucketCount()))
                .boxed()
                .collect(toList());
    }

    /** The records go before those of a partition that has taken the name, in the same work. */
    private void addDropped(String name, @Nullable TableBucket bucket, RecordRange records) {
        TableLayout layout = end.frozen().layout();
        List<?> key = Arrays.asList(name, records.bucket);
        BucketWork work =
                works.getOrDefault(
                        key,
                        new BucketWork(
                                layout.schemaId(),
                                name,
                                records.bucket,
                                layout.bucketCount(),
                                List.of(),
                                null,
                                use));
        if (work.records() != null) {
            throw dropped().refusal(name);
        }
        works.put(key, lake.ofDropped(work, records, bucket, successor(name)));
    }

    private boolean mayHaveSuccessors() {
        return !table.layout().partitionKey().isEmpty() && dropped().mayHaveSuccessors();
    }

    private long successor(@Nullable String name) {
        return dropped()
                .successorMillis(requireNonNull(name))
                .orElseThrow(() -> dropped().refusal(name));
    }

    private DroppedChanges dropped() {
        dropped = dropped == null ? new DroppedChanges(store, afterMillis, end) : dropped;
        return dropped;
    }
}
