package io.lakeseam.e2e.oneword;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import java.time.Duration;
import java.util.List;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Scripts for Fluss's catalog give the same on Lakeseam's. */
class FlussScriptsTest extends StackTest {
    private static final String KEYS =
            "(SELECT x, PROCTIME() AS now FROM (VALUES (1), (2), (9)) AS n(x))";

    private String created(String definition) {
        String name = "fresh.shop." + newName();
        sql.execute("CREATE TABLE %s %s", name, definition);
        return name;
    }

    @Test
    void definitionsAndPartitionsAreThoseOfFlusssCatalog() throws Exception {
        Twins twins =
                Twins.overFluss(stack)
                        .run(
                                "CREATE TABLE t (k INT COMMENT 'the key', p STRING, twice AS 2 * k, ts TIMESTAMP(3), WATERMARK FOR ts AS ts, PRIMARY KEY (k, p) NOT ENFORCED) PARTITIONED BY (p) WITH ('bucket.num' = '2', 'owner' = 'finance')",
                                "ALTER TABLE t ADD PARTITION (p = 'a') PARTITION (p = 'b')",
                                "ALTER TABLE t DROP PARTITION (p = 'b')",
                                "ALTER TABLE t SET ('team' = 'books')",
                                "INSERT INTO t VALUES (4, 'a', CAST(NULL AS TIMESTAMP(3)))");

        assertThat(twins.same("DESCRIBE t")).hasSize(4);
        assertThat(twins.same("SHOW PARTITIONS t")).containsExactly(Row.of("p=a"));
        assertThat(twins.same("SELECT twice FROM t LIMIT 5")).containsExactly(Row.of(8));
        assertThat(twins.ours.metric("tailRows")).isEqualTo(1);
        assertThat(twins.ours.rows("SHOW CREATE TABLE t").toString())
                .contains("'owner' = 'finance'", "'team' = 'books'");
        assertThat(twins.same("CALL sys.get_cluster_configs('datalake.format')")).hasSize(1);
        twins.run("DROP TABLE t");
        assertThat(twins.same("SHOW TABLES")).isEmpty();
    }

    @Test
    void aDefaultDatabaseMustExist() throws Exception {
        String create =
                "CREATE CATALOG c WITH ('type' = 'lakeseam', 'default-database' = '%s', %s)";
        String address = Sql.with(stack.fluss());

        assertRefused(() -> sql.execute(create, "shpo", address), "'shpo'", "default-database");
        sql.execute(create, "shop", address);
        sql.execute("USE CATALOG c");
        assertThat(sql.rows("SHOW CURRENT DATABASE")).containsExactly(Row.of("shop"));
    }

    @Test
    void partialUpdatesUpdateAndDelete() throws Exception {
        String table = created("(k INT PRIMARY KEY NOT ENFORCED, a INT, b INT)");

        sql.run("INSERT INTO %s VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)", table);
        sql.run("INSERT INTO %s (k, b) VALUES (1, 10)", table);
        sql.run("UPDATE %s SET a = a + 20 WHERE k = 2", table);
        sql.run("DELETE FROM %s WHERE k = 3", table);

        assertSameRows(
                sql.rows("SELECT * FROM " + table), List.of(Row.of(1, 1, 10), Row.of(2, 22, 2)));
        assertRefused(
                () -> sql.run("INSERT OVERWRITE %s VALUES (1, 1, 1)", table), "INSERT OVERWRITE");
        sql.run("TRUNCATE TABLE " + table);
        assertThat(sql.rows("SELECT * FROM " + table)).isEmpty();
    }

    @Test
    void lookupsByTheKeyAndByItsPrefixInBothModes() throws Exception {
        Model table =
                fluss(
                                TableShape.of(
                                                "a INT NOT NULL, b INT NOT NULL, p STRING NOT NULL, r ROW<v INT, w INT>")
                                        .key("a", "b", "p")
                                        .buckets(2, "a")
                                        .partitionedBy("p"))
                        .put(1, 1, "x", Row.of(11, 0))
                        .put(1, 2, "x", Row.of(12, 0))
                        .put(2, 1, "y", Row.of(21, 0))
                        .flush();
        String join =
                "SELECT x, d.r.v FROM "
                        + KEYS
                        + " JOIN "
                        + table
                        + " FOR SYSTEM_TIME AS OF now AS d ON d.a = x AND d.p = 'x'";

        for (Sql session : List.of(sql, streaming())) {
            assertSameRows(session.rows(join + " AND d.b = 2"), List.of(Row.of(1, 12)));
            assertSameRows(session.rows(join), List.of(Row.of(1, 11), Row.of(1, 12)));
        }
    }

