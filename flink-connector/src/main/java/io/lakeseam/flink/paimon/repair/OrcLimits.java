package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/**
 * What ORC files cannot hold.
 *
 * <p>ORC's writer rounds a timestamp's seconds towards zero. A time within the last second before
 * 1970 is therefore stored as the time one second later, and no reader can tell the two apart.
 *
 * <p>It also cuts a string to the length of its type, which Flink does not enforce by default.
 *
 * <p>A name with a backtick is stored rightly, but ORC's reader takes the backtick for a quote and
 * cuts the name there. It then finds no such column, and gives NULL.
 */
@Internal
public final class OrcLimits {
    private static final List<String> FORMAT_OPTIONS =
            List.of("file.format", "file.format.per.level", "changelog-file.format");
    private static final long DAY_MILLIS = 86_400_000;

    private OrcLimits() {}

    /** Whether a table with these options writes some files as ORC. */
    public static boolean isWritten(Map<String, String> options) {
        return FORMAT_OPTIONS.stream()
                .map(key -> options.getOrDefault(key, ""))
                .anyMatch(formats -> formats.toLowerCase(Locale.ROOT).contains("orc"));
    }

    /** Refuses a table whose new files would have a column that other programs read as NULL. */
    public static void checkWritable(Object table, Map<String, String> options, RowType columns) {
        if (isWritten(options) && !asParsed(columns).equals(columns)) {
            throw refuse(
                    "Cannot write %s as ORC: a column or field has a backtick in its name, and ORC's reader would give NULL for it. Rename it, or set file.format to 'parquet'.",
                    table);
        }
    }

    /** Refuses a file in which ORC's reader cannot tell the columns apart. */
    public static void checkReadable(Object table, RowType inFile) {
        if (PaimonTypes.holds(
                inFile, type -> type instanceof RowType && isAmbiguous((RowType) type))) {
            throw refuse(
                    "Cannot read %s: its ORC files have columns whose names ORC's reader confuses, since it cuts a name at a backtick. Write the rows again from their source, under other names or as Parquet.",
                    table);
        }
    }

    private static boolean isAmbiguous(RowType row) {
        return row.getFieldNames().stream().anyMatch(name -> name.startsWith("`"))
                || row.getFieldNames().stream().map(OrcLimits::parsed).distinct().count()
                        < row.getFieldCount();
    }

    /** The columns under the names that ORC's reader finds them by. */
    public static RowType asParsed(RowType row) {
        Set<String> names = new HashSet<>();
        List<DataField> fields = new ArrayList<>();
        for (DataField field : row.getFields()) {
            String name = parsed(field.name());
            // Such a type is only compared, and a row must have valid names.
            boolean valid = !name.isBlank() && names.add(name);
            fields.add(
                    field.newName(valid ? name : "field " + field.id())
                            .newType(asParsed(field.type())));
        }
        return row.copy(fields);
    }

    private static DataType asParsed(DataType type) {
        switch (type.getTypeRoot()) {
            case ROW:
                return asParsed((RowType) type);
            case ARRAY:
                return ((ArrayType) type)
                        .newElementType(asParsed(((ArrayType) type).getElementType()));
            case MAP:
                MapType map = (MapType) type;
                return map.newKeyValueType(
                        asParsed(map.getKeyType()), asParsed(map.getValueType()));
            default:
                return type;
        }
    }

    /** Two backticks stand for one, and a single one ends the name. */
    private static String parsed(String name) {
        StringBuilder parsed = new StringBuilder();
        int at = 0;
        while (at < name.length() && (name.charAt(at) != '`' || name.startsWith("``", at))) {
            parsed.append(name.charAt(at));
            at += name.charAt(at) == '`' ? 2 : 1;
        }
        return parsed.toString();
    }

    static boolean mayBeChanged(DataType type) {
        return PaimonTypes.holds(
                type,
                part -> part.is(DataTypeFamily.TIMESTAMP) || lengthOf(part) < Integer.MAX_VALUE);
    }

    private static int lengthOf(DataType type) {
        return type.is(DataTypeFamily.CHARACTER_STRING)
                ? DataTypeChecks.getLength(type)
                : Integer.MAX_VALUE;
    }

    /** Refuses the rows that a table's ORC files would change, or is null if there can be none. */
    public static @Nullable Consumer<InternalRow> rowGuard(
            Object table, Map<String, String> options, RowType columns) {
        if (!isWritten(options) || !mayBeChanged(columns)) {
            return null;
        }
        List<Consumer<InternalRow>> guards = new ArrayList<>();
        for (int i = 0; i < columns.getFieldCount(); i++) {
            if (mayBeChanged(columns.getTypeAt(i))) {
                InternalRow.FieldGetter getter =
                        InternalRowUtils.createNullCheckingFieldGetter(columns.getTypeAt(i), i);
                Conversion guard = guard(table, columns.getFields().get(i));
                guards.add(row -> guard.applyOrNull(getter.getFieldOrNull(row)));
            }
        }
        return row -> guards.forEach(guard -> guard.accept(row));
    }

    /** Passes each value of a column on, unless ORC would change it. */
    static Conversion guard(Object table, DataField column) {
        if (!mayBeChanged(column.type())) {
            return value -> value;
        }
        return value -> {
            if (wouldChange(value, column.type())) {
                throw refuse(
                        "Cannot write %s as ORC: its column '%s' has a time within the last second before 1970, or a string that is longer than its type. ORC would store the time one second later, and cut the string. Set file.format to 'parquet', or change such values.",
                        table, column.name());
            }
            return value;
        };
    }

    private static boolean wouldChange(@Nullable Object value, DataType type) {
        if (value instanceof Timestamp) {
            Timestamp time = (Timestamp) value;
            // Paimon hands some timestamps to ORC in the JVM's time zone.
            return Math.abs(time.getMillisecond()) < DAY_MILLIS
                    && (isInLastSecond(time.getMillisecond())
                            || isInLastSecond(time.toSQLTimestamp().getTime()));
        }
        if (value instanceof BinaryString) {
            BinaryString text = (BinaryString) value;
            return text.getSizeInBytes() > lengthOf(type) && text.numChars() > lengthOf(type);
        }
        if (value == null || !type.is(DataTypeFamily.CONSTRUCTED)) {
            return false;
        }
        List<DataType> parts = DataTypeChecks.getNestedTypes(type);
        if (type.is(DataTypeRoot.ROW)) {
            InternalRow row = (InternalRow) value;
            return IntStream.range(0, parts.size())
                    .anyMatch(i -> wouldChange(row, i, parts.get(i)));
        }
        if (type.is(DataTypeRoot.ARRAY)) {
            return anyWouldChange((InternalArray) value, parts.get(0));
        }
        InternalMap map = (InternalMap) value;
        return anyWouldChange(map.keyArray(), parts.get(0))
                || (parts.size() > 1 && anyWouldChange(map.valueArray(), parts.get(1)));
    }

    private static boolean wouldChange(DataGetters values, int position, DataType type) {
        return wouldChange(InternalRowUtils.get(values, position, type), type);
    }

    private static boolean anyWouldChange(InternalArray array, DataType type) {
        return IntStream.range(0, array.size()).anyMatch(i -> wouldChange(array, i, type));
    }

    private static boolean isInLastSecond(long millis) {
        return millis < 0 && millis > -1000;
    }
}
