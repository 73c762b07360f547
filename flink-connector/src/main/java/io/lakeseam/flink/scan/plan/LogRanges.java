package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.context.Baseline;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.fluss.BucketPruner;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;

/** Finds the range of each selected bucket's log that a scan of the table's rows reads. */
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
        List<BucketWork> works = new ArrayList<>();
        TailUse use = useForRows(context);
        forEachBucket(
                context,
                partitions,
                (partition, range) -> {
                    checkInLog(partition, range);
                    long kv = range.kvSnapshotId().orElse(Tail.NO_KV_SNAPSHOT);
                    Tail tail =
                            new Tail(
                                    context.bucket(partition, range),
                                    kv,
                                    range.start(),
                                    range.stop());
                    works.add(
                            work(
                                    context.frozen().layout(),
                                    partition.name(),
                                    partition.buckets().size(),
                                    tail,
                                    use));
                });
        return works;
    }

    private void checkInLog(PartitionRanges partition, BucketRange range) {
        if (range.start() == range.stop() || range.start() >= range.earliest()) {
            return;
        }
        String name = store.log().describe(partition.name(), range.bucket());
        if (range.baseline() == Baseline.LAKE && !store.log().isTiered()) {
            throw refuse(
                    "Cannot read %s: its tiering was turned off at offset %d, and its log has since expired up to %d. Read its lake as %s$lake, and what Fluss has with scan.startup.mode 'earliest'. Or drop the lake through the 'paimon' catalog, to give up its rows.",
                    name, range.start(), range.earliest(), spec.table());
        }
        throw refuse(
                "Cannot read %s: it needs log offsets %d to %d, but the log starts at %d. Raise table.log.ttl, and start from a context that is newer, after tiering or a KV snapshot has caught up.",
                name, range.start(), range.stop(), range.earliest());
    }

    private static List<PartitionRanges> selected(ReadContext context, PartitionChoice partitions) {
        return context.partitions().stream()
                .filter(
                        partition ->
                                partition.name() == null || partitions.selects(partition.name()))
                .collect(toList());
    }

    /** Goes through the buckets of a context that the scan's filter can match. */
    void forEachBucket(
            ReadContext context,
            PartitionChoice partitions,
            BiConsumer<PartitionRanges, BucketRange> action) {
        if (context.partitions().isEmpty()) {
            return;
        }
        BiPredicate<Integer, Integer> buckets =
                BucketPruner.create(store.log(), context.frozen().layout(), spec.filter);
        for (PartitionRanges partition : selected(context, partitions)) {
            partition.buckets().stream()
                    .filter(range -> buckets.test(range.bucket(), partition.buckets().size()))
                    .forEach(range -> action.accept(partition, range));
        }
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

    static BucketWork work(
            TableLayout layout, @Nullable String partition, int count, Tail tail, TailUse use) {
        int bucket = tail.bucket().getBucket();
        return new BucketWork(layout.schemaId(), partition, bucket, count, List.of(), tail, use);
    }

    /** Refuses a read after a context that leaves a selected partition out. */
    void checkCovers(ReadContext after, ReadContext context, PartitionChoice partitions) {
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

    boolean covers(ReadContext context, String partition) {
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
