package io.lakeseam.e2e.move;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;
import org.apache.fluss.client.initializer.OffsetsInitializer;
import org.apache.fluss.flink.source.FlussSource;
import org.apache.fluss.flink.source.deserializer.RowDataDeserializationSchema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A stream goes on from a savepoint of Fluss's source, and back, with no row lost or repeated. */
class MovedSourceTest extends StackTest {
    private static final String COLUMNS = "id INT NOT NULL, p STRING NOT NULL, v INT";

    /** Where Fluss's source finds a table's first rows. */
    enum History {
        LOG,
        KV_SNAPSHOT,
        LAKE
    }

    private SqlJob start(String type, String savepoint, String query) throws Exception {
        return new SqlJob(stack, Sessions.of(stack, type, "paimon", savepoint), query);
    }

    private static String partition(int id) {
        return "p" + id % 2;
    }

    /** The count and the sum of each partition. Only the job's own state keeps them right. */
    private static List<Row> totals(Model table, Predicate<Row> filter) {
        return table.rows(filter).stream()
                .collect(groupingBy(row -> row.getField(1)))
                .entrySet()
                .stream()
                .map(
                        group ->
                                Row.of(
                                        group.getKey(),
                                        (long) group.getValue().size(),
                                        group.getValue().stream()
                                                .mapToInt(row -> (int) row.getField(2))
                                                .sum()))
                .collect(toList());
    }

    @ParameterizedTest
    @CsvSource({
        "true, true, LAKE, true",
        "true, false, LAKE, false",
        "true, true, KV_SNAPSHOT, false",
        "false, true, LAKE, false",
        "false, false, LOG, true"
    })
    void aQueryKeepsItsStateBothWays(
            boolean keyed, boolean partitioned, History history, boolean filtered)
            throws Exception {
        TableShape shape =
                TableShape.of(COLUMNS)
                        .buckets(history == History.LOG ? 1 : 2, "id")
                        .option("table.datalake.enabled", "" + (history == History.LAKE));
        shape.option("scan.partition.discovery.interval", "200ms");
        Model table =
                fluss(
                        (keyed ? shape.key("id", "p") : shape)
                                .partitionedBy(partitioned ? new String[] {"p"} : new String[0]));
        table.put(0, 40, i -> Row.of(i, partition(i), i)).flush();
        if (history == History.LAKE) {
            table.tier().put(0, 10, i -> Row.of(i, partition(i), i + 1)).tier();
        } else if (history == History.KV_SNAPSHOT) {
            table.live().snapshotKv();
        }
        // The other buckets stay idle, so Fluss's source never notes that their history has ended.
        table.put(0, "p0", 100).flush();
        Predicate<Row> filter = row -> !filtered || (int) row.getField(0) < 30;
        String query =
                "SELECT p, COUNT(*), SUM(v) FROM "
                        + table.name()
                        + (filtered ? " WHERE id < 30 AND p <> 'x'" : "")
                        + " GROUP BY p";
        String savepoint = start("fluss", null, query).awaitRows(totals(table, filter)).stop();

        int round = 0;
        for (String type : List.of("lakeseam", "lakeseam", "fluss")) {
            int added = 1000 * ++round;
            table.put(0, 20, i -> Row.of(i, partition(i), added))
                    .put(1, "new" + round, added)
                    .flush();
            SqlJob job = start(type, savepoint, query).awaitRows(totals(table, filter));
            savepoint = job.awaitRows(totals(table.put(2, "p0", added + 1), filter)).stop();
        }
    }

    @Test
    void aWindowKeepsItsRowsAlthoughLakeseamWouldAssignWatermarksInTheSource() throws Exception {
        Model table =
                fluss(
                        TableShape.of("id INT, ts TIMESTAMP(3)")
                                .option("table.datalake.enabled", "false")
                                .option("schema.watermark.0.rowtime", "ts")
                                .option("schema.watermark.0.strategy.expr", "`ts`")
                                .option("schema.watermark.0.strategy.data-type", "TIMESTAMP(3)"));
        LocalDateTime noon = LocalDateTime.of(2026, 1, 1, 12, 0);
        String query =
                "SELECT window_start, COUNT(*) FROM TABLE(TUMBLE(TABLE "
                        + table.name()
                        + ", DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end";
        List<Row> closed = new ArrayList<>();
        String savepoint = null;
        table.put(0, noon);
        for (String type : List.of("fluss", "lakeseam", "lakeseam", "fluss")) {
            // Each window gets one row before a move, and one after it.
            LocalDateTime minute = noon.plusMinutes(closed.size());
            table.put(1, minute.plusSeconds(1)).put(2, minute.plusMinutes(1)).flush();
            closed.add(Row.of(minute, 2L));
            Sql session = Sessions.of(stack, type, "paimon", savepoint, "parallelism.default", "1");
            savepoint = new SqlJob(stack, session, query).awaitRows(closed).stop();
        }
    }

