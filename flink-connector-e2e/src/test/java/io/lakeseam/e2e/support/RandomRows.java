package io.lakeseam.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;

/** Random columns and values, which favour the extremes of each type. */
public final class RandomRows {
    public static final List<String> KEY_TYPES =
            List.of(
                    "TINYINT",
                    "SMALLINT",
                    "INT",
                    "BIGINT",
                    "STRING",
                    "DATE",
                    "DECIMAL(9, 2)",
                    "DECIMAL(18, 4)",
                    "DECIMAL(30, 10)",
                    "TIMESTAMP(3)",
                    "TIMESTAMP(6)",
                    "TIMESTAMP_LTZ(3)",
                    "BYTES");
    public static final List<String> FLAT_TYPES =
            Stream.concat(
                            KEY_TYPES.stream(),
                            Stream.of(
                                    "BOOLEAN",
                                    "FLOAT",
                                    "DOUBLE",
                                    "CHAR(5)",
                                    "BINARY(4)",
                                    "TIME(0)",
                                    "TIMESTAMP(0)",
                                    "TIMESTAMP(9)",
                                    "TIMESTAMP_LTZ(6)",
                                    "TIMESTAMP_LTZ(9)"))
                    .collect(toList());
    public static final List<String> NESTED_TYPES =
            List.of(
                    "ARRAY<INT>",
                    "ARRAY<STRING>",
                    "MAP<STRING, BIGINT>",
                    "ROW<a INT, b STRING>",
                    "ROW<x ARRAY<DECIMAL(10, 2)>, y ROW<z TIMESTAMP(6), w DOUBLE>>");
    private static final List<String> TEXTS =
            List.of(
                    "",
                    "a",
                    "seven77",
                    "eight888",
                    "same prefix, then 1",
                    "same prefix, then 2",
                    "żółć",
                    "日本語のテキスト",
                    "\uD83D\uDE00");

    private final Random random;
    private boolean before1970;

    public RandomRows(long seed) {
        // The first draws of close seeds are alike.
        this.random = new Random(new SplittableRandom(seed).nextLong());
    }

    /** Lets timestamps lie before 1970, which not every writer can store. */
    public RandomRows withEarlyTimes() {
        before1970 = true;
        return this;
    }

    public int below(int bound) {
        return random.nextInt(bound);
    }

    public boolean oneIn(int count) {
        return below(count) == 0;
    }

