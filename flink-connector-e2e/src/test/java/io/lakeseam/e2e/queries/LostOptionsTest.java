package io.lakeseam.e2e.queries;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.table.api.PlannerConfig;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A time or a hint that Flink would lose on the way to the source stops the statement. */
class LostOptionsTest extends StackTest {
    private String source;
    private String asOf;

    @BeforeEach
    void twoSnapshots() throws Exception {
        source = paimon(TableShape.of("k INT NOT NULL").key("k").buckets(1), List.of(Row.of(1)));
        asOf =
                " FOR SYSTEM_TIME AS OF TIMESTAMP '"
                        + DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS")
                                .format(mark().atZone(ZoneId.systemDefault()))
                        + "'";
        PaimonRows.write(stack.warehouse().table(source), List.of(Row.of(2)));
    }

    private Sql declaring(Sql session) {
        session.execute("USE CATALOG lake");
        session.execute(
                "CREATE TEMPORARY TABLE declared (k INT NOT NULL) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', 'paimon.warehouse' = '%s')",
                source, stack.warehouse().path());
        return session;
    }

    private Sql joining(Sql session) {
        session.execute("USE CATALOG lake");
        session.execute(
                "CREATE TEMPORARY TABLE joined (k INT NOT NULL) WITH ('connector' = 'lakeseam-join', 'left.table' = 'shop.%s', 'right.table' = 'shop.%1$s', 'join.type' = 'semi', 'paimon.warehouse' = '%s')",
                source, stack.warehouse().path());
        return session;
    }

    private static Sql withoutRules(Sql session) {
        session.tables().getConfig().setPlannerConfig(new PlannerConfig() {});
        return session;
    }

    private List<Row> compileAndRun(Sql session, String query) throws Exception {
        String target = paimon(TableShape.of("k INT"));
        String plan =
                session.tables()
                        .compilePlanSql("INSERT INTO " + target + " " + query)
                        .asJsonString();
        session.tables().executePlan(PlanReference.fromJsonString(plan)).await();
        return stored(target);
    }

    @Test
    void aHintThatACompiledPlanWouldLose() throws Exception {
        String first = hint("scan.snapshot-id", "1", "scan.bounded.mode", "latest-offset");
        Sql session = declaring(streaming());
        assertRefused(
                () -> compileAndRun(session, "SELECT k FROM declared" + first),
                "declared",
                "scan.snapshot-id",
                "Declare");
        for (Sql each : List.of(session, declaring(withoutRules(streaming())))) {
            if (Line.PLANS_KEEP_HINTS) {
                assertSameRows(
                        compileAndRun(each, "SELECT k FROM " + source + first), List.of(Row.of(1)));
            } else {
                assertRefused(
                        () -> compileAndRun(each, "SELECT k FROM " + source + first),
                        source,
                        "scan.snapshot-id");
            }
        }
        session.execute(
                "CREATE TEMPORARY TABLE pinned WITH ('scan.snapshot-id' = '1', 'scan.bounded.mode' = 'latest-offset') LIKE declared");
        assertSameRows(
                compileAndRun(session, "SELECT k FROM pinned" + hint("scan.parallelism", "1")),
                List.of(Row.of(1)));
        if (Line.PLANS_KEEP_HINTS) {
            // That Flink compiles batch plans too, which must keep the filter.
            assertSameRows(
                    compileAndRun(
                            declaring(sql),
                            "SELECT k FROM " + source + " WHERE k <> 1 AND k + 1 > k"),
                    List.of(Row.of(2)));
        }
    }

    @Test
    void aDeclaredTablesHintInAPlanWithoutTheRules() throws Exception {
        Sql session = declaring(withoutRules(streaming()));
        session.execute(
                "CREATE TEMPORARY TABLE ending WITH ('scan.bounded.mode' = 'latest-offset') LIKE declared");
        String hinted = "SELECT k FROM ending" + hint("scan.snapshot-id", "1");

        assertRefused(() -> compileAndRun(session, hinted), "ending", "hint", "Declare");
        assertRefused(
                () ->
                        session.execute(
                                "COMPILE PLAN '%s' FOR INSERT INTO declared %s",
                                stack.directory().resolve(newName() + ".json"), hinted),
                "ending",
                "hint");
        assertSameRows(
                compileAndRun(session, "SELECT k FROM ending"), List.of(Row.of(1), Row.of(2)));
    }

    @Test
    void aSinksHintInAPlanWithoutTheRules() throws Exception {
        Sql session =
                declaring(
                        withoutRules(
                                streaming("table.plan.compile.catalog-objects", "IDENTIFIER")));
        String elsewhere = hint("table", "shop." + paimon(TableShape.of("k INT NOT NULL")));

        for (String target : List.of("declared", source)) {
            assertRefused(
                    () ->
                            session.tables()
                                    .compilePlanSql(
                                            "INSERT INTO " + target + elsewhere + " VALUES (3)"),
                    target,
                    "hint");
        }
    }

