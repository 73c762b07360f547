package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.toCollection;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.flink.compat.Line;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;

/** Draws an ALTER TABLE, runs it through Lakeseam's catalog, and tells the model. */
final class Alterations {
    private static final List<String> NARROW_TYPES =
            List.of(
                    "VARCHAR(3)",
                    "CHAR(12)",
                    "CHAR(1)",
                    "DECIMAL(5, 1)",
                    "VARBINARY(2)",
                    "TIMESTAMP(1)");
    private static final int FIRST_VALUE_COLUMN = TableModel.NUMBER + 1;

    private final Sql sql;
    private final RandomRows random;
    private final GeneratedTable table;
    private final List<Column> columns;

    Alterations(Sql sql, RandomRows random, GeneratedTable table) {
        this.sql = sql;
        this.random = random;
        this.table = table;
        this.columns = table.columns;
    }

    void draw() throws Exception {
        int at = valueColumn();
        switch (random.below(12)) {
            case 0:
                add();
                break;
            case 1:
                rename(columns.get(at));
                break;
            case 2:
                drop(at);
                break;
            case 3:
                move(at, valueColumn());
                break;
            case 4:
            case 5:
                switchMerging();
                break;
            case 6:
                setOption();
                break;
            default:
                // A key table's key cannot change its type, and an append table's bucket key can.
                if (!table.isKeyed() && random.oneIn(3)) {
                    widenKey(TableModel.KEY);
                    widenKey(TableModel.ID);
                }
                for (int i = FIRST_VALUE_COLUMN; i < columns.size(); i++) {
                    modify(i);
                }
        }
    }

    private int valueColumn() {
        return FIRST_VALUE_COLUMN + random.below(columns.size() - FIRST_VALUE_COLUMN);
    }

    private void add() {
        Column added = table.valueColumn(random.oneIn(3));
        alter("ADD " + added);
        columns.add(added);
        table.change(row -> Row.join(row, new Row(1)));
    }

    void rename(Column column) {
        if (column.function == Aggregate.NESTED_UPDATE_LIMITED) {
            // Paimon refuses this, since it leaves the count-limit under the old name.
            return;
        }
        String renamed = column.hasOptions() ? table.plainName() : table.name();
        alter("RENAME " + column.quoted() + " TO " + Column.quoted(renamed));
        table.free(column.name);
        column.name = renamed;
    }

    /** Paimon refuses to drop a column that an option names. */
    private void drop(int at) {
        if (columns.size() > FIRST_VALUE_COLUMN + 1 && !columns.get(at).hasOptions()) {
            Column column = columns.remove(at);
            alter("DROP " + column.quoted());
            table.free(column.name);
            table.change(
                    row ->
                            Row.project(
                                    row,
                                    IntStream.range(0, row.getArity())
                                            .filter(i -> i != at)
                                            .toArray()));
        }
    }

    private void move(int from, int to) {
        if (from != to) {
            List<Integer> order =
                    IntStream.range(0, columns.size())
                            .boxed()
                            .collect(toCollection(ArrayList::new));
            order.add(to, order.remove(from));
            columns.add(to, columns.remove(from));
            alter("MODIFY " + columns.get(to) + " AFTER " + columns.get(to - 1).quoted());
            table.change(row -> Row.project(row, order.stream().mapToInt(i -> i).toArray()));
        }
    }

    private void widenKey(int at) {
        if (columns.get(at)
                .type
                .isAnyOf(
                        LogicalTypeRoot.TINYINT,
                        LogicalTypeRoot.SMALLINT,
                        LogicalTypeRoot.INTEGER)) {
            modify(at, Column.parse("BIGINT NOT NULL"));
            // Paimon prunes buckets by the new type's hash.
            table.misleadsPaimonsFilters = true;
        }
    }

