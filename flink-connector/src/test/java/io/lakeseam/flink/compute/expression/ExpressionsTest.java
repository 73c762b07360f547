package io.lakeseam.flink.compute.expression;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.compute.expression.Arithmetic.Operator;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each expression and condition gives on batches what plain Java gives on each row. */
class ExpressionsTest {
    private static final ClassLoader LOADER = ExpressionsTest.class.getClassLoader();
    private static final RowType TYPE =
            Types.row(
                    "i INT, j INT, l BIGINT, m BIGINT, f DOUBLE, g DOUBLE, d DECIMAL(18, 2), e DECIMAL(18, 2), s STRING, t STRING");

    private static final List<Object> INTS =
            Arrays.asList(null, 0, 1, -1, 7, Integer.MIN_VALUE, Integer.MAX_VALUE);
    private static final List<Object> LONGS =
            Arrays.asList(null, 0L, 1L, -1L, 7L, Long.MIN_VALUE, Long.MAX_VALUE);
    private static final List<Object> DOUBLES =
            Arrays.asList(null, 0.0, -0.0, 2.5, -1e300, Double.NaN, Double.POSITIVE_INFINITY);
    private static final List<Object> DECIMALS =
            Arrays.asList(
                    null,
                    new BigDecimal("0.00"),
                    new BigDecimal("-0.05"),
                    new BigDecimal("12.34"),
                    new BigDecimal("9999999999999999.99"));
    private static final List<Object> STRINGS =
            Arrays.asList(null, "", "a", "ab", "b", "cab", "a longer one, with ab in it", "é");

    private final Random random = new Random(1);

    /** Some batches have only small values, so that the paths without overflow run too. */
    private List<List<Object>> drawRows() {
        int choices = 3 + random.nextInt(8);
        Supplier<List<Object>> row =
                () ->
                        Stream.of(INTS, LONGS, DOUBLES, DECIMALS, STRINGS)
                                .flatMap(values -> Stream.of(values, values))
                                .map(
                                        values ->
                                                values.get(
                                                        random.nextInt(
                                                                Math.min(choices, values.size()))))
                                .collect(toList());
        return Stream.generate(row).limit(random.nextInt(200)).collect(toList());
    }

    private static Expression field(String name) {
        int index = TYPE.getFieldIndex(name);
        return new FieldValue(index, TYPE.getTypeAt(index));
    }

    @SuppressWarnings("unchecked")
    private static <T> T value(List<Object> row, String name) {
        return (T) row.get(TYPE.getFieldIndex(name));
    }

    /** A function of two fields that is NULL if either is. */
    private static <T, R> Function<List<Object>, R> of(String a, String b, BiFunction<T, T, R> f) {
        return row ->
                value(row, a) == null || value(row, b) == null
                        ? null
                        : f.apply(value(row, a), value(row, b));
    }

    private void assertGives(Expression expression, Function<List<Object>, ?> expected) {
        Expression.Evaluator evaluator = expression.start(LOADER);
        for (int round = 0; round < 30; round++) {
            List<List<Object>> rows = drawRows();
            Selection all = new Selection().selectAll(Batches.batch(TYPE, rows, random));
            assertThat(Batches.values(evaluator.evaluate(all), rows.size()))
                    .isEqualTo(rows.stream().map(expected).collect(toList()));
        }
    }

    private void assertKeeps(Condition condition, Function<List<Object>, Boolean> expected) {
        Consumer<Selection> test = condition.start(LOADER);
        for (int round = 0; round < 30; round++) {
            List<List<Object>> rows = drawRows();
            Selection kept = new Selection().selectAll(Batches.batch(TYPE, rows, random));
            test.accept(kept);
            assertThat(Batches.read(TYPE, kept))
                    .isEqualTo(
                            rows.stream()
                                    .filter(row -> Boolean.TRUE.equals(expected.apply(row)))
                                    .collect(toList()));
        }
    }

