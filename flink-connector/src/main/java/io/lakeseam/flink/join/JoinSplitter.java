package io.lakeseam.flink.join;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.plan.BucketedAlike;
import io.lakeseam.flink.plan.Distribution;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.SplitWork;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.QuerySignature;
import io.lakeseam.flink.source.enumerator.Splitter;
import io.lakeseam.flink.source.split.JoinSplit;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.connector.source.DynamicFilteringData;
import org.slf4j.LoggerFactory;

/** Plans each scan once, from the job's cut, and groups the buckets that can hold the same keys. */
final class JoinSplitter implements Splitter<JoinSplit> {
    private final PlanNode root;
    private final @Nullable DeclaredJoin declared;
    private final List<ScanPlanner> planners = new ArrayList<>();
    private final String leaseId;

    JoinSplitter(PlanNode root, @Nullable DeclaredJoin declared, String jobId, String leaseId) {
        this.root = root;
        this.declared = declared;
        this.leaseId = leaseId;
        for (ScanSpec scan : root.scans()) {
            // A restored job finds its leases by these names.
            int index = planners.size();
            String name =
                    index < 2
                            ? (index == 0 ? JoinSide.LEFT : JoinSide.RIGHT).label()
                            : Integer.toString(index);
            planners.add(new ScanPlanner(scan, jobId, leaseId + "-" + name));
        }
    }

    @Override
    public EnumeratorState<JoinSplit> split(
            int readers, @Nullable DynamicFilteringData dynamicFilter) {
        List<JoinSplit> splits = splits();
        boolean leased = false;
        for (int scan = 0; scan < planners.size(); scan++) {
            List<BucketWork> works = new ArrayList<>();
            for (JoinSplit split : splits) {
                works.addAll(split.input().works.get(scan));
            }
            leased |= planners.get(scan).lease(works);
        }
        return new EnumeratorState<>(splits, -1, Set.of(), leased ? leaseId : "");
    }

    List<JoinSplit> splits() {
        // Any table may have changed since the query was planned.
        List<TableLayout> layouts =
                planners.stream().map(planner -> planner.frozen().layout()).collect(toList());
        Distribution distribution = root.distribution();
        List<List<BucketWork>> works =
                planners.stream().map(planner -> planner.plan(values -> true)).collect(toList());
        boolean pairs =
                IntStream.range(0, works.size())
                        .allMatch(scan -> namesAreClear(layouts.get(scan), works.get(scan)));
        BiFunction<Integer, BucketWork, String> joinedPartition =
                (scan, work) ->
                        joinedValues(layouts.get(scan), distribution.partitionKey(scan), work);
        Map<String, List<List<BucketWork>>> partitions =
                divide(works, pairs ? joinedPartition : (scan, work) -> "");
        List<JoinSplit> splits = new ArrayList<>();
        partitions.forEach(
                (partition, ofPartition) -> groupBuckets(layouts, partition, ofPartition, splits));
        return splits;
    }

    private void groupBuckets(
            List<TableLayout> layouts,
            String partition,
            List<List<BucketWork>> works,
            List<JoinSplit> splits) {
        int groups = groups(layouts, works);
        works.forEach(ofScan -> ofScan.removeIf(BucketWork::isEmpty));
        String prefix = (partition.isEmpty() ? "" : partition + "/") + "group-";
        for (Map.Entry<Integer, List<List<BucketWork>>> group :
                divide(works, (scan, work) -> work.bucket() % groups).entrySet()) {
            SplitWork.plan(root, group.getValue())
                    .map(input -> input.withMemory(memory(input.builds)))
                    .ifPresent(input -> splits.add(new JoinSplit(prefix + group.getKey(), input)));
        }
    }

    /**
     * Goes by the bucket counts that the files were written with. If keys may have been hashed in
     * another way, all buckets form one group, in which every match is found.
     */
    private int groups(List<TableLayout> layouts, List<List<BucketWork>> works) {
        List<Set<Integer>> counts = new ArrayList<>();
        works.forEach(
                ofScan ->
                        counts.add(ofScan.stream().map(BucketWork::bucketCount).collect(toSet())));
        Set<Integer> all = counts.stream().flatMap(Set::stream).collect(toSet());
        List<SourceTable> planned = root.tables();
        if (all.contains(LakeBucket.UNHASHED)
                || !IntStream.range(0, layouts.size())
                        .allMatch(i -> layouts.get(i).hashesAs(planned.get(i).layout()))) {
            LoggerFactory.getLogger(JoinSplitter.class)
                    .warn(
                            "Joining {} in one split for each partition, because a bucket key has changed.",
                            table());
            return 1;
        }
        if (declared != null) {
            declared.tables.checkCounts(counts.get(0), counts.get(1));
        }
        return BucketedAlike.groups(all);
    }

    /** The limit of each hash table. Only a declared join can run in a job that resumes splits. */
    private long memory(List<JoinSide> builds) {
        if (declared != null) {
            return requireNonNullElse(
                    declared.tables.memory(builds.get(0)),
                    declared.tables.settings().mayResume
                            ? SplitWork.READERS_CHOICE
                            : TaskMemory.FLEXIBLE);
        }
        return root.tables().stream()
                .map(table -> table.settings.memory)
                .filter(Objects::nonNull)
                .min(Long::compare)
                .map(least -> least / builds.size())
                .orElse(TaskMemory.FLEXIBLE);
    }

    /** Divides the works of all scans by a key, and keeps their order. */
    private static <K extends Comparable<K>> Map<K, List<List<BucketWork>>> divide(
            List<List<BucketWork>> works, BiFunction<Integer, BucketWork, K> key) {
        Map<K, List<List<BucketWork>>> shares = new TreeMap<>();
        for (int scan = 0; scan < works.size(); scan++) {
            for (BucketWork work : works.get(scan)) {
                List<List<BucketWork>> share =
                        shares.computeIfAbsent(key.apply(scan, work), absent -> new ArrayList<>());
                while (share.size() < works.size()) {
                    share.add(new ArrayList<>());
                }
                share.get(scan).add(work);
            }
        }
        return shares;
    }

    /** Whether every partition's name can be split into its values. A Paimon value may hold a $. */
    private static boolean namesAreClear(TableLayout layout, List<BucketWork> works) {
        return works.stream()
                .map(BucketWork::partition)
                .filter(Objects::nonNull)
                .allMatch(
                        name -> PartitionNames.parts(name).size() == layout.partitionKey().size());
    }

    /** A work's values of some of its partition columns. */
    private static String joinedValues(TableLayout layout, List<String> columns, BucketWork work) {
        return columns.stream()
                .map(layout.partitionKey()::indexOf)
                .map(index -> PartitionNames.parts(requireNonNull(work.partition())).get(index))
                .collect(joining("$"));
    }

    @Override
    public QuerySignature signature() {
        return QuerySignature.of(
                declared == null ? List.of(root) : declared.signature(), List.of());
    }

    @Override
    public Object table() {
        return declared == null ? root : declared.tables;
    }

    @Override
    public int fallbacks() {
        return planners.stream().mapToInt(ScanPlanner::fallbacks).sum();
    }

    @Override
    public void release() {
        planners.forEach(ScanPlanner::release);
    }

    @Override
    public void close() {
        planners.forEach(ScanPlanner::close);
    }
}
