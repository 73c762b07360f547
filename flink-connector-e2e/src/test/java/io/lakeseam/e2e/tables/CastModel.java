package io.lakeseam.e2e.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.compat.Line;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;
import org.apache.paimon.casting.CastExecutors;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.types.DataTypeCasts;

/**
 * What a value becomes when its column's type changes, in plain Java. {@link CastsTest} holds it
 * against Flink's own CAST.
 */
final class CastModel {
    private CastModel() {}

    /** Whether Paimon's ALTER takes this change of a flat type. */
    static boolean isAllowed(LogicalType from, LogicalType to) {
        org.apache.paimon.types.DataType old = LogicalTypeConversion.toDataType(from);
        org.apache.paimon.types.DataType now = LogicalTypeConversion.toDataType(to);
        return !old.equalsIgnoreNullable(now)
                && DataTypeCasts.supportsCast(old, now, true)
                && CastExecutors.resolve(old, now) != null;
    }

    /** Whether Paimon has a cast for each part that two types share. */
    static boolean hasCast(LogicalType from, LogicalType to) {
        if (from instanceof RowType) {
            return ((RowType) to)
                    .getFields().stream()
                            .allMatch(
                                    field -> {
                                        int at = ((RowType) from).getFieldIndex(field.getName());
                                        return at < 0
                                                || hasCast(
                                                        from.getChildren().get(at),
                                                        field.getType());
                                    });
        }
        if (from.is(LogicalTypeFamily.CONSTRUCTED)) {
            int last = from.getChildren().size() - 1;
            return hasCast(from.getChildren().get(last), to.getChildren().get(last));
        }
        return from.copy(true).equals(to.copy(true))
                || CastExecutors.resolve(
                                LogicalTypeConversion.toDataType(from),
                                LogicalTypeConversion.toDataType(to))
                        != null;
    }

    /** Throws if the value has no such cast. Nested fields are matched by their names. */
    static Object cast(Object value, LogicalType from, LogicalType to) {
        if (value == null || from.copy(true).equals(to.copy(true))) {
            return value;
        }
        if (to.is(LogicalTypeFamily.CONSTRUCTED)) {
            return nested(value, from, to);
        }
        if (to.is(LogicalTypeFamily.CHARACTER_STRING)) {
            int[] letters =
                    text(value, from).codePoints().limit(LogicalTypeChecks.getLength(to)).toArray();
            int missing =
                    to.is(LogicalTypeRoot.CHAR)
                            ? LogicalTypeChecks.getLength(to) - letters.length
                            : 0;
            return new String(letters, 0, letters.length) + " ".repeat(missing);
        }
        if (to.is(LogicalTypeFamily.BINARY_STRING)) {
            byte[] bytes =
                    value instanceof String ? ((String) value).getBytes(UTF_8) : (byte[]) value;
            int length = LogicalTypeChecks.getLength(to);
            return Arrays.copyOf(
                    bytes, to.is(LogicalTypeRoot.BINARY) ? length : Math.min(length, bytes.length));
        }
        if (to.is(LogicalTypeRoot.BOOLEAN)) {
            return value instanceof String
                    ? Map.of("true", true, "false", false).get(checked(value, "true|false"))
                    : ((Number) value).longValue() != 0;
        }
        return to.is(LogicalTypeFamily.NUMERIC) ? number(value, from, to) : time(value, to);
    }

    private static String checked(Object text, String pattern) {
        if (!text.toString().matches(pattern)) {
            throw new IllegalArgumentException(text.toString());
        }
        return text.toString();
    }

    private static Object nested(Object value, LogicalType from, LogicalType to) {
        List<LogicalType> old = from.getChildren();
        List<LogicalType> now = to.getChildren();
        if (value instanceof Row) {
            Row row = new Row(now.size());
            for (int i = 0; i < now.size(); i++) {
                int at = ((RowType) from).getFieldIndex(((RowType) to).getFieldNames().get(i));
                row.setField(
                        i,
                        at < 0 ? null : cast(((Row) value).getField(at), old.get(at), now.get(i)));
            }
            return row;
        }
        if (value instanceof Map) {
            Map<Object, Object> map = new HashMap<>();
            ((Map<?, ?>) value)
                    .forEach((key, entry) -> map.put(key, cast(entry, old.get(1), now.get(1))));
            return map;
        }
        return array(
                now.get(0),
                Stream.of((Object[]) value)
                        .map(element -> cast(element, old.get(0), now.get(0)))
                        .collect(toList()));
    }

    /** An array of the class that Flink gives for such elements. */
    static Object[] array(LogicalType element, List<?> values) {
        return values.toArray(
                (Object[])
                        Array.newInstance(
                                DataTypes.of(element.copy(true)).getConversionClass(), 0));
    }

