package io.lakeseam.flink.join;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.common.Filter;
import io.lakeseam.flink.common.PartitionNames;
import io.lakeseam.flink.scan.BucketWork;
import io.lakeseam.flink.source.EnumeratorState;
import io.lakeseam.flink.source.QuerySignature;
import io.lakeseam.flink.source.SplitPlanner;
import io.lakeseam.flink.source.TablePlanner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.table.connector.source.DynamicFilteringData;

/** Plans each side once, from the job's cut, and pairs their buckets. */
final class JoinPlanner implements SplitPlanner<JoinSplit> {
    private final JoinedTables tables;
    private final TablePlanner left;
    private final TablePlanner right;
    private final String leaseId;
    private final QuerySignature signature;

    JoinPlanner(
            JoinedTables tables, JoinColumns columns, Filter filter, String jobId, String leaseId) {
        this.tables = tables;
        this.left =
                new TablePlanner(
                        tables.table(Side.LEFT),
                        columns.scan(Side.LEFT, filter),
                        jobId,
                        leaseId + "-left");
        this.right =
                new TablePlanner(
                        tables.table(Side.RIGHT),
                        columns.scan(Side.RIGHT, filter),
                        jobId,
                        leaseId + "-right");
        this.leaseId = leaseId;
        // A split resumes by counting rows, whose order depends on all of these.
        this.signature =
                QuerySignature.of(
                        List.of(
                                tables,
                                tables.keys(Side.LEFT),
                                tables.keys(Side.RIGHT),
                                columns.read(Side.LEFT),
                                columns.read(Side.RIGHT),
                                filter.canonical()),
                        List.of());
    }

    @Override
    public EnumeratorState<JoinSplit> plan(
            int readers, @Nullable DynamicFilteringData dynamicFilter) {
        List<JoinSplit> splits = splits();
        boolean leased = false;
        for (Side side : Side.values()) {
            leased |=
                    side.of(left, right)
                            .lease(
                                    splits.stream()
                                            .flatMap(split -> split.works(side).stream())
                                            .collect(toList()));
        }
        return new EnumeratorState<>(splits, -1, Set.of(), leased ? leaseId : "");
    }

    List<JoinSplit> splits() {
        // Either table may have changed since the query was planned.
        tables.check(left.layout(), right.layout());
        List<BucketWork> leftWorks = left.plan(values -> true);
        List<BucketWork> rightWorks = right.plan(values -> true);
        boolean pairs =
                namesAreClear(Side.LEFT, leftWorks) && namesAreClear(Side.RIGHT, rightWorks);
        Map<String, List<BucketWork>> lefts =
                leftWorks.stream()
                        .collect(groupingBy(work -> pairs ? joinedValues(Side.LEFT, work) : ""));
        Map<String, List<BucketWork>> rights =
                rightWorks.stream()
                        .collect(groupingBy(work -> pairs ? joinedValues(Side.RIGHT, work) : ""));
        Set<String> partitions = new TreeSet<>(lefts.keySet());
        partitions.addAll(rights.keySet());
        List<JoinSplit> splits = new ArrayList<>();
        for (String partition : partitions) {
            pairBuckets(
                    partition,
                    lefts.getOrDefault(partition, List.of()),
                    rights.getOrDefault(partition, List.of()),
                    splits);
        }
        return splits;
    }

    private void pairBuckets(
            String partition,
            List<BucketWork> lefts,
            List<BucketWork> rights,
            List<JoinSplit> splits) {
        int groups =
                tables.groups(
                        lefts.stream().map(BucketWork::bucketCount).collect(toSet()),
                        rights.stream().map(BucketWork::bucketCount).collect(toSet()));
        Map<Integer, List<BucketWork>> leftGroups =
                lefts.stream()
                        .filter(work -> !work.isEmpty())
                        .collect(groupingBy(work -> work.bucket() % groups));
        Map<Integer, List<BucketWork>> rightGroups =
                rights.stream()
                        .filter(work -> !work.isEmpty())
                        .collect(groupingBy(work -> work.bucket() % groups));
        for (int group = 0; group < groups; group++) {
            List<BucketWork> a = leftGroups.getOrDefault(group, List.of());
            List<BucketWork> b = rightGroups.getOrDefault(group, List.of());
            if ((!a.isEmpty() && (!b.isEmpty() || tables.type().givesUnmatched(Side.LEFT)))
                    || (!b.isEmpty() && tables.type().givesUnmatched(Side.RIGHT))) {
                Side build = rows(a) < rows(b) ? Side.LEFT : Side.RIGHT;
                splits.add(
                        new JoinSplit(
                                (partition.isEmpty() ? "" : partition + "/") + "group-" + group,
                                a,
                                b,
                                build,
                                tables.memory(build),
                                0));
            }
        }
    }

    private static long rows(List<BucketWork> works) {
        return works.stream().mapToLong(BucketWork::rows).sum();
    }

    /** A Paimon partition's value may itself hold the character that parts the values in a name. */
    private boolean namesAreClear(Side side, List<BucketWork> works) {
        return works.stream()
                .allMatch(
                        work ->
                                work.partition() == null
                                        || PartitionNames.parts(work.partition()).size()
                                                == partitionKey(side).size());
    }

    /** A work's values of the join keys that are partition columns on both sides. */
    private String joinedValues(Side side, BucketWork work) {
        return IntStream.range(0, tables.keys(side).size())
                .filter(
                        key ->
                                Stream.of(Side.values())
                                        .allMatch(
                                                either ->
                                                        partitionKey(either)
                                                                .contains(
                                                                        tables.keys(either)
                                                                                .get(key))))
                .mapToObj(
                        key ->
                                PartitionNames.parts(requireNonNull(work.partition()))
                                        .get(
                                                partitionKey(side)
                                                        .indexOf(tables.keys(side).get(key))))
                .collect(joining("$"));
    }

    private List<String> partitionKey(Side side) {
        return tables.table(side).layout().partitionKey();
    }

    @Override
    public QuerySignature signature() {
        return signature;
    }

    @Override
    public Object table() {
        return tables;
    }

    @Override
    public int fallbacks() {
        return left.fallbacks() + right.fallbacks();
    }

    @Override
    public void release() {
        left.release();
        right.release();
    }

    @Override
    public void close() {
        left.close();
        right.close();
    }
}
