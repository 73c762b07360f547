package io.lakeseam.flink.table;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.error.Suggestions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Selects and compares Flink row types by field name. */
@Internal
public final class RowTypes {
    private RowTypes() {}

    public static RowType select(RowType type, List<String> names) {
        return new RowType(false, names.stream().map(name -> field(type, name)).collect(toList()));
    }

    /** The fields of one type, and then those of another whose names it lacks. */
    public static RowType union(RowType first, RowType second) {
        List<RowType.RowField> fields = new ArrayList<>(first.getFields());
        second.getFields().stream()
                .filter(field -> first.getFieldIndex(field.getName()) < 0)
                .forEach(fields::add);
        return new RowType(fields);
    }

    public static RowType.RowField field(RowType type, String name) {
        return type.getFields().get(type.getFieldIndex(name));
    }

    /** For many look-ups: Flink's own walks through the fields each time. */
    public static Map<String, Integer> indexByName(RowType type) {
        Map<String, Integer> places = new HashMap<>();
        type.getFields().forEach(field -> places.put(field.getName(), places.size()));
        return places;
    }

    public static int[] indexes(RowType type, List<String> names) {
        return names.stream().mapToInt(type::getFieldIndex).toArray();
    }

    /** The field with that name, or an error that suggests the nearest one. */
    public static RowType.RowField require(Object table, RowType type, String name) {
        if (type.getFieldIndex(name) < 0) {
            throw refuse(
                    "%s has no column '%s'.%s Its columns are %s.",
                    table,
                    name,
                    Suggestions.suggest(name, type.getFieldNames()),
                    type.getFieldNames());
        }
        return field(type, name);
    }

    /** The columns that a builder was asked for, or an error if a name repeats. */
    public static RowType chosen(
            Object table, List<String> names, Function<String, RowType.RowField> fields) {
        if (Set.copyOf(names).size() < names.size()) {
            throw refuse(
                    "The columns to read from %s repeat a name: %s. Name each once.", table, names);
        }
        return new RowType(false, names.stream().map(fields).collect(toList()));
    }

    /** Refuses declared columns that the table lacks, or whose type cannot hold its values. */
    public static void checkReadable(Object table, RowType stored, RowType declared) {
        check("read", table, stored, declared, (own, given) -> fits(own, given, true));
    }

    /** Refuses declared columns that the table lacks or cannot hold. Nulls are checked by row. */
    public static void checkWritable(Object table, RowType stored, RowType declared) {
        check("write", table, stored, declared, (own, given) -> fits(given, own, false));
    }

    /** Refuses input fields whose binary form differs from that of the table's columns. */
    public static void checkSameStorage(Object table, RowType stored, RowType input) {
        check(
                "write",
                table,
                stored,
                input,
                (own, given) -> new ValueType(own).isHeldAs(new ValueType(given)));
    }

    /** Whether equal values of the two types are equal Java objects. */
    public static boolean sameValues(LogicalType a, LogicalType b) {
        return Storage.of(a) != Storage.BINARY && (fits(a, b, false) || fits(b, a, false));
    }

    private static void check(
            String verb,
            Object table,
            RowType stored,
            RowType declared,
            BiPredicate<LogicalType, LogicalType> matches) {
        Map<String, Integer> places = indexByName(stored);
        for (RowType.RowField column : declared.getFields()) {
            Integer place = places.get(column.getName());
            LogicalType actual =
                    place == null
                            ? require(table, stored, column.getName()).getType()
                            : stored.getTypeAt(place);
            if (!matches.test(actual, column.getType())) {
                throw refuse(
                        "Cannot %s %s: column '%s' is declared as %s, but the table has %s. Declare it with the table's type, and CAST in the query.",
                        verb,
                        table,
                        column.getName(),
                        column.getType().asSummaryString(),
                        actual.asSummaryString());
            }
        }
    }

    /** Whether every value of one type is a value of the other, with the same bytes. */
    private static boolean fits(LogicalType from, LogicalType to, boolean reading) {
        if (reading && from.isNullable() && !to.isNullable()) {
            return false;
        }
        switch (to.getTypeRoot()) {
            case VARCHAR:
                return from.is(LogicalTypeFamily.CHARACTER_STRING)
                        && LogicalTypeChecks.getLength(from) <= LogicalTypeChecks.getLength(to);
            case VARBINARY:
                return from.is(LogicalTypeFamily.BINARY_STRING)
                        && LogicalTypeChecks.getLength(from) <= LogicalTypeChecks.getLength(to);
            case TIME_WITHOUT_TIME_ZONE:
                // Flink's planner drops the precision of TIME, and the value is milliseconds
                // anyway.
                return from.getTypeRoot() == to.getTypeRoot();
            case ROW:
            case ARRAY:
            case MAP:
            case MULTISET:
                return from.getTypeRoot() == to.getTypeRoot() && childrenFit(from, to, reading);
            default:
                return from.copy(true).equals(to.copy(true));
        }
    }

    private static boolean childrenFit(LogicalType from, LogicalType to, boolean reading) {
        if (to instanceof RowType) {
            RowType source = (RowType) from;
            RowType target = (RowType) to;
            // A read may leave nested fields out. A write passes the bytes on as they are.
            boolean named =
                    reading
                            ? source.getFieldNames().containsAll(target.getFieldNames())
                            : source.getFieldNames().equals(target.getFieldNames());
            Predicate<RowType.RowField> fit =
                    f -> fits(field(source, f.getName()).getType(), f.getType(), reading);
            return named && target.getFields().stream().allMatch(fit);
        }
        return IntStream.range(0, to.getChildren().size())
                .allMatch(i -> fits(from.getChildren().get(i), to.getChildren().get(i), reading));
    }

    /**
     * Which child of a stored type a child of the wanted one is, or -1. A row's fields go by name.
     */
    public static int partOf(LogicalType stored, LogicalType wanted, int part) {
        return stored instanceof RowType
                ? fieldOf(
                        (RowType) stored, ((RowType) wanted).getFields().get(part).getName(), part)
                : part;
    }

    /** A field is mostly in the same place on both sides, which saves the search in a wide row. */
    private static int fieldOf(RowType type, String name, int likely) {
        return likely < type.getFieldCount() && type.getFields().get(likely).getName().equals(name)
                ? likely
                : type.getFieldIndex(name);
    }

    /**
     * Whether each wanted part is stored, at any depth, and has a stored type that passes a test.
     */
    public static boolean hasParts(
            LogicalType stored, LogicalType wanted, Predicate<LogicalType> test) {
        List<LogicalType> parts = wanted.getChildren();
        List<LogicalType> sources = stored.getChildren();
        for (int i = 0; i < parts.size(); i++) {
            int source = partOf(stored, wanted, i);
            if (source < 0 || !hasParts(sources.get(source), parts.get(i), test)) {
                return false;
            }
        }
        return test.test(stored);
    }

    /** A type with other fields. Making one takes Flink quadratic time, so an equal one is kept. */
    public static RowType withFields(RowType type, List<RowType.RowField> fields) {
        return fields.equals(type.getFields()) ? type : new RowType(type.isNullable(), fields);
    }
}