    @Test
    void aDeclaredJoinsHintInAPlan() throws Exception {
        String query = "SELECT k FROM joined" + hint("left.scan.snapshot-id", "1");

        assertRefused(
                () -> compileAndRun(joining(streaming()), query),
                "joined",
                "left.scan.snapshot-id");
        assertRefused(
                () -> compileAndRun(joining(withoutRules(streaming())), query), "joined", "hint");
    }

    @Test
    void theTimeOfADeclaredJoinWithoutTheRules() throws Exception {
        joining(withoutRules(sql));

        assertRefused(() -> sql.rows("SELECT k FROM joined" + asOf), "present rows");
        assertSameRows(sql.rows("SELECT k FROM joined"), List.of(Row.of(1), Row.of(2)));
    }

    @Test
    void aRefusedQueryThatRunsAgainWithoutTheRules() throws Exception {
        Table past =
                declaring(withoutRules(sql)).tables().sqlQuery("SELECT k FROM declared" + asOf);

        assertRefused(past::execute, "present rows");
        assertRefused(past::execute, "present rows");
        assertSameRows(sql.rows("SELECT k FROM declared"), List.of(Row.of(1), Row.of(2)));
        assertRefused(past::execute, "present rows");
    }

    @Test
    void aQueryThatNeverRanStopsNoOtherSession() throws Exception {
        declaring(withoutRules(sql)).tables().sqlQuery("SELECT k FROM declared" + asOf);

        assertSameRows(
                declaring(stack.batch()).rows("SELECT k FROM declared"),
                List.of(Row.of(1), Row.of(2)));
    }

    @Test
    void theTimeOfAStreamWithAWatermarkWithoutTheRules() {
        Sql session = declaring(withoutRules(streaming()));
        session.execute(
                "CREATE TEMPORARY TABLE timed (ts AS TO_TIMESTAMP_LTZ(k, 0), WATERMARK FOR ts AS ts, PRIMARY KEY (k) NOT ENFORCED) WITH ('scan.bounded.mode' = 'latest-offset') LIKE declared");

        assertRefused(() -> session.explain("SELECT k FROM timed" + asOf), "present rows");
        assertThat(
                        session.explain(
                                "SELECT l.k FROM timed AS l JOIN timed FOR SYSTEM_TIME AS OF l.ts ON l.k = timed.k"))
                .contains("TemporalJoin");
    }

    @Test
    void aHintUnderATime() throws Exception {
        declaring(sql);
        String old = "SELECT k FROM " + source + asOf;
        for (String table : List.of(source, "declared")) {
            assertSameRows(
                    sql.rows("SELECT k FROM " + table + asOf + " AS aliased"), List.of(Row.of(1)));
            assertSameRows(
                    sql.rows(
                            "SELECT l.k FROM (SELECT * FROM "
                                    + table
                                    + asOf
                                    + ") AS l JOIN "
                                    + table
                                    + asOf
                                    + " USING (k)"),
                    List.of(Row.of(1)));
            assertRefused(
                    () ->
                            sql.rows(
                                    "SELECT k FROM "
                                            + table
                                            + hint("branch", "dev")
                                            + asOf
                                            + " AS aliased"),
                    table,
                    "drops the hint");
        }
        assertSameRows(
                sql.rows(
                        "WITH earlier AS ("
                                + old
                                + ") SELECT * FROM earlier UNION ALL SELECT * FROM earlier"),
                List.of(Row.of(1), Row.of(1)));
    }

    @Test
    void theTimeOfAViewOrADeclaredTableWithoutTheRules() throws Exception {
        declaring(withoutRules(sql));
        sql.execute("CREATE TEMPORARY VIEW shown AS SELECT k FROM " + source);
        for (String name : List.of("declared", "shown")) {
            String now = "SELECT k FROM " + name;
            assertRefused(() -> sql.rows(now + asOf), "present rows", "scan.timestamp");
            assertRefused(() -> sql.rows(now + " UNION ALL " + now + asOf), "scan.timestamp");
            assertSameRows(sql.rows(now), List.of(Row.of(1), Row.of(2)));
        }
        sql.execute(
                "CREATE TEMPORARY VIEW joined AS SELECT d.k FROM (SELECT *, PROCTIME() AS now FROM declared) AS l JOIN declared FOR SYSTEM_TIME AS OF l.now AS d ON d.k = l.k");
        assertSameRows(sql.rows("SELECT * FROM joined"), List.of(Row.of(1), Row.of(2)));
    }
}
