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
import io.lakeseam.flink.plan.SmallSideWork;
import io.lakeseam.flink.plan.SplitWork;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.ScanSplitter;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Cuts the work of one tree's scans into splits, as finely as the tree's {@link Distribution}
 * allows.
 */
final class TreeSplitter {
    private final PlanNode root;
    private final @Nullable DeclaredJoin declared;
    final List<ScanPlanner> planners = new ArrayList<>();
    final List<TreeSplitter> smallSides = new ArrayList<>();

    /** The work of each split of the last plan, by the split's id. */
    final Map<String, SplitWork> splits = new LinkedHashMap<>();

    TreeSplitter(
            PlanNode root,
            @Nullable DeclaredJoin declared,
            Function<ScanSpec, ScanPlanner> newPlanner) {
        this.root = root;
        this.declared = declared;
        root.scans().forEach(scan -> planners.add(newPlanner.apply(scan)));
        root.smallSides().forEach(side -> smallSides.add(new TreeSplitter(side, null, newPlanner)));
    }

    /** This one, and those of all small sides below it. */
    Stream<TreeSplitter> all() {
        return Stream.concat(Stream.of(this), smallSides.stream().flatMap(TreeSplitter::all));
    }

    /** Fills the {@link #splits}, given each scan's work. */
    void cut(Function<ScanPlanner, List<BucketWork>> planned, int readers) {
        splits.clear();
        List<List<BucketWork>> works = planners.stream().map(planned).collect(toList());
        Distribution distribution = root.distribution();
        if (distribution.grain == Distribution.Grain.BUCKETS) {
            pairPartitions(distribution, works);
            return;
        }
        works.forEach(ofScan -> ofScan.removeIf(BucketWork::isEmpty));
        if (distribution.grain == Distribution.Grain.ONE_SPLIT) {
            add("all", works);
            return;
        }
        long target = ScanSplitter.shareBytes(root.tables().get(0), works.get(0), readers);
        for (BucketWork work : works.get(0)) {
            work.share(target)
                    .forEach(
                            share ->
                                    add(
                                            work.name() + "#" + splits.size(),
                                            List.of(List.of(share))));
        }
    }

    /** Cuts the small sides' work, and gives each side a new id. */
    List<SmallSideWork> cutSmallSides(
            Function<ScanPlanner, List<BucketWork>> planned, int readers) {
        List<SmallSideWork> sides = new ArrayList<>();
        for (TreeSplitter side : smallSides) {
            side.cut(planned, readers);
            sides.add(
                    new SmallSideWork(
                            UUID.randomUUID().toString(),
                            List.copyOf(side.splits.values()),
                            side.cutSmallSides(planned, readers)));
        }
        return sides;
    }

    private void add(String id, List<List<BucketWork>> works) {
        SplitWork.plan(root, works)
                .ifPresent(input -> splits.put(id, input.withMemory(memory(input.builds))));
    }

    private void pairPartitions(Distribution distribution, List<List<BucketWork>> works) {
        // Any table may have changed since the query was planned.
        List<TableLayout> layouts =
                planners.stream().map(planner -> planner.frozen().layout()).collect(toList());
        boolean pairs =
                IntStream.range(0, works.size())
                        .allMatch(scan -> namesAreClear(layouts.get(scan), works.get(scan)));
        BiFunction<Integer, BucketWork, String> joinedPartition =
                (scan, work) ->
                        joinedValues(layouts.get(scan), distribution.partitionKey(scan), work);
        divide(works, pairs ? joinedPartition : (scan, work) -> "")
                .forEach((partition, ofPartition) -> groupBuckets(layouts, partition, ofPartition));
    }

    private void groupBuckets(
            List<TableLayout> layouts, String partition, List<List<BucketWork>> works) {
        int groups = groups(layouts, works);
        works.forEach(ofScan -> ofScan.removeIf(BucketWork::isEmpty));
        String prefix = (partition.isEmpty() ? "" : partition + "/") + "group-";
        divide(works, (scan, work) -> work.bucket() % groups)
                .forEach((group, ofGroup) -> add(prefix + group, ofGroup));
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
            LoggerFactory.getLogger(TreeSplitter.class)
                    .warn(
                            "Joining {} in one split for each partition, because a bucket key has changed.",
                            root);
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
        return root.memory()
                .map(least -> least / Math.max(1, builds.size()))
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
}
