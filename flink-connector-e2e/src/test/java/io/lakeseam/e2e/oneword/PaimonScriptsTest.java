package io.lakeseam.e2e.oneword;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Scripts for Paimon's catalog give the same on Lakeseam's. */
class PaimonScriptsTest extends StackTest {
    private final Twins twins = Twins.overPaimon(stack, "table-default.bucket", "2");

    private void keyTableWithTwoCommits() throws Exception {
        twins.run(
                "CREATE TABLE t (k INT, p STRING, v INT, PRIMARY KEY (k, p) NOT ENFORCED) PARTITIONED BY (p) WITH ('owner' = 'finance')",
                "INSERT INTO t VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 30)",
                "INSERT INTO t VALUES (2, 'a', 21), (4, 'c', 40)");
    }

    @Test
    void computedColumnsWatermarksAndCommentsAreKeptOnTheFastPath() throws Exception {
        twins.run(
                "CREATE TABLE t (k INT COMMENT 'the key', twice AS 2 * k COMMENT 'doubled', ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND, PRIMARY KEY (k) NOT ENFORCED) COMMENT 'events'",
                "INSERT INTO t VALUES (1, TIMESTAMP '2026-01-01 00:00:00'), (2, CAST(NULL AS TIMESTAMP(3)))");
        assertThat(twins.ours.metric("columnarRowsWritten")).isEqualTo(2);

        assertThat(twins.same("SELECT k, twice FROM t"))
                .containsExactlyInAnyOrder(Row.of(1, 2), Row.of(2, 4));
        assertThat(twins.ours.metric("columnarRowsRead")).isEqualTo(2);
        assertThat(twins.same("DESCRIBE t").toString())
                .contains("the key", "doubled", "INTERVAL '1' SECOND");
        assertThat(twins.ours.rows("SHOW CREATE TABLE t").toString())
                .contains("COMMENT 'events'", "'bucket' = '2'");
    }

    @Test
    void theStepsAfterABatchScanRunWithItsParallelism() throws Exception {
        keyTableWithTwoCommits();
        String query = "SELECT k + v FROM t" + hint("scan.parallelism", "3");

        for (Sql session : List.of(twins.official, twins.ours)) {
            assertThat(
                            session.tables()
                                    .toDataStream(session.tables().sqlQuery(query))
                                    .getParallelism())
                    .isEqualTo(3);
        }
        assertThat(twins.same(query)).hasSize(4);
    }

    @Test
    void oneReaderTakesThePartitionsAsPaimonListsThem() throws Exception {
        twins.run(
                "CREATE TABLE t (p INT, s STRING) PARTITIONED BY (p) WITH ('bucket' = '-1', 'scan.plan-sort-partition' = 'true')",
                "INSERT INTO t VALUES (3, REPEAT('long', 100)), (1, 'x'), (4, 'xy'), (2, REPEAT('longer', 200))");

        assertThat(twins.ours.rows("SELECT p FROM t" + hint("scan.parallelism", "1")))
                .containsExactly(Row.of(1), Row.of(2), Row.of(3), Row.of(4));
    }

    @Test
    void tablesPartitionsAndDatabasesAreAltered() throws Exception {
        keyTableWithTwoCommits();

        twins.run(
                "ALTER TABLE t ADD w STRING AFTER k",
                "ALTER TABLE t RENAME v TO amount",
                "ALTER TABLE t MODIFY amount BIGINT",
                "ALTER TABLE t SET ('snapshot.num-retained.min' = '20')",
                "ALTER TABLE t RESET ('owner')",
                "ALTER TABLE t DROP PARTITION (p = 'b')",
                "ALTER TABLE t RENAME TO u",
                "CREATE DATABASE other",
                "CREATE TABLE other.`a.b` WITH ('bucket' = '-1') AS SELECT * FROM u");

        assertThat(twins.same("SELECT * FROM u")).hasSize(3);
        assertThat(twins.same("SELECT * FROM other.`a.b`")).hasSize(3);
        assertThat(twins.same("SHOW PARTITIONS u")).hasSize(2);
        assertThat(twins.same("SELECT * FROM `u$options`"))
                .contains(Row.of("snapshot.num-retained.min", "20"));
        twins.run("DROP DATABASE other CASCADE");
        assertThat(twins.same("SHOW DATABASES")).containsExactly(Row.of("default"));
    }

