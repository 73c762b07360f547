package io.lakeseam.flink.join.hash;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A hash join gives the rows of two nested loops, with any budget. */
class HashJoinTest {
    private static final RowType SIDE = Types.row("k INT, s STRING, v BIGINT");
    private static final RowType BOTH =
            Types.row("k INT, s STRING, v BIGINT, k2 INT, s2 STRING, v2 BIGINT");

    /** Either side fits into it, and neither into half of it. */
    private static final long WHOLE = 60_000;

    @TempDir private Path directory;

    private final Random random = new Random(1);
    private final TaskMemory memory = new TaskMemory(WHOLE);
    private final LongAdder spilled = new LongAdder();

    /** A tenth of the rows have one key, some have none, and half of the keys have no match. */
    private static List<List<Object>> rows(long seed, int count, int firstKey) {
        Random random = new Random(seed);
        return LongStream.range(0, count)
                .mapToObj(
                        v -> {
                            int key = random.nextInt(10) == 0 ? -1 : firstKey + random.nextInt(200);
                            return Arrays.<Object>asList(
                                    random.nextInt(20) == 0 ? null : key,
                                    random.nextInt(20) == 0 ? null : "a key that is long " + key,
                                    v);
                        })
                .collect(toList());
    }

    private static final List<List<Object>> LEFT = rows(1, 400, 0);
    private static final List<List<Object>> RIGHT = rows(2, 300, 100);

    private static List<List<Object>> nestedLoops(
            JoinType type, BiPredicate<List<Object>, List<Object>> matches) {
        List<Object> nulls = Collections.nCopies(SIDE.getFieldCount(), null);
        List<List<Object>> rows = new ArrayList<>();
        for (List<Object> left : LEFT) {
            List<List<Object>> found =
                    RIGHT.stream().filter(right -> matches.test(left, right)).collect(toList());
            if (type == JoinType.SEMI || type == JoinType.ANTI) {
                rows.addAll(found.isEmpty() == (type == JoinType.ANTI) ? List.of(left) : List.of());
            } else if (!found.isEmpty()) {
                found.forEach(right -> rows.add(concat(left, right)));
            } else if (type == JoinType.LEFT || type == JoinType.FULL) {
                rows.add(concat(left, nulls));
            }
        }
        for (List<Object> right : RIGHT) {
            if ((type == JoinType.RIGHT || type == JoinType.FULL)
                    && LEFT.stream().noneMatch(left -> matches.test(left, right))) {
                rows.add(concat(nulls, right));
            }
        }
        return rows;
    }

    private static List<Object> concat(List<Object> left, List<Object> right) {
        return Stream.concat(left.stream(), right.stream()).collect(toList());
    }

    private static BiPredicate<List<Object>, List<Object>> equalIn(int[] keys) {
        return (left, right) ->
                IntStream.of(keys)
                        .allMatch(
                                key ->
                                        left.get(key) != null
                                                && left.get(key).equals(right.get(key)));
    }

    private SpillSpace space() {
        return new SpillSpace(
                "t", new String[] {directory.toString()}, Long.MAX_VALUE, spilled::add);
    }

    private JoinInput input(List<List<Object>> rows, int[] keys, int first, RowType result) {
        int[] positions = new int[result.getFieldCount()];
        Arrays.setAll(
                positions, i -> i >= first && i < first + SIDE.getFieldCount() ? i - first : -1);
        return new JoinInput(SIDE, keys, positions, Batches.of(SIDE, rows, random));
    }

    private List<List<Object>> join(MatchRules rules, int[] keys, long limit) throws IOException {
        return join(rules, keys, memory.newBudget(limit), () -> {});
    }

    private List<List<Object>> join(
            MatchRules rules, int[] keys, TaskMemory.Budget budget, Runnable afterEachBatch)
            throws IOException {
        RowType result = JoinSide.RIGHT.isInResult(rules.type) ? BOTH : SIDE;
        JoinInput left = input(LEFT, keys, 0, result);
        JoinInput right = input(RIGHT, keys, SIDE.getFieldCount(), result);
        List<List<Object>> rows = new ArrayList<>();
        try (SpillSpace space = space();
                HashJoin join = new HashJoin(rules, left, right, budget, space)) {
            join.forEach(
                    batch -> {
                        rows.addAll(Batches.read(result, batch));
                        afterEachBatch.run();
                    });
        }
        return rows;
    }

    @ParameterizedTest
    @EnumSource(JoinType.class)
    void givesTheRowsOfNestedLoops(JoinType type) throws IOException {
        for (int[] keys : new int[][] {{0}, {1}, {0, 1}}) {
            for (JoinSide build : JoinSide.values()) {
                for (long budget : new long[] {1, 2000, Long.MAX_VALUE}) {
                    assertThat(
                                    Batches.counted(
                                            join(new MatchRules(type, build, null), keys, budget)))
                            .as(
                                    "keys %s, building %s in %d bytes",
                                    Arrays.toString(keys), build, budget)
                            .isEqualTo(Batches.counted(nestedLoops(type, equalIn(keys))));
                }
            }
        }
        assertThat(directory).isEmptyDirectory();
    }

    @ParameterizedTest
    @EnumSource(JoinType.class)
    void aFurtherConditionDecidesWhatMatches(JoinType type) throws IOException {
        int[] keys = {0};
        for (JoinSide build : JoinSide.values()) {
            MatchRules rules =
                    new MatchRules(
                            type, build, (left, right) -> left.getLong(2) < right.getLong(2));
            for (long budget : new long[] {2000, Long.MAX_VALUE}) {
                assertThat(Batches.counted(join(rules, keys, budget)))
                        .isEqualTo(
                                Batches.counted(
                                        nestedLoops(
                                                type,
                                                equalIn(keys)
                                                        .and(
                                                                (left, right) ->
                                                                        (Long) left.get(2)
                                                                                < (Long)
                                                                                        right.get(
                                                                                                2)))));
            }
        }
    }

    /** The build rows that have met a probe row before must not come out as unmatched. */
    @ParameterizedTest
    @EnumSource(JoinType.class)
    void givesItsMemoryBackWhileItProbes(JoinType type) throws IOException {
        int[] keys = {0};
        for (JoinSide build : JoinSide.values()) {

            TaskMemory.Budget budget = memory.newBudget(TaskMemory.FLEXIBLE);
            TaskMemory.Budget other = memory.newBudget(WHOLE);
            spilled.reset();
            List<List<Object>> rows =
                    join(
                            new MatchRules(type, build, null),
                            keys,
                            budget,
                            () -> other.allows(WHOLE));
            other.release();
            assertThat(Batches.counted(rows))
                    .isEqualTo(Batches.counted(nestedLoops(type, equalIn(keys))));
            assertThat(spilled.sum()).isPositive();
        }
    }

    /**
     * A declared join resumes from a savepoint by skipping rows, so their order must stay that of
     * the releases. The numbers are hashes of the rows as release 0.2.0 gives them.
     */
    @ParameterizedTest
    @CsvSource({
        "0, 2000, -1469083741",
        "0, 1000000, -1873784607",
        "1, 2000, -1022095271",
        "1, 1000000, 1339072169"
    })
    void keepsTheReleasedOrder(int key, long budget, int hash) throws IOException {
        List<List<List<Object>>> results = new ArrayList<>();
        for (JoinType type : JoinType.values()) {
            for (JoinSide build : JoinSide.values()) {
                results.add(join(new MatchRules(type, build, null), new int[] {key}, budget));
            }
        }
        assertThat(results.hashCode()).isEqualTo(hash);
    }
}