    @Test
    void aCompiledLookupJoinRuns() throws Exception {
        Model table =
                fluss(
                                TableShape.of("k INT NOT NULL, p STRING NOT NULL, v INT")
                                        .key("k", "p")
                                        .partitionedBy("p"))
                        .put(1, "x", 10)
                        .put(2, "y", 20)
                        .flush();
        String target = created("(k INT PRIMARY KEY NOT ENFORCED, v INT)");
        String plan =
                streaming()
                        .tables()
                        .compilePlanSql(
                                "INSERT INTO "
                                        + target
                                        + " SELECT x, v FROM "
                                        + KEYS
                                        + " JOIN "
                                        + table
                                        + " FOR SYSTEM_TIME AS OF now AS d ON k = x AND p = 'x'")
                        .asJsonString();

        streaming().tables().executePlan(PlanReference.fromJsonString(plan)).await();

        assertSameRows(sql.rows("SELECT * FROM " + target), List.of(Row.of(1, 10)));
    }

    @Test
    void theChangelogAndTheBinlog() throws Exception {
        String name =
                fluss(TableShape.of("k INT NOT NULL, v INT").key("k"))
                        .put(1, 1)
                        .put(1, 2)
                        .flush()
                        .name();
        String start = hint("scan.startup.mode", "earliest");

        new SqlJob(
                        stack,
                        streaming(),
                        "SELECT _log_offset, v FROM fresh."
                                + name.replace(".", ".`")
                                + "$changelog`"
                                + start)
                .awaitRows(List.of(Row.of(0L, 1), Row.of(1L, 1), Row.of(2L, 2)))
                .close();
        new SqlJob(
                        stack,
                        streaming(),
                        "SELECT `before`.v, `after`.v FROM fresh."
                                + name.replace(".", ".`")
                                + "$binlog`"
                                + start)
                .awaitRows(List.of(Row.of(null, 1), Row.of(1, 2)))
                .close();
    }

    @Test
    void theLakeAndItsSystemTables() throws Exception {
        String name = fluss(TableShape.of("v INT")).put(7).tier().put(8).flush().live().name();
        sql.execute(
                "CREATE CATALOG plain WITH ('type' = 'lakeseam', 'scan.engine' = 'official', %s)",
                Sql.with(stack.fluss()));

        assertThat(sql.rows("SELECT total_record_count FROM fresh.shop.`%s$lake$snapshots`", name))
                .containsExactly(Row.of(1L));
        assertThat(
                        sql.rows(
                                "SELECT * FROM fresh.shop.`%s$lake`%s",
                                name, hint("incremental-between", "0,1")))
                .containsExactly(Row.of(7));
        assertThat(sql.rows("SELECT v, __offset FROM fresh.shop.`%s$lake$branch_main`", name))
                .containsExactly(Row.of(7, 0L));
        assertThat(sql.rows("SELECT v, __offset FROM plain.shop.`%s$lake`", name))
                .containsExactly(Row.of(7, 0L));
        sql.execute("CREATE TEMPORARY TABLE copied LIKE fresh.shop.`%s$lake`", name);
        assertThatThrownBy(() -> sql.rows("SELECT v FROM copied"))
                .hasStackTraceContaining("does not say where it is");
        assertThat(
                        sql.rows(
                                "SELECT v FROM copied"
                                        + hint("paimon.warehouse", stack.warehouse().path())))
                .containsExactly(Row.of(7));
    }

    @Test
    void aStoredStartAppliesToStreamsOnly() throws Exception {
        String table = created("(v INT) WITH ('bucket.num' = '1', 'scan.startup.mode' = 'latest')");
        sql.run("INSERT INTO %s VALUES (1)", table);

        assertThat(sql.rows("SELECT * FROM " + table)).containsExactly(Row.of(1));
        assertThat(
                        streaming()
                                .rows(
                                        "SELECT * FROM "
                                                + table
                                                + hint("scan.bounded.mode", "latest-offset")))
                .isEmpty();
    }

    @Test
    void aTableIsCopiedAndCreatedByAQuery() throws Exception {
        Model source =
                fluss(
                                TableShape.of("k INT NOT NULL, v INT")
                                        .key("k")
                                        .buckets(3)
                                        .option("table.datalake.enabled", "false"))
                        .put(1, 1)
                        .flush();
        String like = created("LIKE " + source);
        String selected = "fresh.shop." + newName();

        sql.run("INSERT INTO %s SELECT * FROM %s", like, source);
        sql.run("CREATE TABLE %s AS SELECT v FROM %s", selected, like);

        assertThat(sql.rows("SHOW CREATE TABLE " + like).toString())
                .contains("'bucket.num' = '3'")
                .doesNotContain(source.name() + "'");
        assertThat(sql.rows("SELECT * FROM " + selected)).containsExactly(Row.of(1));
    }