    private static String text(Object value, LogicalType type) {
        if (value instanceof byte[]) {
            // Bytes that are no UTF-8 have no text.
            return checked(new String((byte[]) value, UTF_8), "[^\\x{FFFD}]*");
        }
        if (value instanceof BigDecimal) {
            return ((BigDecimal) value).setScale(LogicalTypeChecks.getScale(type)).toPlainString();
        }
        if (!type.isAnyOf(LogicalTypeFamily.TIME, LogicalTypeFamily.TIMESTAMP)) {
            return value.toString();
        }
        int digits = LogicalTypeChecks.getPrecision(type);
        String clock = "HH:mm:ss" + (digits == 0 ? "" : "." + "S".repeat(digits));
        return DateTimeFormatter.ofPattern(
                        value instanceof LocalTime ? clock : "uuuu-MM-dd " + clock)
                .format(local(value));
    }

    private static Object number(Object value, LogicalType from, LogicalType to) {
        Number number;
        if (value instanceof Boolean) {
            number = (Boolean) value ? 1 : 0;
        } else if (value instanceof String) {
            number = parsed((String) value, to);
        } else if (value instanceof LocalDateTime) {
            number = ((LocalDateTime) value).toEpochSecond(ZoneOffset.UTC);
        } else {
            number =
                    value instanceof Instant
                            ? (Number) ((Instant) value).getEpochSecond()
                            : (Number) value;
        }
        switch (to.getTypeRoot()) {
            case TINYINT:
                return number.byteValue();
            case SMALLINT:
                return number.shortValue();
            case INTEGER:
                return number.intValue();
            case BIGINT:
                return number.longValue();
            case FLOAT:
                return number instanceof BigDecimal
                        ? (float) asDouble((BigDecimal) number, from)
                        : number.floatValue();
            case DOUBLE:
                return number instanceof BigDecimal
                        ? asDouble((BigDecimal) number, from)
                        : number.doubleValue();
            default:
                BigDecimal rounded =
                        new BigDecimal(
                                        (number instanceof Float
                                                        ? (Object) number.doubleValue()
                                                        : number)
                                                .toString())
                                .setScale(LogicalTypeChecks.getScale(to), RoundingMode.HALF_UP);
                if (rounded.precision() <= LogicalTypeChecks.getPrecision(to)) {
                    return rounded;
                }
                checkArgument(to.isNullable());
                return null;
        }
    }

    /** Flink divides the digits of a short DECIMAL as doubles. */
    private static double asDouble(BigDecimal number, LogicalType type) {
        int scale = LogicalTypeChecks.getScale(type);
        return LogicalTypeChecks.getPrecision(type) > 18
                ? number.doubleValue()
                : (double) number.setScale(scale).unscaledValue().longValue() / Math.pow(10, scale);
    }

    private static Number parsed(String text, LogicalType to) {
        switch (to.getTypeRoot()) {
            case FLOAT:
                return Float.valueOf(text);
            case DOUBLE:
                return Double.valueOf(text);
            case DECIMAL:
                return new BigDecimal(text);
            case TINYINT:
                return Byte.valueOf(text);
            case SMALLINT:
                return Short.valueOf(text);
            case INTEGER:
                return Integer.valueOf(text);
            default:
                return Long.valueOf(text);
        }
    }

    private static LocalDateTime local(Object value) {
        if (value instanceof String) {
            String text = (String) value;
            return text.contains(" ")
                    ? LocalDateTime.parse(text.replace(' ', 'T'))
                    : local(text.contains(":") ? LocalTime.parse(text) : LocalDate.parse(text));
        }
        if (value instanceof Instant) {
            return LocalDateTime.ofInstant((Instant) value, ZoneId.systemDefault());
        }
        if (value instanceof LocalDate) {
            return ((LocalDate) value).atStartOfDay();
        }
        return value instanceof LocalTime
                ? LocalDate.EPOCH.atTime((LocalTime) value)
                : (LocalDateTime) value;
    }

    private static Object time(Object value, LogicalType to) {
        if (to.is(LogicalTypeRoot.DATE)) {
            return local(value).toLocalDate();
        }
        if (to.is(LogicalTypeFamily.TIME)) {
            // Flink 1.20 holds every TIME in milliseconds, whatever its precision.
            int digits =
                    Line.FLINK.equals("1.20") ? 3 : Math.min(3, LogicalTypeChecks.getPrecision(to));
            LocalTime time = local(value).toLocalTime();
            return time.minusNanos(time.getNano() % (long) Math.pow(10, 9 - digits));
        }
        boolean zoned = to.is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE);
        Instant time =
                value instanceof Number
                        ? Instant.ofEpochSecond(Long.parseLong(checked(value, "-?[0-9]{1,10}")))
                        : zoned && value instanceof Instant
                                ? (Instant) value
                                : local(value)
                                        .atZone(zoned ? ZoneId.systemDefault() : ZoneOffset.UTC)
                                        .toInstant();
        Instant cut =
                time.minusNanos(
                        time.getNano()
                                % (long) Math.pow(10, 9 - LogicalTypeChecks.getPrecision(to)));
        return zoned ? cut : LocalDateTime.ofInstant(cut, ZoneOffset.UTC);
    }
}
