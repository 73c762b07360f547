package io.lakeseam.flink.tiering;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.fluss.log.LogOffsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.fluss.metadata.TableBucket;

/** What one round is to tier, cut into tasks for the readers. */
final class RoundPlan {
    /** Small buckets share a task, and so its fetches and its look at the lake's manifests. */
    private static final long RECORDS_PER_TASK = 100_000;

    private static final int BUCKETS_PER_TASK = 32;

    final List<BucketBacklog> buckets;

    /** The tasks without which the round must not be committed. They run first. */
    final List<List<BucketBacklog>> required;

    /** The tasks that a round leaves out if it runs out of time, in a random order. */
    final List<List<BucketBacklog>> optional;

    /**
     * @param isRequired tells the buckets that must be in the round
     * @param keepsBuckets whether the lake has the table's buckets
     */
    RoundPlan(
            List<BucketBacklog> buckets,
            Predicate<BucketBacklog> isRequired,
            boolean keepsBuckets) {
        this.buckets = buckets;
        Map<Boolean, List<BucketBacklog>> kinds =
                buckets.stream().collect(Collectors.partitioningBy(isRequired));
        this.required = tasks(requireNonNull(kinds.get(true)), keepsBuckets);
        this.optional = tasks(requireNonNull(kinds.get(false)), keepsBuckets);
        // If rounds are always cut short, no bucket must always be last.
        Collections.shuffle(optional);
    }

    /** Plans from the seams up to where the logs end now. */
    static RoundPlan of(FlussTable fluss, Map<TableBucket, Long> seams) {
        Map<Long, String> names = new HashMap<>();
        fluss.partitionIds().forEach((name, id) -> names.put(id, id == null ? null : name));
        Map<TableBucket, Long> stops =
                new HashMap<>(LogOffsets.latest(fluss, fluss.buckets(names.keySet())));
        stops.entrySet().removeIf(stop -> stop.getValue() <= seams.getOrDefault(stop.getKey(), 0L));
        Set<TableBucket> untiered = new HashSet<>(stops.keySet());
        untiered.removeIf(seams::containsKey);
        Map<TableBucket, Long> earliest = LogOffsets.earliest(fluss, untiered);
        boolean keyed = fluss.info().hasPrimaryKey();
        List<BucketBacklog> buckets = new ArrayList<>();
        stops.forEach(
                (bucket, stop) -> {
                    boolean isFirst = untiered.contains(bucket);
                    Long start = (isFirst ? earliest : seams).get(bucket);
                    if (start != null && (start < stop || keyed)) {
                        String partition = names.get(bucket.getPartitionId());
                        buckets.add(new BucketBacklog(bucket, partition, start, stop, isFirst));
                    }
                });
        // Once there is a lake snapshot, Fluss's union read takes a bucket without a seam from its
        // log alone, which lacks rows if it has lost its start.
        return new RoundPlan(
                buckets,
                backlog -> keyed && backlog.isFirst && backlog.start > 0,
                fluss.info().hasBucketKey());
    }

    private static List<List<BucketBacklog>> tasks(
            List<BucketBacklog> buckets, boolean keepsBuckets) {
        Comparator<BucketBacklog> byPartition =
                Comparator.comparing(backlog -> requireNonNullElse(backlog.partition, ""));
        Comparator<BucketBacklog> byNumber =
                Comparator.comparing(backlog -> backlog.bucket.getBucket());
        // Without buckets in the lake, a task writes one file for each partition. It must have only
        // one log's rows, since reads of changes find those by the file's statistics.
        buckets.sort(
                keepsBuckets
                        ? byPartition.thenComparing(byNumber)
                        : byNumber.thenComparing(byPartition));
        List<List<BucketBacklog>> tasks = new ArrayList<>();
        List<BucketBacklog> task = new ArrayList<>();
        long records = 0;
        for (BucketBacklog backlog : buckets) {
            long size = backlog.stop - (backlog.isFirst ? 0 : backlog.start);
            if (task.isEmpty()
                    || task.size() == BUCKETS_PER_TASK
                    || records + size > RECORDS_PER_TASK
                    || (!keepsBuckets && byNumber.compare(task.get(0), backlog) != 0)) {
                task = new ArrayList<>();
                tasks.add(task);
                records = 0;
            }
            task.add(backlog);
            records += size;
        }
        return tasks;
    }

    /** How many offsets are left once some buckets have moved. */
    long offsetsLeft(Map<TableBucket, SeamRegister.Position> moved) {
        return buckets.stream().mapToLong(backlog -> offsetsLeft(backlog, moved)).sum();
    }

    private static long offsetsLeft(
            BucketBacklog backlog, Map<TableBucket, SeamRegister.Position> moved) {
        SeamRegister.Position position = moved.get(backlog.bucket);
        return Math.max(0, backlog.stop - (position == null ? backlog.start : position.seam));
    }

    /**
     * The stamp up to which the lake has all records once some buckets have moved, or -1 if that is
     * not known. It is {@code Long.MAX_VALUE} if nothing is left.
     */
    long completeUpTo(Map<TableBucket, SeamRegister.Position> moved) {
        return buckets.stream()
                .filter(backlog -> offsetsLeft(backlog, moved) > 0)
                .map(backlog -> Optional.ofNullable(moved.get(backlog.bucket)))
                .mapToLong(position -> position.map(known -> known.stamp).orElse(-1L))
                .min()
                .orElse(Long.MAX_VALUE);
    }
}