    private void modify(int at) {
        Column column = columns.get(at);
        // A cast that gives NULL lets an older value through, unless a compaction came first.
        boolean mayGiveNull = !table.merges() || column.type.is(LogicalTypeFamily.CONSTRUCTED);
        for (int tries = 0; tries < 20 && column.function.commutesWithCasts(); tries++) {
            LogicalType type = changed(column.type);
            if (!type.equals(column.type)
                    && table.takes(type)
                    && column.castsTo(type, mayGiveNull)
                    && !table.trims(column, type)) {
                modify(at, type);
                table.misleadsPaimon = true;
                return;
            }
        }
    }

    private void modify(int at, LogicalType type) {
        Column column = columns.get(at);
        LogicalType old = column.type;
        column.become(type);
        alter("MODIFY " + column);
        table.change(
                row -> {
                    Row cast = Rows.comparable(row);
                    cast.setField(at, CastModel.cast(row.getField(at), old, type));
                    return cast;
                });
    }

    /** The type with one part changed, added or dropped. */
    private LogicalType changed(LogicalType type) {
        List<LogicalType> parts = type.getChildren();
        switch (type.getTypeRoot()) {
            case ARRAY:
                return new ArrayType(type.isNullable(), changed(parts.get(0)));
            case MAP:
                return new MapType(type.isNullable(), parts.get(0), changed(parts.get(1)));
            case MULTISET:
                return type;
            case ROW:
                return changedRow((RowType) type);
            default:
                LogicalType flat =
                        Column.parse(
                                random.pick(
                                        random.oneIn(4) ? NARROW_TYPES : RandomRows.FLAT_TYPES));
                return CastModel.isAllowed(type.copy(true), flat)
                        ? flat.copy(type.isNullable() || random.oneIn(2))
                        : type;
        }
    }

    private LogicalType changedRow(RowType type) {
        List<RowType.RowField> fields = new ArrayList<>(type.getFields());
        int at = random.below(fields.size());
        // The rows of a nested_update keep their first field, which the generator fills.
        boolean hasId = fields.get(0).getName().equals("id");
        if (random.oneIn(4)) {
            fields.add(
                    Math.max(at, hasId ? 1 : 0),
                    new RowType.RowField(
                            table.plainName(), Column.parse(random.pick(RandomRows.FLAT_TYPES))));
        } else if (hasId && at == 0) {
            return type;
        } else if (fields.size() > 1 && random.oneIn(4)) {
            fields.remove(at);
        } else {
            fields.set(
                    at,
                    new RowType.RowField(
                            fields.get(at).getName(), changed(fields.get(at).getType())));
        }
        return new RowType(type.isNullable(), fields);
    }

    private void switchMerging() {
        if (!table.isKeyed() || table.engine.equals("first-row")) {
            return;
        }
        boolean vectors = Boolean.parseBoolean(table.options.get("deletion-vectors.enabled"));
        if (table.mayHaveVectors() && random.oneIn(2)) {
            if (Line.PAIMON.startsWith("2.")) {
                set("deletion-vectors.modifiable", "true");
            }
            set("deletion-vectors.enabled", Boolean.toString(!vectors));
        } else {
            set(
                    "changelog-producer",
                    random.pick("none", "input", "lookup", vectors ? "none" : "full-compaction"));
        }
        table.misleadsPaimon = true;
        table.switched = true;
    }

    private void setOption() {
        switch (random.below(4)) {
            case 0:
                set("metadata.stats-mode", random.pick("truncate(2)", "full", "counts", "none"));
                break;
            case 1:
                set("target-file-size", random.pick("20kb", "128mb"));
                break;
            case 2:
                set("file-index.bloom-filter.columns", "id");
                break;
            default:
                // Parquet holds every name and type.
                set("file.format", "parquet");
        }
    }

    private void set(String key, String value) {
        alter("SET (" + Sql.with(Map.of(key, value)) + ")");
        table.options.put(key, value);
    }

    private void alter(String change) {
        table.script.add("ALTER TABLE " + change);
        sql.execute("ALTER TABLE lake.shop." + table.name + " " + change);
    }
}
