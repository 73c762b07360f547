package io.lakeseam.flink.testing;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.VectorColumn;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Turns rows, each a list of Java values, into batches of every kind, and batches into rows. */
public final class Batches {
    private Batches() {}

    /** Gives the rows in batches of drawn sizes and kinds, of which some are empty. */
    public static BatchReader<RowBatch> of(RowType type, List<List<Object>> rows, Random random) {
        List<RowBatch> batches = new ArrayList<>();
        for (int from = 0; from < rows.size(); ) {
            int to = Math.min(rows.size(), from + random.nextInt(300));
            batches.add(batch(type, rows.subList(from, to), random));
            from = to;
        }
        Iterator<RowBatch> next = batches.iterator();
        return () -> next.hasNext() ? next.next() : null;
    }

    /** The rows as objects, as binary rows, as columns, or as a selection of more rows. */
    public static RowBatch batch(RowType type, List<List<Object>> rows, Random random) {
        switch (random.nextInt(4)) {
            case 0:
                return RowBatch.of(rows.size(), i -> internal(type, rows.get(i)));
            case 1:
                return page(type, rows);
            case 2:
                return columns(type, rows);
            default:
                List<List<Object>> twice =
                        rows.stream().flatMap(row -> Stream.of(row, row)).collect(toList());
                byte[] everySecond = new byte[twice.size()];
                IntStream.range(0, rows.size()).forEach(i -> everySecond[2 * i + 1] = 1);
                Selection selection = new Selection().selectAll(columns(type, twice));
                selection.keep(everySecond);
                return selection;
        }
    }

    private static RowPage page(RowType type, List<List<Object>> rows) {
        RowEncoder encoder = new RowEncoder(type);
        RowPage page = new RowPage(type.getFieldCount(), 64);
        rows.forEach(row -> encoder.append(internal(type, row), page));
        return page;
    }

    private static RowBatch columns(RowType type, List<List<Object>> rows) {
        VectorColumn[] columns = new VectorColumn[type.getFieldCount()];
        for (int field = 0; field < columns.length; field++) {
            Vector values = new Vector(type.getTypeAt(field)).reset(rows.size());
            for (int i = 0; i < rows.size(); i++) {
                values.set(i, internal(type, rows.get(i)), field);
            }
            columns[field] = new VectorColumn(type.getTypeAt(field));
            columns[field].show(values);
        }
        return new ColumnBatch(columns).refill(rows.size(), 0, null);
    }

    private static RowData internal(RowType type, List<Object> row) {
        GenericRowData internal = new GenericRowData(row.size());
        for (int field = 0; field < row.size(); field++) {
            Object value = row.get(field);
            if (value instanceof BigDecimal) {
                DecimalType decimal = (DecimalType) type.getTypeAt(field);
                value =
                        DecimalData.fromBigDecimal(
                                (BigDecimal) value, decimal.getPrecision(), decimal.getScale());
            }
            internal.setField(
                    field, value instanceof String ? StringData.fromString((String) value) : value);
        }
        return internal;
    }

    /** Reads all rows. Each field must be the same whether it is read by row or as a vector. */
    public static List<List<Object>> read(RowType type, BatchReader<?> batches) throws IOException {
        List<List<Object>> rows = new ArrayList<>();
        for (RowBatch batch = batches.next(); batch != null; batch = batches.next()) {
            rows.addAll(read(type, batch));
        }
        return rows;
    }

    public static List<List<Object>> read(RowType type, RowBatch batch) {
        List<List<Object>> rows = new ArrayList<>();
        IntStream.range(0, batch.size()).forEach(i -> rows.add(new ArrayList<>()));
        Selection all = new Selection().selectAll(batch);
        for (int field = 0; field < type.getFieldCount(); field++) {
            LogicalType fieldType = type.getTypeAt(field).copy(true);
            RowData.FieldGetter getter = RowData.createFieldGetter(fieldType, field);
            List<Object> byRow = new ArrayList<>();
            for (int i = 0; i < batch.size(); i++) {
                byRow.add(external(getter.getFieldOrNull(batch.row(i))));
                rows.get(i).add(byRow.get(i));
            }
            assertThat(values(all.column(field, new Vector(fieldType)), batch.size()))
                    .isEqualTo(byRow);
        }
        return rows;
    }

    public static List<Object> values(Vector vector, int size) {
        return IntStream.range(0, size)
                .mapToObj(i -> vector.nulls[i] ? null : external(vector.object(i)))
                .collect(toList());
    }

    private static Object external(Object value) {
        if (value instanceof DecimalData) {
            return ((DecimalData) value).toBigDecimal();
        }
        return value instanceof StringData ? value.toString() : value;
    }

    /** How often each row occurs. */
    public static Map<List<Object>, Long> counted(List<List<Object>> rows) {
        return rows.stream().collect(groupingBy(row -> row, counting()));
    }
}
