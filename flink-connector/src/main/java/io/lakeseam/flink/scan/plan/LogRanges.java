package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.context.Baseline;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.DroppedChanges;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.fluss.BucketPruner;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.ToLongBiFunction;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;

/** Finds the range of each selected bucket's log that a scan reads. */
final class LogRanges {
    private final StoredTable store;
    private final ScanSpec spec;
    private final SourceTable table;

    LogRanges(StoredTable store, ScanSpec spec) {
        this.store = store;
        this.spec = spec;
        this.table = spec.source;
    }

    /**
     * Each bucket's tail: its KV snapshot if it needs one, and its log from the baseline to the
     * stop.
     */
    List<BucketWork> tails(ReadContext context, PartitionChoice partitions) {
        return ranges(context, partitions, (bucket, range) -> range.start());
    }

    /** Each bucket's records from where the settings say, up to the context's stop. */
    List<BucketWork> changes(ReadContext context, PartitionChoice partitions) {
        ReadContext after = table.afterContext();
        StartupMode startup = table.settings.startup;
        if (after != null) {
            checkCovers(after, context, partitions);
            DroppedChanges.check(
                    store,
                    after.partitions(),
                    after.asOf().toEpochMilli(),
                    context,
                    partitions.byName());
            Map<TableBucket, Long> stops = stops(after, after.partitions());
            return ranges(context, partitions, (bucket, range) -> stops.getOrDefault(bucket, 0L));
        }
        if (startup == StartupMode.EARLIEST) {
            return ranges(context, partitions, (bucket, range) -> range.earliest());
        }
        Map<TableBucket, Long> starts = stops(context, selected(context, partitions));
        if (startup == StartupMode.TIMESTAMP) {
            if (table.settings.asOf().isPresent() || table.context() != null) {
                DroppedChanges.check(
                        store,
                        List.of(),
                        table.settings.startupMillis - 1,
                        context,
                        partitions.byName());
            }
            starts.putAll(startsAt(table.settings.startupMillis, context, partitions));
        }
        return ranges(context, partitions, (bucket, range) -> requireNonNull(starts.get(bucket)));
    }

    private Map<TableBucket, Long> startsAt(
            long millis, ReadContext context, PartitionChoice partitions) {
        Map<TableBucket, String> names = new HashMap<>();
        Set<Long> live =
                table.layout().partitionKey().isEmpty()
                        ? Set.of()
                        : new HashSet<>(store.log().partitions().values());
        for (PartitionRanges partition : selected(context, partitions)) {
            if (partition.id() == null || live.contains(partition.id())) {
                for (BucketRange range : partition.buckets()) {
                    String name = store.log().describe(partition.name(), range.bucket());
                    names.put(context.bucket(partition, range), name);
                }
            }
        }
        try (LogTimes logs = new LogTimes(store.log(), names)) {
            Map<TableBucket, Long> starts = logs.firstAfter(millis - 1, names.keySet());
            // A read with no end in time starts at what is left of the log, as in Fluss's
            // connector.
            if (table.settings.asOf().isEmpty()) {
                return starts;
            }
            Optional<TableBucket> shortest =
                    names.keySet().stream()
                            .filter(bucket -> logs.earliest(bucket) > 0)
                            .filter(
                                    bucket ->
                                            starts.getOrDefault(bucket, -1L)
                                                    == logs.earliest(bucket))
                            .max(Comparator.comparingLong(logs::firstStamp));
            if (shortest.isPresent()) {
                long first = Math.min(logs.firstStamp(shortest.get()), System.currentTimeMillis());
                throw refuse(
                        "Cannot read the changes of %s from %s: its log has expired up to offset %d. The earliest time that can be read is %s. To keep more, raise table.log.ttl.",
                        names.get(shortest.get()),
                        Instant.ofEpochMilli(millis),
                        logs.earliest(shortest.get()),
                        Instant.ofEpochMilli(first + 1));
            }
            return starts;
        }
    }

    private static Map<TableBucket, Long> stops(
            ReadContext context, List<PartitionRanges> partitions) {
        Map<TableBucket, Long> stops = new HashMap<>();
        for (PartitionRanges partition : partitions) {
            for (BucketRange range : partition.buckets()) {
                stops.put(context.bucket(partition, range), range.stop());
            }
        }
        return stops;
    }

    private static List<PartitionRanges> selected(ReadContext context, PartitionChoice partitions) {
        return context.partitions().stream()
                .filter(
                        partition ->
                                partition.name() == null || partitions.selects(partition.name()))
                .collect(toList());
    }

