package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.source.LakeseamSource;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code t$changelog} and {@code t$changes} over a range that the log still has. */
class ChangeFormsTest extends IncrementsTest {
    private List<Row> ofFlussConnector(Model table, int count) throws Exception {
        List<Row> rows = new ArrayList<>();
        try (CloseableIterator<Row> stream =
                streaming().execute("SELECT * FROM " + shown(table, "$changelog")).collect()) {
            while (rows.size() < count) {
                rows.add(stream.next());
            }
        }
        return rows;
    }

    @ParameterizedTest
    @CsvSource({"FULL, ARROW, 8", "WAL, ARROW, 6", "FULL, COMPACTED, 8"})
    void theChangelogIsWhatFlussGives(String image, String format, int changes) throws Exception {
        Model table =
                fluss(
                                keyed().option("table.changelog.image", image)
                                        .option("table.log.format", format))
                        .put(1, "a", "one")
                        .put(2, "a", "two");
        String first = freeze(table);
        Instant start = table.mark();
        table.put(1, "a", "uno").delete(2, "a", null).delete(9, "a", null).put(3, "a", null);
        String second = freeze(table);
        Instant end = table.mark();
        table.put(3, "a", "tres").flush();
        List<Row> all = ofFlussConnector(table, changes);
        List<Row> inRange =
                all.stream()
                        .filter(row -> row.<Instant>getFieldAs(2).isAfter(start))
                        .filter(row -> row.<Instant>getFieldAs(2).isBefore(end))
                        .collect(toList());
        String query = "SELECT * FROM " + shown(table, "$changelog");

        assertThat(sql.explain(query)).contains("engine=[columnar]");
        assertSameRows(sql.rows(query), all);
        assertSameRows(sql.rows(query + between(start, end)), inRange);
        assertSameRows(
                sql.rows(query + hint("scan.after-context", first, "scan.context", second)),
                inRange);
        assertSameRows(streaming().rows(query + between(start, end)), inRange);
        assertThat(
                        sql.rows(
                                "SELECT k, _change_type FROM %s WHERE _change_type = 'delete' AND _log_offset >= 0",
                                shown(table, "$changelog")))
                .containsExactly(Row.of(2, "delete"));
    }

    @Test
    void aLogTablesChangelogIsItsRowsWithTheirOffsets() throws Exception {
        Model table = fluss(expiring().buckets(2)).put(0, 50, i -> Row.of(i, "a", "v" + i)).tier();
        table.put(50, 60, i -> Row.of(i, "a", null)).flush();
        List<Row> all = ofFlussConnector(table, 60);
        table.live().retireSegments();

        for (String engine : ENGINES) {
            assertSameRows(
                    sql.rows(
                            "SELECT * FROM "
                                    + shown(table, "$changelog")
                                    + hint("scan.engine", engine)),
                    all);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"FULL", "WAL"})
    void eachChangedKeyHasOneRow(String image) throws Exception {
        Model table =
                fluss(keyed().partitionedBy("p").option("table.changelog.image", image))
                        .put(1, 6, i -> Row.of(i, "a", "old"));
        String after = hint("scan.after-context", freeze(table));
        table.put(1, "a", "x").put(1, "a", "last").delete(2, "a", null);
        table.delete(3, "a", null).put(3, "a", "back").put(7, "b", "brief").delete(7, "b", null);
        table.put(1, "b", "new").flush();
        String changes = shown(table, "$changes");

        assertThat(sql.rows("SELECT * FROM " + changes + after))
                .containsExactlyInAnyOrder(
                        Row.of("+I", 1, "a", "last"),
                        Row.of("-D", 2, "a", "old"),
                        Row.of("+I", 3, "a", "back"),
                        Row.of("-D", 7, "b", "brief"),
                        Row.of("+I", 1, "b", "new"));
        assertThat(sql.rows("SELECT v FROM " + changes + after + " WHERE v IN ('x', 'back')"))
                .containsExactly(Row.of("back"));
        assertThat(sql.rows("SELECT v FROM " + changes + after + " WHERE k = 1 AND p = 'b'"))
                .containsExactly(Row.of("new"));
        assertThat(
                        sql.rows(
                                "SELECT _row_kind, COUNT(*) FROM "
                                        + changes
                                        + after
                                        + " GROUP BY _row_kind"))
                .containsExactlyInAnyOrder(Row.of("+I", 3L), Row.of("-D", 2L));
        assertThat(sql.rows("SELECT COUNT(*) FROM " + changes + after)).containsExactly(Row.of(5L));
        assertThat(
                        sql.rows(
                                "SELECT c.k, c._row_kind FROM %s%s c LEFT JOIN %s t ON c.k = t.k AND c.p = t.p WHERE t.k IS NULL",
                                changes, after, table))
                .containsExactlyInAnyOrder(Row.of(2, "-D"), Row.of(7, "-D"));
    }

    @Test
    void withNoStartTheChangesAreTheTable() throws Exception {
        Model table = fluss(keyed()).put(0, 20, i -> Row.of(i, "a", "old")).tier();
        table.put(1, "a", "new").delete(2, "a", null);

        assertSameRows(
                table.rows().stream().map(row -> Row.join(Row.of("+I"), row)).collect(toList()),
                sql.rows("SELECT * FROM " + shown(table, "$changes")));
    }

    @Test
    void netChangesSpill() throws Exception {
        Model table = fluss(keyed());
        String start = freeze(table);
        table.put(0, 60_000, i -> Row.of(i % 25_000, "a", "value " + i)).flush();

        assertSameRows(
                sql.rows(
                        "SELECT k, p, v FROM "
                                + shown(table, "$changes")
                                + hint("scan.after-context", start, "scan.memory", "64 kb")),
                table.rows());
        assertThat(sql.metric("bytesSpilled")).isPositive();
    }

    @Test
    void aDeclaredTableAndTheBuilderReadThemToo() throws Exception {
        Model table = fluss(keyed()).put(1, "a", "old");
        String start = freeze(table);
        table.delete(1, "a", null).flush();
        declare(
                sql,
                "net",
                table,
                "k INT, _row_kind STRING, origin STRING METADATA",
                "table",
                table.name() + "$changes",
                "scan.after-context",
                start);
        LakeseamSource source =
                LakeseamSource.builder()
                        .table(table.name() + "$changelog")
                        .options(stack.fluss())
                        .afterContext(ReadContexts.load(start))
                        .columns("_change_type")
                        .build();

        assertThat(sql.rows("SELECT * FROM net")).containsExactly(Row.of(1, "-D", "log"));
        assertThat(
                        stack.flink()
                                .environment(Map.of())
                                .fromSource(source, WatermarkStrategy.noWatermarks(), "changes")
                                .map(row -> row.getString(0).toString())
                                .executeAndCollect(5))
                .containsExactly("delete");
    }

    @Test
    void whatHasNoMeaningIsRefused() throws Exception {
        Model table = fluss(keyed());
        String changes = "SELECT * FROM " + shown(table, "$changes");
        Model clashing = fluss(TableShape.of("k INT NOT NULL, _row_kind STRING").key("k"));

        assertRefused(
                () -> sql.rows("SELECT * FROM " + shown(fluss(expiring()), "$changes")),
                "log table");
        assertRefused(
                () -> sql.rows("SELECT * FROM " + shown(clashing, "$changes")), "'_row_kind'");
        assertRefused(() -> streaming().rows(changes), "without an end");
        assertRefused(() -> sql.rows(changes + hint("scan.engine", "official")), "no such table");
        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + table
                                        + hint("scan.after-context", freeze(table))),
                "$changes");
    }
}
