package io.lakeseam.e2e.past;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.source.LakeseamSource;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The forms in which a past time is asked for, and what is refused. */
@Timeout(60)
class PastReadsTest extends StackTest {
    private static final ZoneId ZONE = ZoneId.of("Asia/Kolkata");

    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, v STRING").key("id").buckets(2);
    }

    private static TableShape log() {
        return TableShape.of("id INT NOT NULL, v STRING").buckets(2, "id");
    }

    private static TableShape expiring(TableShape shape, String ttl) {
        return shape.option("table.log.ttl", ttl).option("table.log.tiered.local-segments", "1");
    }

    private static String local(Instant time) {
        return DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").format(time.atZone(ZONE));
    }

    private static String asOf(Model table, Instant time) {
        return table + " FOR SYSTEM_TIME AS OF TIMESTAMP '" + local(time) + "'";
    }

    private static String between(Instant from, Instant to) {
        return hint(
                "scan.startup.mode",
                "timestamp",
                "scan.startup.timestamp",
                from.toString(),
                "scan.bounded.mode",
                "timestamp",
                "scan.bounded.timestamp",
                to.toString());
    }

    private Sql session(String mode, String... settings) {
        Map<String, String> all = map(settings);
        all.putAll(map("execution.runtime-mode", mode, "table.local-time-zone", ZONE.getId()));
        Sql session = stack.sql(all);
        session.execute("USE CATALOG fresh");
        return session;
    }

    private Instant earliest(Model table) throws Exception {
        return sql.rows("SELECT earliest_time FROM fresh.shop.`%s$past`", table.live().name())
                .get(0)
                .getFieldAs(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"BATCH", "STREAMING"})
    void everyFormGivesTheRowsOfThen(String mode) throws Exception {
        Model table = fluss(keyed()).put(0, 20, i -> Row.of(i, "lake")).tier().put(3, "tail");
        List<Row> then = table.rows();
        Instant time = table.mark();
        table.put(0, 30, i -> Row.of(i, "later")).tier().delete(3, null).flush();
        Sql session = session(mode);

        for (String scan :
                List.of(
                        asOf(table, time),
                        table + at(time),
                        table + hint("scan.timestamp", local(time)),
                        table
                                + hint(
                                        "scan.bounded.mode",
                                        "timestamp",
                                        "scan.bounded.timestamp",
                                        local(time)))) {
            assertSameRows(session.rows("SELECT * FROM " + scan), then);
        }
        declare(session, "declared", table, "id INT, v STRING");
        session.execute("CREATE TEMPORARY VIEW viewed AS SELECT * FROM " + table);
        session.execute(
                "CREATE TEMPORARY VIEW hinted AS SELECT * FROM "
                        + table
                        + hint("scan.engine", "sdk"));
        String hinted =
                "SELECT * FROM hinted FOR SYSTEM_TIME AS OF TIMESTAMP '" + local(time) + "'";
        assertSameRows(session.rows(hinted), then);
        assertThat(session.explain(hinted)).contains("engine=[sdk]");
        for (String name : List.of("declared", "viewed")) {
            assertSameRows(
                    session.rows(
                            "SELECT * FROM %s FOR SYSTEM_TIME AS OF TIMESTAMP '%s'",
                            name, local(time)),
                    then);
        }
        assertThat(session.rows("SELECT v FROM %s WHERE id = 3", asOf(table, time)))
                .containsExactly(Row.of("tail"));
        assertSameRows(
                Recording.bounded(
                        stack,
                        LakeseamSource.builder()
                                .table(table.name())
                                .options(stack.fluss())
                                .asOf(time)
                                .build()),
                then);
    }

    @ParameterizedTest
    @ValueSource(strings = {"BATCH true", "BATCH false", "STREAMING true"})
    void aQueryHasSeveralTimesOfOneTable(String setting) throws Exception {
        Model table = fluss(keyed()).put(0, 5, i -> Row.of(i, "a")).tier();
        Instant first = table.mark();
        Instant second = table.put(1, "b").delete(2, null).put(9, "b").mark();
        table.put(0, 7, i -> Row.of(i, "c")).tier();
        Sql session =
                session(setting.split(" ")[0], "lakeseam.optimizer.enabled", setting.split(" ")[1]);
        String diff =
                "SELECT a.id, b.id, b.v FROM "
                        + asOf(table, first)
                        + " AS a FULL JOIN "
                        + asOf(table, second)
                        + " AS b ON a.id = b.id WHERE a.v IS DISTINCT FROM b.v";

        assertSameRows(
                Rows.apply(session.rows(diff)),
                List.of(Row.of(1, 1, "b"), Row.of(2, null, null), Row.of(null, 9, "b")));
        assertThat(session.explain(diff).contains("FullOuterJoin"))
                .as("Flink's own join")
                .isEqualTo(!setting.equals("BATCH true"));
        assertSameRows(
                Rows.apply(
                        session.rows(
                                "SELECT id FROM %s WHERE id NOT IN (SELECT id FROM %s)",
                                asOf(table, first), asOf(table, second))),
                List.of(Row.of(2)));
        if (setting.startsWith("BATCH")) {
            assertSameRows(
                    session.rows(
                            "SELECT v FROM %s WHERE id = 1 UNION ALL SELECT v FROM %s WHERE id = 1 UNION ALL SELECT v FROM %s WHERE id = 1",
                            table, asOf(table, first), asOf(table, second)),
                    List.of(Row.of("a"), Row.of("b"), Row.of("c")));
        }
    }

    @Test
    void theJoinBuilderTakesATimeForEachSide() throws Exception {
        Model table = fluss(keyed()).put(1, "a").put(2, "a");
        Instant first = table.mark();
        Instant second = table.delete(1, null).mark();
        table.delete(2, null).flush();

        assertSameRows(
                Recording.bounded(
                        stack,
                        BucketJoinSource.builder()
                                .left(table.name())
                                .right(table.name())
                                .type(JoinType.ANTI)
                                .leftAsOf(first)
                                .rightAsOf(second)
                                .options(stack.fluss())
                                .build()),
                List.of(Row.of(1, "a")));
    }

    /** Fluss's own look-up is inexact in remote segments. */
    @Test
    void rangesThatMeetAtAStampHaveEachRowOnce() throws Exception {
        Model table = fluss(expiring(log(), "7d"));
        for (int i = 0; i < 60; i++) {
            table.put(i, "row").mark();
        }
        table.tier().live().retireSegments();
        Instant end = table.put(60, "row").mark();
        List<Instant> stamps =
                sql
                        .rows(
                                "SELECT `__timestamp` FROM paimon.shop.%s ORDER BY id",
                                table.live().name())
                        .stream()
                        .map(row -> row.<Instant>getFieldAs(0))
                        .collect(toList());

        List<Row> all = table.rows();
        assertSameRows(
                sql.rows(
                        "SELECT * FROM "
                                + table
                                + hint(
                                        "scan.bounded.mode",
                                        "timestamp",
                                        "scan.bounded.timestamp",
                                        stamps.get(17).toString())),
                all.subList(0, 17));
        assertSameRows(
                sql.rows("SELECT * FROM " + table + between(stamps.get(17), stamps.get(43))),
                all.subList(17, 43));
        assertSameRows(
                Recording.bounded(
                        stack,
                        LakeseamSource.builder()
                                .table(table.name())
                                .options(stack.fluss())
                                .startupTimestamp(stamps.get(43))
                                .boundedTimestamp(end)
                                .build()),
                all.subList(43, 61));
        assertSameRows(sql.rows("SELECT * FROM " + table + at(stamps.get(17))), all.subList(0, 18));
        assertThat(sql.rows("SELECT COUNT(*), SUM(id) FROM " + table + at(stamps.get(4))))
                .containsExactly(Row.of(5L, 10));
    }

    @Test
    void aKeyTableGivesItsChangesBetweenTwoTimes() throws Exception {
        Model table = fluss(keyed()).put(1, "a");
        Instant from = table.mark();
        Instant to = table.put(1, "b").mark();
        table.put(1, "c").tier();

        assertThat(streaming().rows("SELECT * FROM " + table + between(from, to)))
                .containsExactly(
                        Row.ofKind(RowKind.UPDATE_BEFORE, 1, "a"),
                        Row.ofKind(RowKind.UPDATE_AFTER, 1, "b"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aStreamGoesOnFromAPastTimeThroughACrash(boolean keyed) throws Exception {
        Model table = fluss(keyed ? keyed() : log()).put(0, 3000, i -> Row.of(i, "a"));
        Instant time = table.mark();
        table.put(2000, 4000, i -> Row.of(i, "b")).tier();
        Recording job =
                new Recording(
                                stack,
                                LakeseamSource.builder()
                                        .table(table.name())
                                        .options(stack.fluss())
                                        .asOf(time)
                                        .unbounded()
                                        .build())
                        .crawlFrom(500)
                        .start(2);

        job.checkpoint();
        job.crash();

        job.awaitRows(table.put(1, "c").rows());
    }

    @Test
    void anExpiredTimeIsRefusedWithTheEarliestThatIsNot() throws Exception {
        Model table = fluss(expiring(keyed(), "1ms")).put(0, 10, i -> Row.of(i, "a"));
        Instant lost = table.mark();
        List<Row> kept = table.put(0, 10, i -> Row.of(i, "b")).rows();
        table.tier().mark();
        table.live().retireSegments();
        table.put(0, 10, i -> Row.of(i, "c")).tier();
        Instant earliest = earliest(table);

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(lost)),
                table.name(),
                earliest.toString(),
                "table.log.ttl");
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(earliest.minusMillis(1))),
                earliest.toString());
        assertSameRows(sql.rows("SELECT * FROM " + table + at(earliest)), kept);
        // The rows of that time are gone, but the lake still has the changes since.
        assertThat(streaming().rows("SELECT * FROM " + table + between(lost, mark())))
                .filteredOn(row -> row.getField(0).equals(3))
                .containsExactly(
                        Row.ofKind(RowKind.UPDATE_BEFORE, 3, "a"),
                                Row.ofKind(RowKind.UPDATE_AFTER, 3, "b"),
                        Row.ofKind(RowKind.UPDATE_BEFORE, 3, "b"),
                                Row.ofKind(RowKind.UPDATE_AFTER, 3, "c"));
    }

    @Test
    void aLogTableNeedsOnlyItsNewestSnapshot() throws Exception {
        Model table = fluss(expiring(log(), "1ms")).put(0, 10, i -> Row.of(i, "a"));
        List<Row> then = table.rows();
        Instant time = table.mark();
        Instant last = table.put(0, 10, i -> Row.of(i, "b")).tier().mark();
        table.live().retireSegments();
        ReadContext context = ReadContexts.capture(table.name(), stack.fluss(), time);

        assertSameRows(sql.rows("SELECT * FROM " + table + at(time)), then);
        assertThat(context.toJson())
                .contains("\"version\" : 2", "\"until\" : " + time.toEpochMilli());
        assertThat(ReadContext.fromJson(context.toJson()).asOf()).isEqualTo(time);
        assertThat(ReadContexts.capture(table.name(), stack.fluss(), last).toJson())
                .contains("\"version\" : 1");
    }

    @Test
    void aDroppedPartitionIsReadFromTheLakeOrRefused() throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, p STRING NOT NULL, v STRING")
                                        .key("id", "p")
                                        .partitionedBy("p"))
                        .put(1, "a", "first")
                        .put(1, "b", "first");
        List<Row> first = table.rows();
        Instant inARound = table.mark();
        table.tier();
        Instant inTheLog = table.put(1, "a", "second").mark();
        table.put(1, "a", "third")
                .put(1, "new", "third")
                .tier()
                .live()
                .dropPartition(Map.of("p", "a"));

        for (int recreated = 0; recreated < 2; recreated++) {
            assertSameRows(sql.rows("SELECT * FROM " + table + at(inARound)), first);
            assertRefused(
                    () -> sql.rows("SELECT * FROM " + table + at(inTheLog)),
                    "partition a",
                    "dropped",
                    "earliest time");
            assertThat(sql.rows("SELECT v FROM %s WHERE p <> 'a'", table + at(inTheLog)))
                    .containsExactly(Row.of("first"));
            table.live().recreatePartition(Map.of("p", "a"));
            table.put(1, "a", "again").tier();
        }
    }

    @Test
    void aStoredStartAndAJoinTableGiveWayToATime() throws Exception {
        Model table =
                fluss(keyed().option("scan.startup.mode", "earliest")).put(1, "a").put(1, "b");
        Instant time = table.mark();
        table.put(2, "c").flush();
        Sql session = session("STREAMING");
        session.execute(
                "CREATE TEMPORARY TABLE joined (id INT) WITH ('connector' = 'lakeseam-join', 'left.table' = '%s', 'right.table' = '%1$s', %s)",
                table.name(), Sql.with(stack.fluss()));

        assertThat(session.rows("SELECT * FROM " + asOf(table, time)))
                .containsExactly(Row.of(1, "b"));
        assertThat(
                        session.rows(
                                "SELECT * FROM joined FOR SYSTEM_TIME AS OF TIMESTAMP '%s'",
                                local(time)))
                .containsExactly(Row.of(1));
    }

    @Test
    void whatCannotBeReadIsRefused() throws Exception {
        Instant before = mark();
        Model table = fluss(keyed()).put(1, "a");
        Instant time = table.mark();
        Instant future = time.plusSeconds(3600);
        String select = "SELECT * FROM " + table;

        assertRefused(() -> sql.rows(select + at(future)), table.name(), "future");
        assertRefused(() -> sql.rows(select + between(time, future)), "future");
        assertRefused(
                () ->
                        streaming()
                                .rows(
                                        select
                                                + hint(
                                                        "scan.startup.mode",
                                                        "timestamp",
                                                        "scan.startup.timestamp",
                                                        future.toString())),
                "future");
        assertRefused(
                () ->
                        sql.rows(
                                "CALL fresh.sys.freeze(table_name => '%s', path => '%s', as_of => '%s')",
                                table.name(), newFile(), future),
                "future");
        assertRefused(
                () -> sql.rows(select + at(before)), "created later", earliest(table).toString());
        assertRefused(() -> sql.rows(select + between(time, before)), "Swap");
        assertRefused(
                () -> sql.rows(select + hint("scan.bounded.mode", "timestamp")),
                "scan.bounded.timestamp");
        assertRefused(
                () -> sql.rows(select + hint("scan.timestamp", "yesterday")),
                "yesterday",
                "yyyy-MM-dd");
        assertRefused(
                () ->
                        sql.rows(
                                select
                                        + hint(
                                                "scan.timestamp",
                                                time.toString(),
                                                "scan.engine",
                                                "official")),
                "scan.timestamp");

        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM fresh.shop.`%s$seams`%s",
                                table.live().name(), at(time)),
                "as it is");
    }
}