    private List<BucketWork> ranges(
            ReadContext context,
            PartitionChoice partitions,
            ToLongBiFunction<TableBucket, BucketRange> start) {
        List<BucketWork> works = new ArrayList<>();
        if (context.partitions().isEmpty()) {
            return works;
        }
        TableLayout layout = context.frozen().layout();
        boolean logOnly = table.settings.isLogOnly();
        TailUse use = logOnly ? TailUse.REPLAY : useForRows(context);
        BiPredicate<Integer, Integer> buckets =
                BucketPruner.create(store.log(), layout, spec.filter);
        for (PartitionRanges partition : selected(context, partitions)) {
            int count = partition.buckets().size();
            for (BucketRange range : partition.buckets()) {
                if (!buckets.test(range.bucket(), count)) {
                    continue;
                }
                TableBucket bucket = context.bucket(partition, range);
                long from = Math.min(start.applyAsLong(bucket, range), range.stop());
                if (logOnly
                        && range.stop() < range.earliest()
                        && table.settings.startup != StartupMode.EARLIEST) {
                    throw refuse(
                            "Cannot read the changes of %s up to %s: its log has expired past that time. Raise table.log.ttl, or read the table's rows at that time.",
                            store.log().describe(partition.name(), range.bucket()), context.asOf());
                }
                if (from < range.stop() && from < range.earliest()) {
                    if (!logOnly && range.baseline() == Baseline.LAKE && !store.log().isTiered()) {
                        throw refuse(
                                "Cannot read %s: its tiering was turned off at offset %d, and its log has since expired up to %d. Read its lake as %s$lake, and what Fluss has with scan.startup.mode 'earliest'. Or drop the lake through the 'paimon' catalog, to give up its rows.",
                                store.log().describe(partition.name(), range.bucket()),
                                from,
                                range.earliest(),
                                spec.table());
                    }
                    throw refuse(
                            "Cannot read %s: it needs log offsets %d to %d, but the log starts at %d. Raise table.log.ttl, and start from a context that is newer, after tiering or a KV snapshot has caught up.",
                            store.log().describe(partition.name(), range.bucket()),
                            from,
                            range.stop(),
                            range.earliest());
                }
                long kv = range.kvSnapshotId().orElse(Tail.NO_KV_SNAPSHOT);
                Tail tail =
                        new Tail(bucket, logOnly ? Tail.NO_KV_SNAPSHOT : kv, from, range.stop());
                works.add(work(layout, partition.name(), count, tail, use));
            }
        }
        return works;
    }

    private TailUse useForRows(ReadContext context) {
        // A lake may have rows from after its seam, and replaying the log on top would repeat them.
        // Only a KV snapshot's offset is exact.
        return table.settings.replaysKv
                        && table.changes() != ChangeMode.INSERT
                        && context.frozen().lake() == null
                ? TailUse.SNAPSHOT_THEN_REPLAY
                : TailUse.forRowsOf(context.frozen().layout());
    }

    private static BucketWork work(
            TableLayout layout, @Nullable String partition, int count, Tail tail, TailUse use) {
        int bucket = tail.bucket().getBucket();
        return new BucketWork(layout.schemaId(), partition, bucket, count, List.of(), tail, use);
    }

    private void checkCovers(ReadContext after, ReadContext context, PartitionChoice partitions) {
        Optional<String> outside =
                Stream.concat(
                                after.scope().outside().stream().filter(partitions::selects),
                                selected(context, partitions).stream()
                                        .map(PartitionRanges::name)
                                        .filter(name -> name != null && !covers(after, name)))
                        .findFirst();
        if (outside.isPresent()) {
            throw refuse(
                    "Cannot read partition %s of %s after a context that covers only %s. Filter the query to those partitions.",
                    outside.get(), spec.table(), after.scope().specs());
        }
    }

    private boolean covers(ReadContext context, String partition) {
        return context.scope()
                .contains(table.layout().partitionKey(), PartitionNames.parts(partition));
    }

    List<BucketWork> ofNewPartitions(Set<Long> known, long tableId) {
        FlussTable fluss = store.log();
        Map<String, Long> live = new TreeMap<>(fluss.partitions());
        fluss.checkStillThere();
        fluss.checkId(tableId);
        TableLayout layout = fluss.layout();
        PartitionChoice choice = new PartitionChoice(layout, spec.filter, values -> true);
        BiPredicate<Integer, Integer> buckets = BucketPruner.create(fluss, layout, spec.filter);
        live.entrySet()
                .removeIf(old -> known.contains(old.getValue()) || !choice.selects(old.getKey()));
        List<BucketWork> works = new ArrayList<>();
        for (String name : live.keySet()) {
            if (!table.savedContexts().stream().allMatch(saved -> covers(saved, name))) {
                throw refuse(
                        "Cannot follow the new partition %s of %s: it is outside the scope of the context. Filter the query to that scope.",
                        name, spec.table());
            }
            for (int bucket = 0; bucket < layout.bucketCount(); bucket++) {
                if (buckets.test(bucket, layout.bucketCount())) {
                    TableBucket id = new TableBucket(tableId, live.get(name), bucket);
                    Tail empty = new Tail(id, Tail.NO_KV_SNAPSHOT, 0, 0);
                    works.add(work(layout, name, layout.bucketCount(), empty, TailUse.REPLAY));
                }
            }
        }
        return works;
    }
}
