package io.lakeseam.flink.join.declared;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Where each column of a join's result comes from, and so what each side must read. A side reads
 * its join keys first.
 */
@Internal
public final class JoinColumns {
    private JoinColumns() {}

    /** Refuses a declared column that the join cannot give. */
    public static void check(JoinedTables tables, RowType declared) {
        for (RowType.RowField column : declared.getFields()) {
            RowTypes.checkReadable(
                    tables,
                    new RowType(List.of(resultField(tables, column.getName()))),
                    new RowType(List.of(column)));
        }
    }

    /** A result column's place among a side's fields, to which it is added if it is new. Or -1. */
    private static int place(
            JoinedTables tables,
            JoinSide side,
            RowType.RowField column,
            List<RowType.RowField> fields) {
        String source = origins(tables, column.getName()).get(side);
        if (source == null) {
            return -1;
        }
        int index = new RowType(fields).getFieldIndex(source);
        LogicalType type =
                column.getType()
                        .copy(RowTypes.field(stored(tables, side), source).getType().isNullable());
        if (index < 0) {
            fields.add(new RowType.RowField(source, type));
            return fields.size() - 1;
        }
        if (Storage.of(type) == Storage.NESTED && !fields.get(index).getType().equals(type)) {
            throw tables.refusal("column '%s' is declared twice, with different types", source);
        }
        return index;
    }

    /**
     * Every column that the join can give, each under the name that a table would declare it by.
     */
    public static RowType all(JoinedTables tables) {
        Set<String> names = new LinkedHashSet<>();
        for (JoinSide side : sides(tables)) {
            for (String name : stored(tables, side).getFieldNames()) {
                names.add(
                        having(tables, name).size() == 1 || tables.isPair(name, name)
                                ? name
                                : side.label() + "_" + name);
            }
        }
        return new RowType(
                false, names.stream().map(name -> resultField(tables, name)).collect(toList()));
    }

    public static RowType.RowField resultField(JoinedTables tables, String name) {
        Map<JoinSide, String> origins = origins(tables, name);
        Function<JoinSide, LogicalType> types =
                side ->
                        RowTypes.field(stored(tables, side), origins.getOrDefault(side, name))
                                .getType();
        JoinSide first = origins.keySet().iterator().next();
        boolean nullable =
                origins.size() == 1
                        && (types.apply(first).isNullable()
                                || first.other().keepsUnmatched(tables.type()));
        for (JoinSide side : origins.keySet()) {
            nullable |= side.keepsUnmatched(tables.type()) && types.apply(side).isNullable();
        }
        return new RowType.RowField(name, types.apply(first).copy(nullable));
    }

    /**
     * Finds the stored column behind a result column. A join key with one name is on both sides.
     */
    private static Map<JoinSide, String> origins(JoinedTables tables, String name) {
        List<JoinSide> sides = having(tables, name);
        Map<JoinSide, String> origins = new EnumMap<>(JoinSide.class);
        if (sides.size() == 2 && !tables.isPair(name, name)) {
            throw tables.refusal(
                    "both have a column '%s' that is no join key, so declare it as 'left_%1$s' or 'right_%1$s'",
                    name);
        }
        sides.forEach(side -> origins.put(side, name));
        for (JoinSide side : sides.isEmpty() ? sides(tables) : List.<JoinSide>of()) {
            String prefix = side.label() + "_";
            if (name.startsWith(prefix)
                    && stored(tables, side).getFieldIndex(name.substring(prefix.length())) >= 0) {
                origins.put(side, name.substring(prefix.length()));
            }
        }
        if (origins.isEmpty()) {
            throw tables.refusal(
                    JoinSide.RIGHT.isInResult(tables.type())
                            ? "the column '%s' is on neither side"
                            : "the column '%s' is not on the left side, which is all that this join gives",
                    name);
        }
        return origins;
    }

    private static List<JoinSide> having(JoinedTables tables, String name) {
        return sides(tables).stream()
                .filter(side -> stored(tables, side).getFieldIndex(name) >= 0)
                .collect(toList());
    }

    private static List<JoinSide> sides(JoinedTables tables) {
        return JoinSide.RIGHT.isInResult(tables.type())
                ? List.of(JoinSide.values())
                : List.of(JoinSide.LEFT);
    }

    private static RowType stored(JoinedTables tables, JoinSide side) {
        return tables.table(side).layout().rowType();
    }

    /**
     * One side of the join.
     *
     * @param filter is on the result. The side only skips by it, and the query applies it again.
     */
    static JoinNode.Input input(JoinedTables tables, JoinSide side, RowType result, Filter filter) {
        List<String> keys = List.copyOf(new LinkedHashSet<>(tables.keys(side)));
        List<RowType.RowField> fields =
                new ArrayList<>(RowTypes.select(stored(tables, side), keys).getFields());
        int[] positions =
                result.getFields().stream()
                        .mapToInt(column -> place(tables, side, column, fields))
                        .toArray();
        RowType read = new RowType(false, fields);
        Filter skipping = filter.rename(name -> pushable(tables, side, name));
        PlanNode scan = new ScanNode(new ScanSpec(tables.table(side), read, skipping));
        return new JoinNode.Input(scan, RowTypes.indexes(read, tables.keys(side)), positions);
    }

    /**
     * The column of one side that a condition on a result column may be pushed to. Null if skipping
     * that side's rows could change a result row that passes the filter.
     */
    private static @Nullable String pushable(JoinedTables tables, JoinSide side, String name) {
        Map<JoinSide, String> origins = origins(tables, name);
        if (origins.size() == 2) {
            return name;
        }
        JoinSide owner = origins.keySet().iterator().next();
        if (owner.other().keepsUnmatched(tables.type())) {
            return null;
        }
        int key = tables.keys(owner).indexOf(origins.get(owner));
        return owner == side ? origins.get(owner) : key < 0 ? null : tables.keys(side).get(key);
    }
}
