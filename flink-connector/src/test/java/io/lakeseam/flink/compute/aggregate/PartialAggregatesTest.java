package io.lakeseam.flink.compute.aggregate;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.compute.aggregate.Aggregation.Call;
import io.lakeseam.flink.compute.aggregate.Aggregation.Kind;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The groups and their results are those of a plain loop over the same rows. */
class PartialAggregatesTest {
    private static final RowType INPUT =
            Types.row("g INT, h STRING, l BIGINT, d DECIMAL(18, 2), f DOUBLE, s STRING");
    private static final RowType RESULTS =
            Types.row(
                    "c BIGINT, cl BIGINT, sl BIGINT, sl0 BIGINT, sd DECIMAL(38, 2), sf DOUBLE, least BIGINT, last STRING");
    private static final List<Call> CALLS =
            List.of(
                    new Call(Kind.COUNT_ROWS, -1),
                    new Call(Kind.COUNT, 2),
                    new Call(Kind.SUM, 2),
                    new Call(Kind.SUM0, 2),
                    new Call(Kind.SUM, 3),
                    new Call(Kind.SUM, 4),
                    new Call(Kind.MIN, 2),
                    new Call(Kind.MAX, 5));

    private final Random random = new Random(1);

    private static Aggregation aggregation(int... grouping) {
        List<RowType.RowField> fields =
                IntStream.of(grouping).mapToObj(INPUT.getFields()::get).collect(toList());
        fields.addAll(RESULTS.getFields());
        List<Expression> inputs =
                IntStream.range(0, INPUT.getFieldCount())
                        .mapToObj(i -> new FieldValue(i, INPUT.getTypeAt(i)))
                        .collect(toList());
        return new Aggregation(inputs, grouping, CALLS, new RowType(fields));
    }

    private Object orNull(Object value) {
        return random.nextInt(4) == 0 ? null : value;
    }

    /** The sums of longs wrap, and those of decimals outgrow a long. A null key lies beside 0. */
    private List<List<Object>> drawRows(int count, int groups) {
        Supplier<List<Object>> row =
                () ->
                        Arrays.asList(
                                orNull(random.nextInt(groups)),
                                orNull("h".repeat(5 * random.nextInt(3))),
                                orNull(random.nextLong()),
                                orNull(
                                        BigDecimal.valueOf(
                                                999_999_999_999_999_999L - random.nextInt(9), 2)),
                                orNull(random.nextInt(100) / 4.0),
                                orNull(Long.toString(random.nextLong(), 36)));
        return Stream.generate(row).limit(count).collect(toList());
    }

    private static <T> Stream<T> column(List<List<Object>> rows, int field, Class<T> type) {
        return rows.stream().map(row -> row.get(field)).filter(Objects::nonNull).map(type::cast);
    }

    private static List<Object> results(List<List<Object>> rows) {
        return Arrays.asList(
                (long) rows.size(),
                column(rows, 2, Long.class).count(),
                column(rows, 2, Long.class).reduce(Long::sum).orElse(null),
                column(rows, 2, Long.class).reduce(0L, Long::sum),
                column(rows, 3, BigDecimal.class).reduce(BigDecimal::add).orElse(null),
                column(rows, 4, Double.class).reduce(Double::sum).orElse(null),
                column(rows, 2, Long.class).min(Long::compare).orElse(null),
                column(rows, 5, String.class).max(String::compareTo).orElse(null));
    }

    @ParameterizedTest
    @CsvSource({"0, 1", "1, 3", "2, 3", "2, 2000"})
    void eachGroupHasItsRowsResults(int keys, int groups) throws IOException {
        Aggregation aggregation = aggregation(IntStream.range(0, keys).toArray());
        List<List<Object>> rows = drawRows(5000, groups);
        PartialAggregates found = new PartialAggregates(aggregation, getClass().getClassLoader());
        Batches.of(INPUT, rows, random).forEach(found::add);

        assertThat(aggregation.isSupported()).isTrue();
        assertThat(Batches.counted(Batches.read(aggregation.result(), found)))
                .isEqualTo(expected(rows, keys));
    }

