package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.flink.table.RowTypes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** A Fluss table, and the rows that it should have. It prints as its name in SQL. */
public final class Model {
    private final LiveTable live;
    private final int[] key;
    private final Map<Object, Row> rows = new LinkedHashMap<>();
    private RowType type;
    private Rows converter;
    private BinaryOperator<Row> merge = (old, next) -> next;
    private long appended;

    public Model(LiveTable live, TableShape shape) {
        this.live = live;
        this.type = shape.rowType();
        this.converter = new Rows(type);
        this.key = RowTypes.indexes(type, shape.primaryKey());
    }

    public LiveTable live() {
        return live;
    }

    public String name() {
        return "shop." + live.name();
    }

    public RowType type() {
        return type;
    }

    /** What the table's merge engine makes of a key's old row and its next. */
    public Model merging(BinaryOperator<Row> engine) {
        merge = engine;
        return this;
    }

    public Model put(Object... fields) {
        return write(Row.of(fields));
    }

    public Model delete(Object... fields) {
        return write(Row.ofKind(RowKind.DELETE, fields));
    }

    /** Writes a row for each number in {@code [from, to)}. */
    public Model put(int from, int to, IntFunction<Row> row) {
        IntStream.range(from, to).mapToObj(row).forEach(this::write);
        return this;
    }

    public Model write(Row row) {
        live.write(converter.internal(row));
        Object id = key.length == 0 ? appended++ : Row.project(row, key);
        if (row.getKind() == RowKind.DELETE) {
            rows.remove(Rows.withKind(RowKind.INSERT, (Row) id));
        } else {
            rows.merge(id, row, merge);
        }
        return this;
    }

    public Model tier() throws Exception {
        live.tier();
        return this;
    }

    public Model flush() {
        live.flush();
        return this;
    }

    public Model addColumn(String name, LogicalType added) throws Exception {
        live.addColumn(name, added);
        type =
                new RowType(
                        Stream.concat(
                                        type.getFields().stream(),
                                        Stream.of(new RowType.RowField(name, added)))
                                .collect(toList()));
        converter = new Rows(type);
        rows.replaceAll((id, row) -> Row.join(row, new Row(1)));
        return this;
    }

    /**
     * A time after all writes so far, and before all later ones. Nothing is stamped in its
     * millisecond.
     */
    public Instant mark() {
        live.flush();
        return StackTest.mark();
    }

    /** Forgets rows that the table has lost by other means than a write. */
    public void forget(Predicate<Row> lost) {
        rows.values().removeIf(lost);
    }

    /** The rows, once every write has been acknowledged. */
    public List<Row> rows() {
        live.flush();
        return new ArrayList<>(rows.values());
    }

    public List<Row> rows(Predicate<Row> filter) {
        return rows().stream().filter(filter).collect(toList());
    }

    @Override
    public String toString() {
        return "fresh." + name();
    }
}
