package io.lakeseam.e2e.tables;

import io.lakeseam.e2e.support.RandomRows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;

/** A column of a generated table, and the habit of its values. */
final class Column {
    private static final Pattern BLANK_AT_AN_END = Pattern.compile(" [,=}\\]]");

    /** Stays through renames, as Paimon's field id does. */
    final int id;

    String name;
    LogicalType type;

    /** Of a hundred values. */
    final int nulls;

    /** Values are drawn afresh if this is 0, and else from that many. */
    final int distinct;

    /** How a table that merges rows combines the column's values. */
    Aggregate function = Aggregate.LAST_NON_NULL_VALUE;

    /** Whether it is in the sequence group of a partial-update table. */
    boolean grouped;

    private LogicalType unbounded;

    /** The types that it has had, with the current one last. */
    private final List<LogicalType> types = new ArrayList<>();

    /** Each value that was drawn, in every type that it has had since. */
    private final List<List<Object>> drawn = new ArrayList<>();

    Column(int id, String name, String type, int nulls, int distinct) {
        this.id = id;
        this.name = name;
        this.type = parse(type);
        this.nulls = nulls;
        this.distinct = distinct;
        types.add(this.type);
        this.unbounded = unbounded(this.type);
    }

    static LogicalType parse(String type) {
        return LogicalTypeParser.parse(type, Column.class.getClassLoader());
    }

    Object draw(RandomRows random) {
        if (random.below(100) < nulls) {
            return null;
        }
        Object value =
                function.narrow(
                        fitted(
                                distinct == 0
                                        ? random.value(type.copy(false))
                                        : RandomRows.numbered(type, random.below(distinct))),
                        type,
                        random);
        drawn.add(new ArrayList<>(List.of(value)));
        return value;
    }

    /** Cuts strings and bytes to their declared lengths, which the random values ignore. */
    private Object fitted(Object value) {
        return CastModel.cast(value, unbounded, type);
    }

    private static LogicalType unbounded(LogicalType type) {
        return parse(
                type.asSerializableString()
                        .replaceAll("(VARCHAR|VARBINARY)\\(\\d+\\)", "$1(2147483647)"));
    }

    /** Whether no stored deletion can make Paimon's own reader start this column afresh. */
    boolean outlivesADeletion() {
        return function == Aggregate.FIRST_VALUE
                || function == Aggregate.FIRST_NON_NULL_VALUE
                || (!type.isNullable()
                        && (function == Aggregate.LISTAGG || function.sketch != null));
    }

    boolean hasOptions() {
        return grouped || function != Aggregate.LAST_NON_NULL_VALUE;
    }

    /**
     * Whether every value has a cast to a type, and the same one from each type that a file may
     * have it in. Paimon casts straight from the file's type, so otherwise the result would depend
     * on when the table was last compacted.
     */
    boolean castsTo(LogicalType to, boolean mayGiveNull) {
        try {
            return types.stream().allMatch(old -> CastModel.hasCast(old, to))
                    && drawn.stream().allMatch(forms -> castAlike(forms, to, mayGiveNull));
        } catch (RuntimeException e) {
            return false;
        }
    }

    private boolean castAlike(List<Object> forms, LogicalType to, boolean mayGiveNull) {
        Set<Row> results = new HashSet<>();
        for (int i = 0; i < forms.size(); i++) {
            results.add(
                    Row.of(
                            CastModel.cast(
                                    forms.get(i), types.get(types.size() - forms.size() + i), to)));
        }
        return results.size() == 1 && (mayGiveNull || !results.contains(new Row(1)));
    }

    /** Whether a string, also a nested one, would end in a blank after a cast. */
    boolean endsInABlankAs(LogicalType to) {
        return drawn.stream()
                .map(
                        forms ->
                                Row.of(CastModel.cast(forms.get(forms.size() - 1), type, to))
                                        .toString())
                .anyMatch(BLANK_AT_AN_END.asPredicate());
    }

    void become(LogicalType to) {
        drawn.forEach(forms -> forms.add(CastModel.cast(forms.get(forms.size() - 1), type, to)));
        types.add(to);
        type = to;
        unbounded = unbounded(to);
    }

    /** A value whose elements are in one order, if the column's function promises none. */
    Object ordered(Object value) {
        if (value != null && function.sketch != null) {
            return function.sketch.parts(value);
        }
        if (value == null || !function.shuffles()) {
            return value;
        }
        Object[] elements = ((Object[]) value).clone();
        Arrays.sort(
                elements,
                Comparator.comparing(
                        element ->
                                (Integer)
                                        (element instanceof Row
                                                ? ((Row) element).getField(0)
                                                : element)));
        return elements;
    }

    String quoted() {
        return quoted(name);
    }

    static String quoted(String name) {
        return "`" + name.replace("`", "``") + "`";
    }

    @Override
    public String toString() {
        return quoted() + " " + type.asSerializableString();
    }
}