    private static Map<List<Object>, Long> expected(List<List<Object>> rows, int keys) {
        List<List<Object>> expected = new ArrayList<>();
        rows.stream()
                .collect(groupingBy(row -> row.subList(0, keys)))
                .forEach(
                        (key, ofGroup) ->
                                expected.add(
                                        Stream.concat(key.stream(), results(ofGroup).stream())
                                                .collect(toList())));
        return Batches.counted(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "1, 100000000, false",
        "1, 100000000, true",
        "1, 1, true",
        "2, 1, false",
        "2, 100000, false"
    })
    void finalResultsAreTheSameWithAnyBudget(
            int keys, long limit, boolean sorted, @TempDir Path directory) throws IOException {
        Aggregation aggregation = aggregation(IntStream.range(0, keys).toArray());
        List<List<Object>> rows = drawRows(8000, 2000);
        if (sorted) {
            rows.subList(0, 6000)
                    .sort(
                            Comparator.comparing(
                                    row -> (Integer) row.get(0),
                                    Comparator.nullsLast(Comparator.naturalOrder())));
        }
        LongAdder spilled = new LongAdder();
        try (SpillSpace space =
                        new SpillSpace(
                                "t",
                                new String[] {directory.toString()},
                                Long.MAX_VALUE,
                                spilled::add);
                FinalAggregates found =
                        new FinalAggregates(
                                aggregation,
                                Batches.of(INPUT, rows, random),
                                getClass().getClassLoader(),
                                new TaskMemory(0).newBudget(limit),
                                space)) {
            assertThat(Batches.counted(Batches.read(aggregation.result(), found)))
                    .isEqualTo(expected(rows, keys));
        }
        assertThat(spilled.sum() > 0).isEqualTo(limit < 1_000_000);
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void noRowsGiveOneFinalResultIfThereIsNoKey(@TempDir Path directory) throws IOException {
        try (SpillSpace space =
                        new SpillSpace("t", new String[] {directory.toString()}, 0, bytes -> {});
                FinalAggregates found =
                        new FinalAggregates(
                                aggregation(),
                                () -> null,
                                getClass().getClassLoader(),
                                new TaskMemory(0).newBudget(1),
                                space)) {
            assertThat(Batches.read(RESULTS, found)).containsExactly(results(List.of()));
        }
    }

    @Test
    void manyGroupsFillItAndClearingEmptiesIt() throws IOException {
        PartialAggregates found =
                new PartialAggregates(aggregation(0), getClass().getClassLoader());
        Batches.of(INPUT, drawRows(30_000, 10), random).forEach(found::add);
        assertThat(found.isFull()).isFalse();
        Batches.of(INPUT, drawRows(30_000, 1_000_000), random).forEach(found::add);
        assertThat(found.isFull()).isTrue();
        found.clear();
        assertThat(List.of(found.size(), found.isFull())).containsExactly(0, false);
    }

    /** Adds rows until there is no room, and tells how many groups they have made. */
    private int fill(IntUnaryOperator keyOfRow, TaskMemory memory) throws IOException {
        PartialAggregates found =
                new PartialAggregates(aggregation(0), getClass().getClassLoader());
        TaskMemory.Budget budget = memory.newBudget(TaskMemory.FLEXIBLE);
        for (int from = 0; from < 200_000 && found.makeRoom(budget); from += 1000) {
            List<List<Object>> rows = drawRows(1000, 1);
            for (int i = 0; i < rows.size(); i++) {
                rows.get(i).set(0, keyOfRow.applyAsInt(from + i));
            }
            Batches.of(INPUT, rows, random).forEach(found::add);
        }
        return found.size();
    }

    @Test
    void onlyScatteredKeysThatRepeatGetMoreRoomAndOnlyIfItIsFree() throws IOException {
        IntUnaryOperator scattered = row -> random.nextInt(50_000);
        int usual = 15_000;

        assertThat(fill(scattered, new TaskMemory(1 << 30))).isGreaterThan(45_000);
        assertThat(fill(scattered, new TaskMemory(1 << 20))).isLessThan(usual);
        assertThat(fill(row -> row, new TaskMemory(1 << 30))).isLessThan(usual);
        assertThat(fill(row -> row / 4, new TaskMemory(1 << 30))).isLessThan(usual);
    }

    @Test
    void theLeastOfDoublesIsLeftToFlink() {
        Expression doubles = new FieldValue(4, INPUT.getTypeAt(4));
        assertThat(
                        new Aggregation(
                                        List.of(doubles),
                                        new int[0],
                                        List.of(new Call(Kind.MIN, 0)),
                                        RowType.of(doubles.type))
                                .isSupported())
                .isFalse();
    }
}