    @Test
    void systemTablesBranchesAndProcedures() throws Exception {
        keyTableWithTwoCommits();

        twins.run(
                "CALL sys.create_tag('default.t', 'first', CAST(1 AS BIGINT))",
                "CALL sys.create_branch('default.t', 'side', 'first')",
                "INSERT INTO `t$branch_side` VALUES (9, 'z', 90)",
                "CALL sys.expire_snapshots('default.t', 10)");

        assertThat(twins.same("SELECT * FROM `t$branch_side`")).hasSize(4);
        twins.run("ALTER TABLE t ADD later INT");
        assertThat(twins.same("SELECT * FROM t" + hint("branch", "side"))).hasSize(4);
        assertThat(
                        twins.same(
                                "SELECT snapshot_id, commit_kind, total_record_count, `watermark` FROM `t$snapshots`"))
                .hasSize(2);
        assertThat(twins.same("SELECT * FROM `t$audit_log`" + hint("incremental-between", "1,2")))
                .hasSize(2);
        assertThat(
                        twins.same(
                                "SELECT `key`, `value` FROM sys.all_table_options WHERE `key` = 'owner'"))
                .hasSize(1);
        if (Line.PAIMON.startsWith("1.")) {
            // Paimon 2.0 hides this table.
            assertThat(twins.same("SELECT `key` FROM sys.catalog_options")).hasSize(2);
        }
        assertThat(twins.ours.rows("SHOW PROCEDURES IN sys"))
                .contains(Row.of("freeze"), Row.of("compact"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "scan.mode=latest-full",
                "scan.mode=from-snapshot;scan.snapshot-id=1",
                "scan.mode=compacted-full",
                "incremental-between=1,2",
                "scan.file-creation-time-millis=1",
                "lookup.async=true;my.own.key=1"
            })
    void everyScanMode(String pairs) throws Exception {
        keyTableWithTwoCommits();

        twins.same("SELECT * FROM t" + hint(pairs.split("[=;]")));
    }

    @Test
    void theSessionsOptionsBeatAHint() throws Exception {
        keyTableWithTwoCommits();

        for (String key : List.of("scan.snapshot-id", "paimon.c.*.t.scan.snapshot-id")) {
            Stream.of(twins.official, twins.ours)
                    .forEach(session -> session.tables().getConfig().set(key, "1"));
            assertThat(twins.same("SELECT * FROM t" + hint("scan.snapshot-id", "2"))).hasSize(3);
            // Only Paimon 2.0 gives the session's options to a system table.
            assertThat(twins.same("SELECT * FROM `t$audit_log`").size() > 3)
                    .isEqualTo(Line.PAIMON.startsWith("1."));
            twins.run("INSERT INTO t VALUES (5, 'c', 50)");
            Stream.of(twins.official, twins.ours)
                    .forEach(
                            session ->
                                    session.tables().getConfig().getConfiguration().removeKey(key));
        }
        assertThat(twins.same("SELECT * FROM t")).hasSize(5);
    }

    @Test
    void anOldSnapshotHasTheNewColumnsUnderAHintAndItsOwnAsOfATime() throws Exception {
        twins.run(
                "CREATE TABLE t (k INT, v INT) WITH ('bucket' = '-1')",
                "INSERT INTO t VALUES (1, 10)");
        String then = timeAfterNow();
        twins.run(
                "ALTER TABLE t DROP v", "ALTER TABLE t ADD v INT", "INSERT INTO t VALUES (2, 20)");

        assertThat(twins.same("SELECT * FROM t" + hint("scan.snapshot-id", "1")))
                .containsExactly(Row.of(1, null));
        assertThat(twins.same("SELECT * FROM t FOR SYSTEM_TIME AS OF " + then))
                .containsExactly(Row.of(1, 10));
        assertThat(twins.ours.metric("columnarRowsRead")).isEqualTo(1);
    }

    @Test
    void twoTimesOfATableAreNeverTakenForOne() throws Exception {
        twins.run("CREATE TABLE t (k INT) WITH ('bucket' = '-1')", "INSERT INTO t VALUES (1)");
        String then = timeAfterNow();
        twins.run("INSERT INTO t VALUES (2)");

        Sql ours = twins.ours;
        String old = "SELECT k FROM t FOR SYSTEM_TIME AS OF " + then;

        assertSameRows(
                ours.rows(old + " UNION ALL SELECT k FROM t"),
                List.of(Row.of(1), Row.of(1), Row.of(2)));
        assertThat(ours.rows(old + " AS aliased")).containsExactly(Row.of(1));
        assertThat(ours.rows(old.replace(" t ", " `t$ro` ") + " AS aliased"))
                .containsExactly(Row.of(1));
        String byDigest = "table.optimizer.reuse-optimize-block-with-digest-enabled";
        ours.tables().getConfig().set(byDigest, "true");
        assertRefused(
                () -> ours.rows(old + " UNION ALL SELECT k FROM t"),
                "c.default.t",
                "two times",
                "scan.timestamp");
        assertRefused(() -> ours.rows(old + " AS aliased"), "alias", "scan.timestamp");
        ours.tables().getConfig().set(byDigest, "false");
        assertSameRows(
                ours.rows(
                        "SELECT k FROM t%s UNION ALL SELECT k FROM t",
                        hint("scan.timestamp", then.split("'")[1])),
                List.of(Row.of(1), Row.of(1), Row.of(2)));
        ours.run("CREATE TEMPORARY VIEW earlier AS " + old);
        assertThat(ours.rows("SELECT k FROM t")).hasSize(2);
        assertThat(ours.rows("SELECT k FROM earlier")).hasSize(1);
        ours.run("CREATE TABLE a LIKE t");
        ours.run("CREATE TABLE b LIKE t");
        ours.run(
                "EXECUTE STATEMENT SET BEGIN INSERT INTO a %s; INSERT INTO b SELECT k FROM t; END",
                old);
        assertThat(ours.rows("SELECT * FROM a")).hasSize(1);
        assertThat(ours.rows("SELECT * FROM b")).hasSize(2);
    }

    /** A literal for a moment after all commits so far, and before any that follows. */
    private static String timeAfterNow() {
        LocalDateTime time =
                LocalDateTime.now().plus(1, ChronoUnit.MILLIS).truncatedTo(ChronoUnit.MILLIS);
        await().until(() -> LocalDateTime.now().isAfter(time.plus(1, ChronoUnit.MILLIS)));
        return "TIMESTAMP '"
                + DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").format(time)
                + "'";
    }

    @Test
    void mergedScansKeepTheHintThatHandsThemOver() throws Exception {
        keyTableWithTwoCommits();
        String changes = "t" + hint("incremental-between", "1,2");

        assertSameRows(
                twins.ours.rows("SELECT k FROM %s UNION ALL SELECT v FROM %1$s", changes),
                List.of(Row.of(2), Row.of(4), Row.of(21), Row.of(40)));
    }

    @Test
    void updateDeleteAndTruncate() throws Exception {
        keyTableWithTwoCommits();

        twins.run(
                "UPDATE t SET v = v + 1 WHERE k < 3",
                "DELETE FROM t WHERE v = 30",
                "DELETE FROM t WHERE p = 'c'");
        assertThat(twins.same("SELECT k, v FROM t"))
                .containsExactlyInAnyOrder(Row.of(1, 11), Row.of(2, 22));
        twins.run("TRUNCATE TABLE t");
        assertThat(twins.same("SELECT * FROM t")).isEmpty();
    }

    @Test
    void anUpdateLeavesComputedColumnsOut() throws Exception {
        Sql ours = twins.ours;
        ours.run("CREATE TABLE t (k INT PRIMARY KEY NOT ENFORCED, twice AS 2 * k, v INT, w INT)");
        ours.run("INSERT INTO t VALUES (1, 10, 100), (2, 20, 200)");

        ours.run("UPDATE t SET w = twice WHERE v = 10");
        ours.run("DELETE FROM t WHERE twice = 4");

        assertThat(ours.rows("SELECT * FROM t")).containsExactly(Row.of(1, 2, 10, 2));
    }

    @Test
    void aLookupJoinAppliesItsConditionOnPartitions() throws Exception {
        keyTableWithTwoCommits();
        String join =
                "SELECT x, d.v FROM (SELECT x, PROCTIME() AS now FROM (VALUES (1), (3)) AS n(x)) LEFT JOIN t FOR SYSTEM_TIME AS OF now AS d ON d.k = x AND d.p = 'a'";

        assertSameRows(twins.ours.rows(join), List.of(Row.of(1, 10), Row.of(3, null)));
    }

    @Test
    void aStreamFollowsTheTable() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, v INT")
                                .key("k")
                                .buckets(1)
                                .option("continuous.discovery-interval", "50 ms"),
                        List.of(Row.of(1, 1)));