    @Test
    void aJobThatBeganWithLakeseamCanMoveToFlussAfterItsHistory() throws Exception {
        Model table =
                fluss(TableShape.of(COLUMNS).key("id").buckets(2))
                        .put(0, 40, i -> Row.of(i, partition(i), i))
                        .tier();
        String query = "SELECT p, COUNT(*), SUM(v) FROM " + table.name() + "%s GROUP BY p";
        String compatible = query.replace("%s", hint("scan.fluss-compatible", "true"));
        assertRefused(
                () -> start("lakeseam", null, compatible).awaitEnd(),
                table.name(),
                "scan.fluss-compatible");

        SqlJob first =
                start("lakeseam", null, query.replace("%s", ""))
                        .awaitRows(totals(table, row -> true));
        String savepoint =
                first.awaitRows(totals(table.put(0, 9, i -> Row.of(i, "p0", 7)), row -> true))
                        .stop();
        savepoint =
                start("lakeseam", savepoint, compatible)
                        .awaitRows(totals(table.put(3, "p1", 8), row -> true))
                        .stop();
        start("fluss", savepoint, query.replace("%s", ""))
                .awaitRows(totals(table.put(4, "p1", 9), row -> true));
    }

    private Recording recordWithFluss(Model table) {
        Source<RowData, ?, ?> source =
                FlussSource.<RowData>builder()
                        .setBootstrapServers(stack.servers().address())
                        .setDatabase("shop")
                        .setTable(table.live().name())
                        .setStartingOffsets(OffsetsInitializer.full())
                        .setDeserializationSchema(new RowDataDeserializationSchema())
                        .build();
        return new Recording(stack, source, table.type());
    }

    private LakeseamSourceBuilder ours(Model table) {
        return LakeseamSource.builder().table(table.name()).options(stack.fluss());
    }

    @Test
    void aDataStreamJobIsTakenOverOnlyAfterItsHistory() throws Exception {
        TableShape shape =
                TableShape.of(COLUMNS)
                        .key("id")
                        .buckets(2)
                        .option("table.datalake.enabled", "false");
        Model table = fluss(shape).put(0, 4000, i -> Row.of(i, "p", i)).flush();
        table.live().snapshotKv();
        String early = recordWithFluss(table).crawlFrom(10).start(1).stop();
        assertRefused(
                () ->
                        new Recording(stack, ours(table).unbounded().build())
                                .from(early)
                                .launch(1)
                                .awaitEnd(),
                table.name(),
                "let the history finish");
        assertRefused(
                () -> new Recording(stack, ours(table).build()).from(early).launch(1).awaitEnd(),
                table.name(),
                "another connector",
                "scan.engine to 'official'");

        Recording finishing = recordWithFluss(table).from(early).start(1);
        finishing.awaitRows(table.rows());
        String late = finishing.stop();
        table.put(0, 10, i -> Row.of(i, "q", 0)).flush();
        Recording moved = new Recording(stack, ours(table).unbounded().build()).from(late).start(3);
        moved.awaitRows(table.rows());
        assertThat(moved.rows()).hasSize(4020);
    }

    /** A watermark strategy with no timestamp assigner goes by these. */
    @Test
    void aFollowedRowHasTheRecordTimestampThatFlussGivesIt() throws Exception {
        Model table = fluss(TableShape.of(COLUMNS).option("table.datalake.enabled", "false"));
        Recording official = recordWithFluss(table).start(1);
        Recording own = new Recording(stack, ours(table).unbounded().build()).start(1);
        own.checkpoint();
        for (int i = 0; i < 20; i++) {
            table.put(i, "p", i).mark();
        }
        official.awaitRows(table.rows());
        own.awaitRows(table.rows());
        assertThat(own.timestamps())
                .hasSize(20)
                .doesNotHaveDuplicates()
                .isEqualTo(official.timestamps());
    }

    @Test
    void twoScansThatFlussMergesAreOneAfterTheMoveToo() throws Exception {
        Model table =
                fluss(
                        TableShape.of(COLUMNS)
                                .buckets(2, "id")
                                .option("table.datalake.enabled", "false"));
        String query =
                String.format(
                        "SELECT * FROM %s WHERE id = 1 UNION ALL SELECT * FROM %1$s WHERE id > 1",
                        table.name());
        String savepoint =
                start("fluss", null, query)
                        .awaitRows(table.put(1, 9, i -> Row.of(i, "p", 0)).rows())
                        .stop();
        start("lakeseam", savepoint, query)
                .awaitRows(table.put(1, 9, i -> Row.of(i, "p", 1)).rows());
    }
}
