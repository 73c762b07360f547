package io.lakeseam.flink.join.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.QuerySignature;
import io.lakeseam.flink.source.enumerator.Splitter;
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
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.DynamicFilteringData;

/** Plans each scan once, from the job's cut, and groups the buckets that can hold the same keys. */
@Internal
public final class JoinSplitter implements Splitter<JoinSplit> {
    private final JoinPlan plan;
    private final List<ScanPlanner> planners = new ArrayList<>();
    private final String leaseId;

    public JoinSplitter(JoinPlan plan, String jobId, String leaseId) {
        this.plan = plan;
        this.leaseId = leaseId;
        for (JoinNode.Scan scan : plan.root.scans()) {
            // A restored job finds its leases by these names.
            int index = planners.size();
            String name =
                    index < 2
                            ? (index == 0 ? JoinSide.LEFT : JoinSide.RIGHT).label()
                            : Integer.toString(index);
            planners.add(
                    new ScanPlanner(scan.pushdown.scanOf(scan.table), jobId, leaseId + "-" + name));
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
                works.addAll(split.works.get(scan));
            }
            leased |= planners.get(scan).lease(works);
        }
        return new EnumeratorState<>(splits, -1, Set.of(), leased ? leaseId : "");
    }

    public List<JoinSplit> splits() {
        // Any table may have changed since the query was planned.
        List<TableLayout> layouts =
                planners.stream().map(planner -> planner.frozen().layout()).collect(toList());
        plan.check(layouts);
        List<List<BucketWork>> works =
                planners.stream().map(planner -> planner.plan(values -> true)).collect(toList());
        boolean pairs =
                IntStream.range(0, works.size())
                        .allMatch(scan -> namesAreClear(layouts.get(scan), works.get(scan)));
        Map<String, List<List<BucketWork>>> partitions =
                divide(
                        works,
                        (scan, work) ->
                                pairs
                                        ? joinedValues(
                                                layouts.get(scan), plan.partitionKey(scan), work)
                                        : "");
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
        int groups =
                plan.groups(
                        layouts,
                        works.stream()
                                .map(
                                        ofScan ->
                                                ofScan.stream()
                                                        .map(BucketWork::bucketCount)
                                                        .collect(toSet()))
                                .collect(toList()));
        works.forEach(ofScan -> ofScan.removeIf(BucketWork::isEmpty));
        divide(works, (scan, work) -> work.bucket() % groups)
                .forEach(
                        (group, ofGroup) -> {
                            if (plan.root.mayHaveRows(ofGroup)) {
                                List<JoinSide> builds = plan.root.builds(ofGroup);
                                String id =
                                        (partition.isEmpty() ? "" : partition + "/")
                                                + "group-"
                                                + group;
                                splits.add(
                                        new JoinSplit(id, ofGroup, builds, plan.memory(builds), 0));
                            }
                        });
    }

    /** Divides the works of all scans by a key, and keeps their order. */
    private static <K extends Comparable<K>> Map<K, List<List<BucketWork>>> divide(
            List<List<BucketWork>> works, BiFunction<Integer, BucketWork, K> key) {
        Map<K, List<List<BucketWork>>> shares = new TreeMap<>();
        for (int scan = 0; scan < works.size(); scan++) {
            for (BucketWork work : works.get(scan)) {
                shares.computeIfAbsent(
                                key.apply(scan, work),
                                absent ->
                                        Stream.<List<BucketWork>>generate(ArrayList::new)
                                                .limit(works.size())
                                                .collect(toList()))
                        .get(scan)
                        .add(work);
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
                .map(
                        column ->
                                PartitionNames.parts(requireNonNull(work.partition()))
                                        .get(layout.partitionKey().indexOf(column)))
                .collect(joining("$"));
    }

    @Override
    public QuerySignature signature() {
        return QuerySignature.of(plan.signature(), List.of());
    }

    @Override
    public Object table() {
        return plan;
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