        try (SqlJob job =
                new SqlJob(stack, streaming(), "SELECT * FROM lake.shop." + name)
                        .awaitRows(List.of(Row.of(1, 1)))) {
            sql.run("INSERT INTO lake.shop.%s VALUES (1, 2), (2, 2)", name);
            job.awaitRows(List.of(Row.of(1, 2), Row.of(2, 2)));
        }
    }

    @Test
    void analyzedStatisticsReachThePlanner() throws Exception {
        twins.run(
                "CREATE TABLE t (k INT PRIMARY KEY NOT ENFORCED)",
                "INSERT INTO t VALUES (1), (2)",
                "INSERT INTO t VALUES (1), (2), (3)",
                "ANALYZE TABLE t COMPUTE STATISTICS FOR ALL COLUMNS");

        assertThat(twins.ours.tables().explainSql("SELECT * FROM t", ExplainDetail.ESTIMATED_COST))
                .contains("rowcount = 3.0");
    }

    @Test
    void aLookupDoesNotFindWhatADeletionVectorMarks() throws Exception {
        twins.run(
                "CREATE TABLE t (k INT PRIMARY KEY NOT ENFORCED, v INT) WITH ('bucket' = '1', 'deletion-vectors.enabled' = 'true')",
                "INSERT INTO t VALUES (1, 10), (2, 20)",
                "DELETE FROM t WHERE v = 10");

        assertThat(
                        twins.ours.rows(
                                "SELECT v FROM (SELECT x, PROCTIME() AS now FROM (VALUES (1), (2)) AS n(x)) JOIN t FOR SYSTEM_TIME AS OF now ON k = x"))
                .containsExactly(Row.of(20));
    }
}
