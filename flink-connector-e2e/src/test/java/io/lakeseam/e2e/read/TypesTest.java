package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every type that Fluss has, in every place where it allows it. */
class TypesTest extends StackTest {
    private final RandomRows random = new RandomRows(1);

    private Model fill(Model table) throws Exception {
        return table.put(0, 60, i -> random.row(table.type()))
                .tier()
                .put(0, 60, i -> random.row(table.type()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ARROW", "INDEXED", "COMPACTED"})
    void asValues(String logFormat) throws Exception {
        List<String> types = new ArrayList<>(RandomRows.FLAT_TYPES);
        types.addAll(RandomRows.NESTED_TYPES);
        assertReads(
                fill(
                        fluss(
                                TableShape.of(RandomRows.columns(types))
                                        .buckets(2)
                                        .option("table.log.format", logFormat))));
    }

    @Test
    void asValuesThatAreCopiedStraightFromArrow() throws Exception {
        List<String> types =
                RandomRows.FLAT_TYPES.stream()
                        .filter(type -> !type.matches("(BYTES|BINARY|CHAR|TIME\\(|DECIMAL\\(30).*"))
                        .collect(toList());
        Model table = fill(fluss(TableShape.of(RandomRows.columns(types) + ", nothing STRING")));
        assertReads(table.flush().write(new Row(types.size() + 1)));
    }

    @Test
    void asKeys() throws Exception {
        TableShape shape =
                TableShape.of(
                        RandomRows.columns(
                                        RandomRows.FLAT_TYPES.stream()
                                                .map(type -> type + " NOT NULL")
                                                .collect(toList()))
                                + ", v INT");
        Model table =
                fluss(
                        shape.key(
                                        shape.rowType()
                                                .getFieldNames()
                                                .subList(0, RandomRows.FLAT_TYPES.size())
                                                .toArray(new String[0]))
                                .buckets(3));
        table.put(0, 60, i -> new RandomRows(i).row(table.type())).live().snapshotKv();
        assertReads(table);
        table.tier()
                .put(
                        30,
                        90,
                        i -> {
                            Row row = new RandomRows(i).row(table.type());
                            row.setField(RandomRows.FLAT_TYPES.size(), -i);
                            return row;
                        });
        assertReads(table);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "p BOOLEAN, q TINYINT, r SMALLINT",
                "p INT, q BIGINT, r DATE",
                "p TIME(0), q TIMESTAMP(3), r TIMESTAMP_LTZ(6)",
                "p CHAR(3), q BINARY(2), r TIMESTAMP(9)",
                "p FLOAT, q DOUBLE, r TIMESTAMP(0)"
            })
    void asPartitionColumns(String columns) throws Exception {
        TableShape shape =
                TableShape.of(
                                "id INT NOT NULL, v INT, "
                                        + columns.replace(",", " NOT NULL,")
                                        + " NOT NULL")
                        .key("id", "p", "q", "r")
                        .partitionedBy("p", "q", "r");
        List<LogicalType> types = shape.rowType().getChildren();
        IntFunction<Row> row =
                i ->
                        Row.of(
                                i % 15,
                                i,
                                RandomRows.numbered(types.get(2), i % 3),
                                RandomRows.numbered(types.get(3), i % 3),
                                RandomRows.numbered(types.get(4), i % 3));
        assertReads(fluss(shape).put(0, 12, row).tier().put(12, 21, row));
    }

    @ParameterizedTest
    @CsvSource({"ARROW, false", "INDEXED, false", "ARROW, true"})
    void timesBefore1970(String format, boolean keyed) throws Exception {
        LocalDateTime time = LocalDateTime.of(1969, 12, 31, 23, 59, 58, 123_456_000);
        TableShape shape =
                TableShape.of("id INT NOT NULL, t TIMESTAMP(6), z TIMESTAMP_LTZ(9), c CHAR(2)")
                        .option("table.log.format", format)
                        .option("table.datalake.enabled", "false");
        Model table =
                fluss(keyed ? shape.key("id") : shape)
                        .put(1, time, time.plusNanos(789).toInstant(ZoneOffset.UTC), "ab")
                        .put(2, null, null, null);

        assertSameRows(sql.rows("SELECT * FROM " + table.flush()), table.rows());
        assertSameRows(sql.rows("SELECT t FROM " + table), List.of(Row.of(time), new Row(1)));
    }

    @Test
    void aNestedTimeThatFlussCannotGiveBack() throws Exception {
        LocalDateTime time = LocalDateTime.of(1969, 12, 31, 23, 59, 58, 123_456_000);
        Model table =
                fluss(
                                TableShape.of(
                                                "id INT, times ROW<t TIMESTAMP(6), c CHAR(1)>, plain ARRAY<TIMESTAMP(6)>")
                                        .option("table.datalake.enabled", "false"))
                        .put(1, Row.of(time, "c"), new LocalDateTime[] {time})
                        .flush();

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table), table.name(), "'times'", "before 1970");
        // Only a column that goes through Fluss's own view meets that fault.
        assertSameRows(sql.rows("SELECT id, plain[1] FROM " + table), List.of(Row.of(1, time)));
    }
}