    public <T> T pick(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    public String pick(String... choices) {
        return pick(List.of(choices));
    }

    /** A column of each type, named c0, c1 and so on. */
    public static String columns(List<String> types) {
        return IntStream.range(0, types.size())
                .mapToObj(i -> "c" + i + " " + types.get(i))
                .collect(joining(", "));
    }

    public String columns(int count, boolean nested) {
        return columns(
                Stream.generate(() -> pick(nested && oneIn(3) ? NESTED_TYPES : FLAT_TYPES))
                        .limit(count)
                        .collect(toList()));
    }

    /** Any nested type that Paimon has, up to that depth. */
    public String nestedType(int depth) {
        Supplier<String> part =
                () ->
                        (depth > 1 && oneIn(2) ? nestedType(depth - 1) : pick(FLAT_TYPES))
                                + (oneIn(4) ? " NOT NULL" : "");
        String key = pick("INT", "STRING", "SMALLINT NOT NULL", "DATE");
        switch (below(7)) {
            case 0:
            case 1:
            case 2:
                return "ARRAY<" + part.get() + ">";
            case 3:
                return oneIn(3) ? "MULTISET<" + key + ">" : "MAP<" + key + ", " + part.get() + ">";
            case 4:
                return "MAP<" + key + ", " + part.get() + ">";
            default:
                return "ROW<"
                        + columns(Stream.generate(part).limit(1 + below(3)).collect(toList()))
                        + ">";
        }
    }

    public Row row(RowType type) {
        return Row.of(type.getChildren().stream().map(this::value).toArray());
    }

    /**
     * Each column is constant, in runs, of few values, or of many, and some change their habit
     * halfway. The second column must be a BIGINT, and rises.
     */
    public List<Row> patterned(RowType type) {
        List<Row> rows =
                IntStream.range(0, 1 + below(4000)).mapToObj(i -> row(type)).collect(toList());
        for (int column = 2; column < type.getFieldCount(); column++) {
            int habit = below(6);
            int until = oneIn(3) ? rows.size() / 2 : rows.size();
            for (int i = 1; i < until && habit < 4; i++) {
                rows.get(i)
                        .setField(
                                column,
                                habit == 3 && type.getTypeAt(column).isNullable()
                                        ? null
                                        : rows.get(
                                                        habit == 0
                                                                ? 0
                                                                : habit == 1
                                                                        ? i - i % 37
                                                                        : below(Math.min(i, 20)))
                                                .getField(column));
            }
        }
        int step = 1 + below(1 << below(30));
        for (int i = 0; i < rows.size(); i++) {
            rows.get(i).setField(1, (long) i * step + below(step) - 1000);
        }
        return rows;
    }

    /** The same value for the same number, so that keys repeat. */
    public static Object numbered(LogicalType type, int number) {
        return new RandomRows(number).value(type.copy(false));
    }

    public Object value(LogicalType type) {
        if (type.isNullable() && oneIn(6)) {
            return null;
        }
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return random.nextBoolean();
            case TINYINT:
                return (byte) integer(8);
            case SMALLINT:
                return (short) integer(16);
            case INTEGER:
                return (int) integer(32);
            case BIGINT:
                return integer(64);
            case FLOAT:
                return oneIn(5)
                        ? pick(
                                List.of(
                                        Float.NaN,
                                        -0f,
                                        0f,
                                        Float.MAX_VALUE,
                                        Float.NEGATIVE_INFINITY))
                        : (float) random.nextGaussian();
            case DOUBLE:
                return oneIn(5)
                        ? pick(
                                List.of(
                                        Double.NaN,
                                        -0d,
                                        0d,
                                        Double.MIN_VALUE,
                                        Double.POSITIVE_INFINITY))
                        : random.nextGaussian();
            case DECIMAL:
                return decimal(Storage.precision(type), Storage.scale(type));
            case CHAR:
                return letters(LogicalTypeChecks.getLength(type));
            case VARCHAR:
                return oneIn(3) ? pick(TEXTS) : letters(oneIn(50) ? 500 : below(20));
            case BINARY:
                return letters(LogicalTypeChecks.getLength(type)).getBytes(UTF_8);
            case VARBINARY:
                return bytes(below(12));
            case DATE:
                return LocalDate.ofEpochDay(below(60_000) - 20_000);
            case TIME_WITHOUT_TIME_ZONE:
                return LocalTime.ofSecondOfDay(below(86_400));
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return LocalDateTime.ofInstant(instant(Storage.precision(type)), ZoneOffset.UTC);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return instant(Storage.precision(type));
            default:
                return nested(type);
        }
    }

    private Object nested(LogicalType type) {
        if (type instanceof RowType) {
            return row((RowType) type);
        }
        LogicalType first = type.getChildren().get(0);
        if (type.is(LogicalTypeRoot.ARRAY)) {
            return Stream.generate(() -> Optional.ofNullable(value(first)))
                    .limit(below(oneIn(200) ? 70 : 4))
                    .map(element -> element.orElse(null))
                    .toArray(
                            size ->
                                    (Object[])
                                            Array.newInstance(
                                                    DataTypes.of(first.copy(true))
                                                            .getConversionClass(),
                                                    size));
        }
        Map<Object, Object> map = new HashMap<>();
        for (int i = below(4); i > 0; i--) {
            map.put(
                    value(first.copy(false)),
                    type.is(LogicalTypeRoot.MULTISET) ? i : value(type.getChildren().get(1)));
        }
        return map;
    }

    private long integer(int bits) {
        long least = -(1L << (bits - 1));
        return oneIn(10)
                ? pick(List.of(least, ~least, 0L, -1L))
                : random.nextLong() >> (64 - 1 - below(bits));
    }

    private BigDecimal decimal(int precision, int scale) {
        BigInteger limit = BigInteger.TEN.pow(precision);
        BigInteger digits =
                oneIn(10)
                        ? limit.subtract(BigInteger.ONE)
                        : new BigInteger(1 + below(limit.bitLength()), random).mod(limit);
        return new BigDecimal(random.nextBoolean() ? digits : digits.negate(), scale);
    }

    private Instant instant(int precision) {
        int unit = (int) Math.pow(10, 9 - precision);
        return Instant.ofEpochSecond(
                below(2_000_000_000) - (before1970 ? 500_000_000 : 0),
                below(1_000_000_000) / unit * unit);
    }

    private String letters(int length) {
        return random.ints(length, 'a', 'z' + 1)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
                .toString();
    }

    private byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    public <T> List<T> shuffled(Collection<T> values) {
        List<T> left = new ArrayList<>(values);
        List<T> result = new ArrayList<>();
        while (!left.isEmpty()) {
            result.add(left.remove(below(left.size())));
        }
        return result;
    }
}