    private static Expression arithmetic(Operator operator, String a, String b) {
        return new Arithmetic(operator, field(a), field(b), field(a).type);
    }

    @Test
    void wholeNumbersWrapAround() {
        assertGives(arithmetic(Operator.PLUS, "i", "j"), of("i", "j", Integer::sum));
        assertGives(
                arithmetic(Operator.TIMES, "i", "j"),
                of("i", "j", (Integer a, Integer b) -> a * b));
        assertGives(arithmetic(Operator.MINUS, "l", "m"), of("l", "m", (Long a, Long b) -> a - b));
    }

    @Test
    void doublesKeepTheirInfinitiesAndZeros() {
        assertGives(arithmetic(Operator.PLUS, "f", "g"), of("f", "g", Double::sum));
        assertGives(
                arithmetic(Operator.DIVIDE, "f", "g"), of("f", "g", (Double a, Double b) -> a / b));
    }

    @ParameterizedTest
    @CsvSource({"PLUS, 19, 2", "MINUS, 19, 2", "TIMES, 36, 4", "TIMES, 18, 4", "TIMES, 38, 3"})
    void decimalsRoundHalfUpAndAreNullPastTheirPrecision(
            Operator operator, int precision, int scale) {
        assertGives(
                new Arithmetic(operator, field("d"), field("e"), new DecimalType(precision, scale)),
                of(
                        "d",
                        "e",
                        (BigDecimal a, BigDecimal b) -> {
                            BigDecimal exact =
                                    operator == Operator.TIMES
                                            ? a.multiply(b)
                                            : operator == Operator.PLUS ? a.add(b) : a.subtract(b);
                            BigDecimal rounded = exact.setScale(scale, RoundingMode.HALF_UP);
                            return rounded.precision() > precision ? null : rounded;
                        }));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void comparisonsPassTheirOutcomes(int outcomes) {
        IntPredicate passes =
                order ->
                        (outcomes
                                        & (order < 0
                                                ? Comparison.LESS
                                                : order > 0
                                                        ? Comparison.GREATER
                                                        : Comparison.EQUAL))
                                != 0;
        for (List<String> pair :
                List.of(
                        List.of("i", "j"),
                        List.of("l", "m"),
                        List.of("d", "e"),
                        List.of("s", "t"),
                        List.of("f", "g"))) {
            assertKeeps(
                    new Comparison(field(pair.get(0)), outcomes, field(pair.get(1)), true),
                    of(
                            pair.get(0),
                            pair.get(1),
                            (Comparable<Object> a, Comparable<Object> b) ->
                                    passes.test(a.compareTo(b))));
        }
        assertKeeps(
                TextTest.comparing(field("s"), outcomes, "ab"),
                of("s", "s", (String s, String same) -> passes.test(s.compareTo("ab"))));
    }

    @Test
    void notANumberIsUnorderedAndTheZerosAreEqual() {
        assertKeeps(
                new Comparison(field("f"), Comparison.EQUAL, field("g"), false),
                of("f", "g", (Double a, Double b) -> (double) a == (double) b));
        assertKeeps(
                new Comparison(field("f"), Comparison.not(Comparison.LESS), field("g"), false),
                of("f", "g", (Double a, Double b) -> !(a < b)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNullIsNeitherInASetNorOutsideIt(boolean negated) {
        assertKeeps(
                new NumberSet(field("i"), new long[] {7, Integer.MIN_VALUE, 0}, negated),
                of(
                        "i",
                        "i",
                        (Integer i, Integer same) ->
                                Set.of(7, Integer.MIN_VALUE, 0).contains(i) != negated));
        assertKeeps(
                TextTest.in(field("s"), List.of("", "é"), negated),
                of("s", "s", (String s, String same) -> Set.of("", "é").contains(s) != negated));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ab", "a%", "%b", "%ab%", "_", "a%b%", "%"})
    void likeMatchesAsARegularExpression(String pattern) {
        String regex = pattern.replace("%", ".*").replace('_', '.');
        assertKeeps(
                TextTest.like(field("s"), pattern, false).orElseThrow(),
                of("s", "s", (String s, String same) -> s.matches(regex)));
    }

    @Test
    void conditionsCombineAndChoose() {
        Condition less = new Comparison(field("i"), Comparison.LESS, field("j"), false);
        Predicate<List<Object>> isLess =
                row ->
                        Boolean.TRUE.equals(
                                of("i", "j", (Integer a, Integer b) -> a < b).apply(row));
        Condition known = new NotNull(field("s"));
        Predicate<List<Object>> isKnown = row -> value(row, "s") != null;

        assertKeeps(Condition.all(List.of(less, known)), isLess.and(isKnown)::test);
        assertKeeps(Condition.any(List.of(less, known)), isLess.or(isKnown)::test);
        assertKeeps(less.isNotTrue(), isLess.negate()::test);
        LogicalType text = field("s").type;
        assertGives(
                new Choice(
                        less, field("s"), new Constant(StringData.fromString("else"), text), text),
                row -> isLess.test(row) ? value(row, "s") : "else");
    }

    @Test
    void aSubstringCountsCharacters() {
        for (int start : new int[] {1, 2, 9}) {
            for (int length : new int[] {1, 3, Integer.MAX_VALUE}) {
                assertGives(
                        new Substring(field("s"), start, length, field("s").type),
                        of(
                                "s",
                                "s",
                                (String text, String same) ->
                                        text.chars()
                                                .skip(start - 1)
                                                .limit(length)
                                                .mapToObj(Character::toString)
                                                .collect(joining())));
            }
        }
    }

    @Test
    void piecesAreFoundInTheirOrderAnywhereInAnArray() {
        for (int round = 0; round < 20_000; round++) {
            String text =
                    random.ints(random.nextInt(30), 'a', 'd')
                            .mapToObj(Character::toString)
                            .collect(joining());
            String pattern =
                    random.ints(random.nextInt(7), 0, 4)
                            .mapToObj(i -> "abc%".substring(i, i + 1))
                            .collect(joining("", "%", "%"));
            byte[] array =
                    ("abc" + text + "abcabcabcabc".substring(random.nextInt(13)))
                            .getBytes(StandardCharsets.UTF_8);
            assertThat(new Pieces(pattern).occurIn(array, 3, text.length()))
                    .as("%s LIKE %s", text, pattern)
                    .isEqualTo(text.matches(pattern.replace("%", ".*")));
        }
    }

    @ParameterizedTest
    @CsvSource({"l, false", "l, true", "f, false", "f, true", "s, false", "s, true"})
    void leadingValuesKeepAllRowsThatMayComeFirst(String name, boolean descending) {
        Consumer<Selection> test =
                LeadingValues.of(field(name), descending, 20).orElseThrow().start(LOADER);
        List<List<Object>> all = new ArrayList<>();
        List<List<Object>> kept = new ArrayList<>();
        for (int round = 0; round < 30; round++) {
            List<List<Object>> rows = drawRows();
            Selection batch = new Selection().selectAll(Batches.batch(TYPE, rows, random));
            test.accept(batch);
            all.addAll(rows);
            kept.addAll(Batches.read(TYPE, batch));
        }
        Comparator<Comparable<Object>> order =
                descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
        Function<List<List<Object>>, List<Comparable<Object>>> sorted =
                rows ->
                        rows.stream()
                                .map(row -> ExpressionsTest.<Comparable<Object>>value(row, name))
                                .sorted(Comparator.nullsLast(order))
                                .collect(toList());
        assertThat(sorted.apply(kept).subList(0, 20)).isEqualTo(sorted.apply(all).subList(0, 20));
        assertThat(kept)
                .hasSizeLessThan(all.size() * 3 / 4)
                .containsAll(
                        all.stream().filter(row -> value(row, name) == null).collect(toList()));
    }
}