    @Test
    void aPartialUpdateFindsItsColumnsBehindAComputedOne() throws Exception {
        String table = created("(k INT PRIMARY KEY NOT ENFORCED, twice AS 2 * k, a INT, b INT)");
        sql.run("INSERT INTO %s VALUES (1, 1, 1)", table);

        sql.run("INSERT INTO %s (k, a) VALUES (1, 10)", table);

        assertThat(sql.rows("SELECT * FROM " + table)).containsExactly(Row.of(1, 2, 10, 1));
    }

    @Test
    void aBatchHintCountsThoughItRepeatsTheStoredStart() throws Exception {
        String table = created("(v INT) WITH ('bucket.num' = '1', 'scan.startup.mode' = 'latest')");
        sql.run("INSERT INTO %s VALUES (1)", table);

        assertThat(sql.rows("SELECT * FROM " + table + hint("scan.startup.mode", "latest")))
                .isEmpty();
    }

    @Test
    void credentialsThatATableHasStoredAreNeitherShownNorUsed() throws Exception {
        String table =
                created(
                        "(v INT) WITH ('client.security.protocol' = 'SASL', 'client.security.sasl.username' = 'another')");
        sql.run("INSERT INTO %s VALUES (1)", table);

        assertThat(sql.rows("SELECT * FROM " + table)).containsExactly(Row.of(1));
        assertThat(sql.rows("SHOW CREATE TABLE " + table).toString()).doesNotContain("another");
    }

    @ParameterizedTest
    @ValueSource(strings = {"lake", "fresh"})
    void aRowThatStopsMatchingLeavesASinkThatTakesUpserts(String catalog) throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL, v INT").key("k").buckets(1);
        Model source = fluss(shape).put(2, 1);
        String target =
                catalog.equals("lake") ? "lake.shop." + paimon(shape) : fluss(shape).toString();
        streaming("execution.checkpointing.interval", "100ms", "parallelism.default", "1")
                .execute("INSERT INTO %s SELECT * FROM %s WHERE v < 5", target, source);
        sql.tables().getConfig().set("parallelism.default", "1");
        for (int v : new int[] {1, 9}) {
            source.put(1, v).flush();
            await().pollInSameThread()
                    .atMost(Duration.ofSeconds(30))
                    .untilAsserted(
                            () ->
                                    assertSameRows(
                                            sql.rows("SELECT * FROM " + target),
                                            source.rows(row -> row.<Integer>getFieldAs(1) < 5)));
        }
    }

    @Test
    void aHintThatAsksForFlussesSourceDoesNotMeetItsFaults() throws Exception {
        String lease = hint("scan.kv.snapshot.lease.id", newName());
        TableShape shape =
                TableShape.of("k INT NOT NULL, p INT NOT NULL")
                        .key("k", "p")
                        .partitionedBy("p")
                        .buckets(1);
        Model table = fluss(shape).put(1, 8).put(1, 10).tier().put(2, 10).delete(7, 10).flush();
        String query = "SELECT * FROM " + table + lease + " WHERE p > 9";
        List<Row> expected = List.of(Row.of(1, 10), Row.of(2, 10));
        assertThat(Twins.engines(sql, query)).containsExactly("columnar: a plain scan");
        assertSameRows(sql.rows(query), expected);
        assertRefused(() -> streaming().explain(query), table.name(), "twice", "official");
        new SqlJob(
                        stack,
                        streaming(),
                        query.replace("OPTIONS(", "OPTIONS('scan.startup.mode' = 'earliest', "))
                .awaitRows(expected)
                .close();

        Model named =
                fluss(
                                TableShape.of("k INT NOT NULL, p STRING NOT NULL")
                                        .key("k", "p")
                                        .partitionedBy("p")
                                        .buckets(1))
                        .put(1, "a")
                        .put(1, "b")
                        .tier()
                        .put(2, "b")
                        .delete(7, "b")
                        .flush();
        new SqlJob(stack, streaming(), "SELECT * FROM " + named + lease + " WHERE p > 'a'")
                .awaitRows(List.of(Row.of(1, "b"), Row.of(2, "b")))
                .close();
    }
}
