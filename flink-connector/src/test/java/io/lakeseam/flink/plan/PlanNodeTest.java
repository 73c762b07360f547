package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Arithmetic;
import io.lakeseam.flink.compute.expression.Comparison;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.LocalTable;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Trees over a real table give the rows of a plain loop, and know how those are bucketed. */
class PlanNodeTest {
    private static final int[] KEY = {0};
    private static final int[] VALUE = {1};
    private static final Expression K = new FieldValue(0, new IntType());
    private static final Expression V = new FieldValue(1, new IntType());
    private static final RowType PAIR = Types.row("a INT, b INT");

    @TempDir private Path warehouse;

    private final Map<Integer, Integer> model = new HashMap<>();
    private ScanSpec spec;
    private List<BucketWork> works;

    @BeforeEach
    void writeTheTable() throws Exception {
        LocalTable local = new LocalTable(warehouse, Map.of("read.batch-size", "64"));
        Random random = new Random(1);
        IntStream.range(0, 500).forEach(key -> model.put(key, random.nextInt(500)));
        RowData[] rows =
                model.entrySet().stream()
                        .map(row -> GenericRowData.of(row.getKey(), row.getValue()))
                        .toArray(RowData[]::new);
        try (TableCommitImpl commit = local.table.unwrap().newCommit("user")) {
            commit.commit(1, local.write("user", 1, rows).messages());
        }
        SourceTable table = local.source().lookUp(Session.dataStream());
        spec = new ScanSpec(table, table.layout().rowType(), Filter.ALL);
        try (ScanPlanner planner = new ScanPlanner(spec, warehouse.toString(), "")) {
            works = planner.plan(values -> true);
        }
    }

    private RunContext context(PlanNode root) {
        return new RunContext(
                root,
                new TaskMemory(64 << 20),
                new String[] {warehouse.toString()},
                new ScanCounters(new UnregisteredMetricsGroup(), new SimpleCounter()),
                getClass().getClassLoader());
    }

    private PlanNode scan() {
        return new ScanNode(spec);
    }

    private PlanNode rising() {
        return new FilterNode(scan(), new Comparison(K, Comparison.LESS, V, false), 0.5);
    }

    /** Joins on the first field, and gives it with the right side's second. */
    private static PlanNode join(JoinType type, PlanNode left, PlanNode right) {
        return new JoinNode(
                type,
                new JoinNode.Input(left, KEY, new int[] {0, -1}),
                new JoinNode.Input(right, KEY, new int[] {-1, 1}),
                null,
                PAIR,
                1);
    }

    @Test
    void aTreeOfEveryNodeRunsOnOneSplitAfterAnother() throws IOException {
        Expression sum = new Arithmetic(Arithmetic.Operator.PLUS, K, V, new IntType());
        PlanNode sums = new ProjectNode(scan(), List.of(K, sum), PAIR);
        PlanNode root =
                new AggregateNode(
                        join(JoinType.INNER, join(JoinType.LEFT, rising(), scan()), sums),
                        new Aggregation(
                                List.of(V),
                                new int[] {0},
                                List.of(new Aggregation.Call(Aggregation.Kind.COUNT_ROWS, -1)),
                                Types.row("a INT, n BIGINT")));
        Map<Integer, Long> counts = new HashMap<>();
        model.forEach(
                (k, v) ->
                        counts.compute(
                                k + v, (key, n) -> k >= v ? n : (Long) (n == null ? 1 : n + 1)));

        SplitWork split = SplitWork.plan(root, List.of(works, works, works)).orElseThrow();
        assertThat(split.builds).containsExactly(JoinSide.LEFT, JoinSide.RIGHT);
        try (RunContext run = context(root)) {
            for (long memory : new long[] {TaskMemory.FLEXIBLE, 1000, SplitWork.READERS_CHOICE}) {
                assertThat(Batches.read(root.type(), run.start(split.withMemory(memory))))
                        .containsExactlyInAnyOrderElementsOf(
                                counts.entrySet().stream()
                                        .map(
                                                group ->
                                                        List.<Object>of(
                                                                group.getKey(), group.getValue()))
                                        .collect(toList()));
                run.end();
            }
            // A checkpoint gets the limit that the reader chose.
            assertThat(run.reached(0).memory).isEqualTo(32 << 20);
        }
    }

    @Test
    void aFilteredScanResumesFromEveryPositionThatItReports() throws IOException {
        PlanNode root = rising();
        try (RunContext run = context(root)) {
            List<List<Object>> rows = new ArrayList<>();
            Map<Long, Integer> rowsBefore = new HashMap<>();
            run.start(SplitWork.of(works.get(0), 0))
                    .forEach(
                            batch -> {
                                rows.addAll(Batches.read(root.type(), batch));
                                rowsBefore.put(run.reached(0).position, rows.size());
                            });
            assertThat(rows)
                    .hasSize((int) model.keySet().stream().filter(k -> k < model.get(k)).count());
            assertThat(rowsBefore).hasSizeGreaterThan(5);
            for (Map.Entry<Long, Integer> position : rowsBefore.entrySet()) {
                run.end();
                assertThat(
                                Batches.read(
                                        root.type(),
                                        run.start(SplitWork.of(works.get(0), position.getKey()))))
                        .isEqualTo(rows.subList(position.getValue(), rows.size()));
            }
        }
    }

    @Test
    void aSplitIsDroppedOnlyIfItsJoinCanGiveNoRow() {
        List<List<BucketWork>> onlyLeft = List.of(works, List.of());
        assertThat(JoinType.values())
                .filteredOn(
                        type -> SplitWork.plan(join(type, scan(), scan()), onlyLeft).isPresent())
                .containsExactly(JoinType.LEFT, JoinType.FULL, JoinType.ANTI);
    }

    @Test
    void aBucketKeyIsFollowedThroughFiltersProjectionsAndJoins() {
        PlanNode swapped = new ProjectNode(rising(), List.of(V, K), PAIR);
        PlanNode joined = join(JoinType.LEFT, scan(), scan());
        assertThat(new BucketedAlike(swapped, VALUE, joined, KEY).obstacle()).isEmpty();
        assertThat(new BucketedAlike(swapped, KEY, joined, KEY).obstacle().orElseThrow())
                .contains("do not cover the bucket keys");

        Expression doubled = new Arithmetic(Arithmetic.Operator.PLUS, K, K, new IntType());
        PlanNode computed = new ProjectNode(scan(), List.of(doubled, V), PAIR);
        assertThat(new BucketedAlike(computed, KEY, scan(), KEY).obstacle()).isPresent();
    }

    @Test
    void bucketsGroupByTheirCountsCommonFactor() {
        assertThat(
                        Stream.of(List.of(8, 12), List.of(3, 4), List.of(4, -2), List.<Integer>of())
                                .map(BucketedAlike::groups))
                .containsExactly(4, 1, 1, 1);
    }
}
