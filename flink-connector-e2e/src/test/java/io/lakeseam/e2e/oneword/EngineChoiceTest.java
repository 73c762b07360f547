package io.lakeseam.e2e.oneword;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Which engine runs a statement, as EXPLAIN and the counters show it. */
class EngineChoiceTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("k INT NOT NULL, p INT NOT NULL").key("k");
    }

    private String lake(TableShape shape) throws Exception {
        return "lake.shop." + paimon(shape);
    }

    @Test
    void plainScansAndInsertsAreOursInBothModes() throws Exception {
        String target = lake(keyed().buckets(1));
        String insert =
                "INSERT INTO " + target + " SELECT * FROM " + fluss(keyed()).put(1, 1).flush();

        for (Sql session : List.of(sql, streaming("execution.checkpointing.interval", "1 s"))) {
            assertThat(Twins.engines(session, insert))
                    .containsExactly("columnar: a plain insert", "columnar: a plain scan");
        }
        assertThat(
                        Twins.engines(
                                sql,
                                "INSERT INTO "
                                        + target
                                        + hint("parquet.bloom.filter.enabled", "true")
                                        + " VALUES (1, 1)"))
                .singleElement()
                .asString()
                .startsWith("sdk: ")
                .contains("parquet.bloom.filter.enabled");
    }

    @Test
    void whatIsHandedOverSaysWhy() throws Exception {
        String table = lake(keyed().buckets(1));

        assertThat(Twins.engines(streaming(), "SELECT * FROM " + table))
                .containsExactly("official: a streaming read of a Paimon table");
        assertThat(Twins.engines(sql, "UPDATE " + table + " SET p = 1"))
                .containsExactly("official: UPDATE", "columnar: a plain scan");
        assertThat(
                        Twins.engines(
                                sql,
                                "INSERT INTO "
                                        + fluss(keyed())
                                        + " SELECT * FROM "
                                        + table
                                        + hint("incremental-between", "1,2")))
                .containsExactly(
                        "official: a write to a Fluss table",
                        "official: the statement sets incremental-between");
    }

    @Test
    void aStreamWithCheckpointsByHandIsHandedOver() throws Exception {
        String name = paimon(keyed().buckets(1));
        String insert =
                "INSERT INTO lake.shop."
                        + name
                        + " SELECT * FROM "
                        + fluss(keyed()).put(1, 2).flush();
        Sql stream =
                streaming(
                        "execution.checkpointing.externalized-checkpoint-retention",
                        "RETAIN_ON_CANCELLATION");

        assertThat(Twins.engines(stream, insert))
                .containsExactly(
                        "official: a stream without execution.checkpointing.interval",
                        "columnar: a plain scan");
        assertThat(Twins.engines(stream, "INSERT INTO lake.shop." + name + " VALUES (1, 1)"))
                .containsExactly("columnar: a plain insert");
        assertRefused(() -> stream.execute(insert.replace("INTO", "OVERWRITE")), name, "BATCH");
        String summing = paimon(keyed().buckets(1).option("merge-engine", "aggregation"));
        assertRefused(
                () -> stream.execute(insert.replaceFirst(name, summing)),
                summing,
                "Set execution.checkpointing.interval");

        JobClient job = stream.execute(insert).getJobClient().orElseThrow();
        try {
            // A checkpoint is declined until all tasks run.
            await().ignoreExceptions()
                    .untilAsserted(
                            () -> {
                                stack.flink().cluster().triggerCheckpoint(job.getJobID()).get();
                                assertThat(stored(name)).containsExactly(Row.of(1, 2));
                            });
        } finally {
            job.cancel().get();
        }
    }

    static Stream<Arguments> lacking() {
        return Stream.of(
                Arguments.of(keyed().partitionedBy("p"), "cross-partition"),
                Arguments.of(keyed().buckets(-2), "postponed"),
                Arguments.of(
                        keyed().key()
                                .option("row-tracking.enabled", "true")
                                .option("data-evolution.enabled", "true"),
                        "data-evolution"),
                Arguments.of(
                        keyed().option("sink.savepoint.auto-tag", "true"),
                        "sink.savepoint.auto-tag"),
                Arguments.of(
                        keyed().key()
                                .partitionedBy("p")
                                .option("partition.end-input-to-done", "true"),
                        "partition.end-input-to-done"),
                Arguments.of(keyed().option("precommit-compact", "true"), "precommit-compact"),
                Arguments.of(
                        keyed().option("tag.automatic-creation", "batch"),
                        "tag.automatic-creation"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("lacking")
    void aTableThatOurSinkLacksAFeatureForIsHandedOverUnlessTheEngineIsSet(
            TableShape shape, String feature) throws Exception {
        String name = paimon(shape);
        String insert = "INSERT INTO lake.shop." + name + "%s VALUES (1, 1)";

        assertRefused(
                () -> sql.run(insert, hint("sink.engine", "sdk")),
                name,
                feature,
                "'auto' or 'official'");
        assertThat(Twins.engines(sql, String.format(insert, "")))
                .singleElement()
                .asString()
                .startsWith("official: ")
                .contains(feature);
        sql.run(insert, "");

        assertThat(stack.warehouse().table(name).latestSnapshot().orElseThrow().totalRecordCount())
                .isEqualTo(1);
        assertThat(JobMetrics.exists(sql.lastJob(), "columnarRowsWritten")).isFalse();
    }

    @Test
    void aHintBeatsTheTableWhichBeatsTheCatalogForEachEngineByItself() throws Exception {
        String plain = paimon(keyed().buckets(1), List.of(Row.of(1, 1)));
        String set =
                paimon(
                        keyed().buckets(1)
                                .option("scan.engine", "sdk")
                                .option("sink.engine", "official"));
        sql.execute(
                "CREATE CATALOG c WITH ('type' = 'lakeseam', 'warehouse' = '%s', 'scan.engine' = 'OFFICIAL')",
                stack.warehouse().path());

        assertThat(
                        Twins.engines(
                                sql,
                                "INSERT INTO c.shop." + plain + " SELECT * FROM c.shop." + plain))
                .containsExactly("columnar: a plain insert", "official: set by scan.engine");
        assertThat(Twins.engines(sql, "INSERT INTO c.shop." + set + " SELECT * FROM c.shop." + set))
                .containsExactly("official: set by sink.engine", "sdk: set by scan.engine");
        assertThat(Twins.engines(sql, "SELECT * FROM c.shop." + set + hint("scan.engine", "auto")))
                .containsExactly("columnar: a plain scan");
        assertThat(sql.rows("SELECT * FROM c.shop." + plain)).containsExactly(Row.of(1, 1));
        assertThat(JobMetrics.exists(sql.lastJob(), "columnarRowsRead")).isFalse();
    }

    @Test
    void flusssOwnSourceReadsAUnionWhenItIsChosen() throws Exception {
        Model table = fluss(keyed()).put(1, 1).tier().put(1, 2).flush();

        assertSameRows(
                sql.rows("SELECT * FROM " + table + hint("scan.engine", "official")), table.rows());
        assertThat(JobMetrics.exists(sql.lastJob(), "columnarRowsRead")).isFalse();
    }

    @Test
    void anEngineOrAnOptionThatCannotBeHonouredIsAnError() throws Exception {
        String name = paimon(keyed().buckets(1), List.of(Row.of(1, 1)));
        String table = "lake.shop." + name;
        String file = newFile();
        sql.rows("CALL lake.sys.freeze('shop.%s', '%s')", name, file);
        String lookup =
                "SELECT p FROM (SELECT 1 AS x, PROCTIME() AS now) JOIN "
                        + table
                        + "%s FOR SYSTEM_TIME AS OF now ON k = x";

        assertRefused(
                () ->
                        streaming()
                                .explain(
                                        "SELECT * FROM " + table + hint("scan.engine", "columnar")),
                name,
                "'columnar'",
                "a streaming read");
        assertRefused(
                () ->
                        sql.explain(
                                "SELECT * FROM lake.shop.`%s$files`%s",
                                name, hint("scan.engine", "sdk")),
                name,
                "'sdk'",
                "system");
        assertRefused(() -> sql.explain(lookup, hint("scan.engine", "sdk")), name, "a lookup join");
        assertRefused(() -> sql.explain(lookup, hint("scan.context", file)), name, "scan.context");
        assertRefused(
                () ->
                        sql.explain(
                                "SELECT * FROM "
                                        + table
                                        + hint("scan.context", file, "scan.engine", "official")),
                name,
                "scan.context");
        assertRefused(
                () -> sql.explain("SELECT * FROM " + table + hint("scan.startup.mode", "latest")),
                name,
                "scan.startup.mode");
        assertRefused(
                () ->
                        sql.explain(
                                "SELECT * FROM " + table + hint("scan.bounded.mode", "unbounded")),
                name,
                "scan.bounded.mode");
        assertRefused(
                () ->
                        sql.explain(
                                "INSERT INTO "
                                        + table
                                        + hint("sink.engine", "official", "sink.uid", "u")
                                        + " VALUES (1, 1)"),
                name,
                "sink.uid");
        assertRefused(
                () ->
                        sql.explain(
                                "SELECT * FROM lake.shop.`%s$files`%s",
                                name, hint("scan.snapshot.id", "1")),
                name,
                "Did you mean 'scan.snapshot-id'");
    }

    @Test
    void aTieredTablesLakeIsNeverChanged() throws Exception {
        String name =
                fluss(keyed().key("k", "p").partitionedBy("p")).put(1, 1).tier().live().name();
        String table = "lake.shop." + name;

        for (String statement :
                List.of(
                        "INSERT INTO %s" + hint("sink.engine", "official") + " SELECT * FROM %1$s",
                        "UPDATE %s SET p = 2",
                        "DELETE FROM %s",
                        "DELETE FROM %s WHERE p = 1",
                        "TRUNCATE TABLE %s",
                        "ALTER TABLE %s ADD v INT",
                        "ALTER TABLE %s DROP PARTITION (p = 1)",
                        "ALTER TABLE %s RENAME TO other",
                        "DROP TABLE %s")) {
            assertRefused(() -> sql.run(statement, table), name, "Fluss table");
        }
        // A backfill takes only the partitions of a key table that Fluss lacks.
        assertRefused(
                () -> sql.run("INSERT INTO fresh.shop.`%s$lake` VALUES (2, 1)", name),
                name,
                "Fluss has");
        assertThat(sql.rows("SELECT k, p FROM " + table)).containsExactly(Row.of(1, 1));
    }

    @Test
    void aWriteThatPaimonsSinkWouldGetWrongIsNotHandedOverUnasked() throws Exception {
        String name =
                paimon(
                        keyed().buckets(-2)
                                .option("sequence.field", "p")
                                .option("sequence.field.sort-order", "descending"));
        String insert = "INSERT INTO lake.shop." + name + "%s VALUES (1, 1)";

        assertRefused(() -> sql.explain(insert, ""), name, "descending", "'official'");
        assertThat(Twins.engines(sql, String.format(insert, hint("sink.engine", "official"))))
                .containsExactly("official: set by sink.engine");
    }

    @Test
    void stringsInVersion2PagesAreNotHandedToPaimonsCompactionUnasked() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, s STRING")
                                .key("k")
                                .buckets(-2)
                                .option("parquet.writer.version", "v2"));
        String table = "lake.shop." + name;

        for (String statement :
                List.of(
                        "UPDATE %s SET s = 'a'",
                        "INSERT INTO %s" + hint("sink.writer-cpu", "1") + " VALUES (1, 'a')")) {
            assertRefused(() -> sql.explain(statement, table), name, "parquet.writer.version");
        }
    }

    @Test
    void aStreamThatMustFollowChangedOptionsIsWrittenByPaimon() throws Exception {
        String insert =
                "INSERT INTO "
                        + lake(
                                keyed().buckets(1)
                                        .option("sink.writer-refresh-detectors", "external-paths"))
                        + "%s VALUES (1, 1)";

        assertThat(Twins.engines(streaming(), String.format(insert, "")))
                .containsExactly("official: the table sets sink.writer-refresh-detectors");
        assertThat(
                        Twins.engines(
                                streaming(),
                                String.format(insert, hint("sink.writer-refresh-detectors", ""))))
                .containsExactly("columnar: a plain insert");
        assertThat(Twins.engines(sql, String.format(insert, "")))
                .containsExactly("columnar: a plain insert");
    }

    @Test
    void aHintThatNamesAnotherTableLeadsEveryEngineThere() throws Exception {
        String other = paimon(keyed().buckets(1), List.of(Row.of(2, 2)));
        String table = lake(keyed().buckets(1));

        for (String engine : List.of("auto", "official")) {
            assertThat(
                            sql.rows(
                                    "SELECT * FROM "
                                            + table
                                            + hint(
                                                    "table",
                                                    "shop." + other,
                                                    "scan.engine",
                                                    engine)))
                    .containsExactly(Row.of(2, 2));
        }
    }

    @Test
    void mergedScansKeepTheirHintAndOthersNeedNoMetadata() throws Exception {
        String table =
                "lake.shop."
                        + paimon(
                                keyed().buckets(1), List.of(Row.of(1, 10)), List.of(Row.of(2, 20)));
        String union = "SELECT k FROM %1$s UNION ALL SELECT p FROM %1$s";

        for (Object each : List.of(table, fluss(keyed()))) {
            assertThat(sql.explain(union, each)).contains("Reused(").doesNotContain("metadata=");
        }
        assertSameRows(
                sql.rows(union, table), List.of(Row.of(1), Row.of(2), Row.of(10), Row.of(20)));
        assertSameRows(
                sql.rows(union, table + hint("scan.snapshot-id", "1")),
                List.of(Row.of(1), Row.of(10)));
    }
}
