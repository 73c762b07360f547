package io.lakeseam.flink.table;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.data.Storage;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.format.SignStyle;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.StringUtils;

/**
 * Converts between a partition's typed values and its name, which joins them with {@code $} in the
 * spelling that Fluss uses. Names identify partitions; filters always compare the typed values.
 */
@Internal
public final class PartitionNames {
    private static final String NULL = "__DEFAULT_PARTITION__";
    private static final int MAX_LISTED_VALUES = 100;
    private static final int MAX_LISTED_NAMES = 100_000;
    private static final Set<String> TRUE = Set.of("t", "true", "y", "yes", "1");
    private static final Set<String> FALSE = Set.of("f", "false", "n", "no", "0");
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("HH-mm-ss_SSS", Locale.ROOT);
    private static final DateTimeFormatter DATE =
            new DateTimeFormatterBuilder()
                    .appendValue(ChronoField.YEAR, 4, 10, SignStyle.NORMAL)
                    .appendPattern("-MM-dd")
                    .toFormatter(Locale.ROOT);
    private static final DateTimeFormatter SQL_DATE =
            DateTimeFormatter.ofPattern("uuuu-M-d", Locale.ROOT)
                    .withResolverStyle(ResolverStyle.STRICT);
    private static final DateTimeFormatter TIMESTAMP =
            new DateTimeFormatterBuilder()
                    .appendPattern("yyyy-MM-dd-HH-mm-ss_")
                    .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, false)
                    .toFormatter(Locale.ROOT);

    private PartitionNames() {}

    public static String name(List<String> parts) {
        return String.join("$", parts);
    }

    public static String name(RowData values, RowType type) {
        return name(parts(values, type));
    }

    public static List<String> parts(RowData values, RowType type) {
        List<String> parts = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            Object value =
                    RowData.createFieldGetter(type.getTypeAt(i).copy(true), i)
                            .getFieldOrNull(values);
            parts.add(value == null ? NULL : format(value, type.getTypeAt(i)));
        }
        return parts;
    }

    public static List<String> parts(String name) {
        return List.of(name.split("\\$", -1));
    }

    /** Whether Fluss could have a partition of this name: no value is NULL or has a {@code $}. */
    public static boolean canBeOfFluss(String name, TableLayout layout) {
        return parts(name).size() == layout.partitionKey().size() && !parts(name).contains(NULL);
    }

    /** Empty for a name that no row can have, which only an administrator can have made. */
    public static Optional<RowData> values(String name, RowType type) {
        List<String> parts = parts(name);
        if (parts.size() != type.getFieldCount()) {
            return Optional.empty();
        }
        GenericRowData values = new GenericRowData(parts.size());
        for (int i = 0; i < parts.size(); i++) {
            Optional<Object> value = value(parts.get(i), type.getTypeAt(i));
            if (value.isEmpty()) {
                return Optional.empty();
            }
            values.setField(i, value.get());
        }
        return Optional.of(values);
    }

    private static Optional<Object> value(String text, LogicalType type) {
        try {
            return Optional.ofNullable(parse(text, type));
        } catch (IllegalArgumentException
                | ArithmeticException
                | DateTimeException
                | IndexOutOfBoundsException e) {
            return Optional.empty();
        }
    }

    /**
     * A value as a partition's name spells it, such as {@code true} for {@code yes}, or {@code
     * 2026-01-31} for {@code 2026-1-31}. Empty for a text that is no value of the type.
     */
    public static Optional<String> respell(String text, LogicalType type) {
        return text.equals(NULL)
                ? Optional.of(text)
                : value(text, type)
                        .or(() -> timeInSql(text, type))
                        .map(value -> format(value, type));
    }

    /** A date or a time as SQL writes it. TIMESTAMP_LTZ is left out, as its zone is not known. */
    private static Optional<Object> timeInSql(String text, LogicalType type) {
        try {
            switch (type.getTypeRoot()) {
                case DATE:
                    return Optional.of((int) LocalDate.parse(text, SQL_DATE).toEpochDay());
                case TIME_WITHOUT_TIME_ZONE:
                    return Optional.of(LocalTime.parse(text).get(ChronoField.MILLI_OF_DAY));
                case TIMESTAMP_WITHOUT_TIME_ZONE:
                    return Optional.of(
                            TimestampData.fromLocalDateTime(
                                    LocalDateTime.parse(text.replace(' ', 'T'))));
                default:
                    return Optional.empty();
            }
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    /** The filter for the partitions that have these values, each spelt as in a name. */
    public static Filter filter(Object table, RowType type, Map<String, String> values) {
        List<Filter> tests = new ArrayList<>();
        for (String column : values.keySet()) {
            String text = requireNonNull(values.get(column));
            if (type.getFieldIndex(column) < 0) {
                throw refuse(
                        "%s has no partition column '%s'. Its partition columns are %s.",
                        table, column, type.getFieldNames());
            }
            LogicalType columnType = RowTypes.field(type, column).getType();
            Serializable literal = literal(text, columnType);
            if (literal == null) {
                throw refuse(
                        "Cannot select the partitions of %s by %s = '%s': that is no %s, or the type cannot be compared exactly.",
                        table, column, text, columnType);
            }
            tests.add(Filter.of(Filter.Op.IN, column, List.of(literal)));
        }
        return Filter.and(tests);
    }

    /** A filter that the partitions with these names pass. It may let others pass too. */
    public static Filter anyOf(Collection<String> names, RowType type) {
        List<Filter> tests = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            Set<Serializable> literals = new HashSet<>();
            for (String name : names) {
                literals.add(literal(parts(name).get(i), type.getTypeAt(i)));
            }
            if (!literals.isEmpty()
                    && !literals.contains(null)
                    && literals.size() <= MAX_LISTED_VALUES) {
                String column = type.getFieldNames().get(i);
                tests.add(Filter.of(Filter.Op.IN, column, List.copyOf(literals)));
            }
        }
        return Filter.and(tests);
    }

    /** The name of every partition that a filter can let pass, or null if it does not list them. */
    public static @Nullable Set<String> listedBy(Filter filter, RowType type) {
        List<RowData> rows = filter.listedRows(type, MAX_LISTED_NAMES);
        return rows == null ? null : rows.stream().map(row -> name(row, type)).collect(toSet());
    }

    /** Null if the text is no value of the type, or if filters do not compare that type. */
    private static @Nullable Serializable literal(String text, LogicalType type) {
        Object value = value(text, type).orElse(null);
        if (value instanceof StringData) {
            return value.toString();
        }
        if (value instanceof TimestampData) {
            return ((TimestampData) value).toInstant();
        }
        if (value instanceof Boolean) {
            return (Boolean) value;
        }
        if (value instanceof Number && !type.is(LogicalTypeFamily.APPROXIMATE_NUMERIC)) {
            return ((Number) value).longValue();
        }
        return null;
    }

    private static String format(Object value, LogicalType type) {
        switch (type.getTypeRoot()) {
            case BINARY:
            case VARBINARY:
                return StringUtils.byteToHexString((byte[]) value);
            case FLOAT:
            case DOUBLE:
                return value.toString().replace("Infinity", "Inf").replace('.', '_');
            case DATE:
                return DATE.format(LocalDate.ofEpochDay((Integer) value));
            case TIME_WITHOUT_TIME_ZONE:
                return TIME.format(LocalTime.ofNanoOfDay((Integer) value * 1_000_000L));
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return TIMESTAMP.format(((TimestampData) value).toLocalDateTime());
            default:
                return value.toString();
        }
    }

    private static @Nullable Object parse(String text, LogicalType type) {
        switch (type.getTypeRoot()) {
            case CHAR:
            case VARCHAR:
                return StringData.fromString(text);
            case BOOLEAN:
                return parseBoolean(text);
            case BINARY:
            case VARBINARY:
                return StringUtils.hexStringToByte(text);
            case TINYINT:
                return Byte.parseByte(text);
            case SMALLINT:
                return Short.parseShort(text);
            case INTEGER:
                return Integer.parseInt(text);
            case BIGINT:
                return Long.parseLong(text);
            case DECIMAL:
                return DecimalData.fromBigDecimal(
                        new BigDecimal(text)
                                .setScale(Storage.scale(type), RoundingMode.UNNECESSARY),
                        Storage.precision(type),
                        Storage.scale(type));
            case FLOAT:
                return Float.parseFloat(text.replace("Inf", "Infinity").replace('_', '.'));
            case DOUBLE:
                return Double.parseDouble(text.replace("Inf", "Infinity").replace('_', '.'));
            case DATE:
                return (int) LocalDate.parse(text, DATE).toEpochDay();
            case TIME_WITHOUT_TIME_ZONE:
                return (int) (LocalTime.parse(text, TIME).toNanoOfDay() / 1_000_000);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return TimestampData.fromLocalDateTime(LocalDateTime.parse(text, TIMESTAMP));
            default:
                throw new IllegalArgumentException("Fluss has no partitions of type " + type);
        }
    }

    /** Paimon's spellings, in any letter case. */
    private static boolean parseBoolean(String text) {
        String lower = text.toLowerCase(Locale.ROOT);
        checkArgument(TRUE.contains(lower) || FALSE.contains(lower), "%s is no boolean", text);
        return TRUE.contains(lower);
    }
}
