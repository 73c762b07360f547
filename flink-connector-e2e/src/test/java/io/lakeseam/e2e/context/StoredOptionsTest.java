package io.lakeseam.e2e.context;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An option that is stored with a table does what it does in Paimon's connector. */
class StoredOptionsTest extends StackTest {
    private static final List<Row> FIRST =
            List.of(Row.of(1, "a", true), Row.of(2, "b", false), Row.of(3, null, true));
    private static final List<Row> SECOND = List.of(Row.of(4, "a", false));

    private String table(String... options) throws Exception {
        String name =
                paimon(
                        TableShape.of("v INT, p STRING, q BOOLEAN").partitionedBy("p", "q"),
                        FIRST,
                        SECOND);
        for (int i = 0; i < options.length; i += 2) {
            stack.warehouse().alter(name, SchemaChange.setOption(options[i], options[i + 1]));
        }
        return name;
    }

    private void declare(String name, String columns) {
        sql.execute(
                "CREATE TABLE declared (%s) WITH (%s)",
                columns,
                Sql.with(
                        map(
                                "connector",
                                "lakeseam",
                                "table",
                                "shop." + name,
                                "paimon.warehouse",
                                stack.warehouse().path())));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "scan.partitions|p=a|2",
                "scan.partitions|p=a,q=yes;p=__DEFAULT_PARTITION__|2",
                "scan.partitions|max_pt()|4",
                "lookup.dynamic-partition|p=b|1",
                "scan.snapshot-id|1|3"
            })
    void choosesTheRows(String key, String value, long count) throws Exception {
        String name = table(key, value);
        List<Row> expected = sql.rows("SELECT v FROM paimon.shop." + name);
        if (Line.PAIMON.startsWith("2.") && key.contains("partition")) {
            assertThat(sql.explain("SELECT v FROM lake.shop." + name))
                    .contains("engine=[official]");
            assertSameRows(sql.rows("SELECT v FROM lake.shop." + name), expected);
            return;
        }
        assertThat(expected).hasSize((int) count);

        assertSelects("v", name, "", expected);
        assertSelects("COUNT(*)", name, "", List.of(Row.of(count)));
        declare(name, "v INT");
        assertSameRows(sql.rows("SELECT v FROM declared"), expected);
        sql.run("INSERT INTO lake.shop.%s VALUES (5, 'c', TRUE)", name);
    }

    @Test
    void aHintComesFirst() throws Exception {
        assumeTrue(
                Line.PAIMON.startsWith("1."),
                "On Paimon 2.0, its own connector reads by scan.partitions.");
        String name = table("scan.partitions", "p=a", "scan.snapshot-id", "1");
        assertSameRows(
                sql.rows(
                        "SELECT v FROM lake.shop."
                                + name
                                + hint("scan.partitions", "q=no", "scan.snapshot-id", "2")),
                List.of(Row.of(2), Row.of(4)));
        assertRefused(
                () -> sql.rows("SELECT v FROM lake.shop." + name + hint("scan.partitions", "v=1")),
                name,
                "scan.partitions",
                "[p, q]");
    }

    @Test
    void aScanModeThatIsNoSnapshotIsHandedOver() throws Exception {
        String name = table("incremental-between", "1,2");
        assertThat(sql.rows("SELECT v FROM lake.shop." + name)).containsExactly(Row.of(4));
        assertThat(sql.rows("SELECT v FROM lake.shop." + name + hint("scan.snapshot-id", "1")))
                .hasSize(3);
    }

    @Test
    void parallelism() throws Exception {
        String name = table("sink.parallelism", "3", "scan.parallelism", "4");
        declare(name, "v INT, p STRING, q BOOLEAN");
        for (String table : List.of("declared", "lake.shop." + name)) {
            sql.run("INSERT INTO %s SELECT * FROM %1$s", table);
            Map<String, Integer> tasks = new HashMap<>();
            stack.flink()
                    .cluster()
                    .getArchivedExecutionGraph(sql.lastJob())
                    .get()
                    .getAllVertices()
                    .values()
                    .forEach(vertex -> tasks.put(vertex.getName(), vertex.getParallelism()));
            assertThat(tasks)
                    .anySatisfy((task, count) -> assertThat(task + count).matches("Source.*4"))
                    .anySatisfy((task, count) -> assertThat(task + count).matches(".*Writer.*3"));
        }
    }

    @Test
    void likeCopiesAllButSecrets() throws Exception {
        Map<String, String> options =
                map(
                        "merge-engine",
                        "aggregation",
                        "fields.input_tokens.aggregate-function",
                        "sum",
                        "aggregation.remove-record-on-delete",
                        "false",
                        "write.compaction-skip",
                        "true",
                        "sink.parallelism",
                        "1",
                        "scan.mode",
                        "latest-full",
                        "owner",
                        "finance");
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, input_tokens BIGINT")
                                .key("k")
                                .buckets(1)
                                .options(options)
                                .option("s3.secret-key", "hidden"));
        String copy = newName();
        sql.execute("CREATE TABLE lake.shop.%s LIKE lake.shop.%s", copy, name);
        sql.execute("CREATE TEMPORARY TABLE again LIKE lake.shop." + copy);
        sql.run("INSERT INTO lake.shop.%s VALUES (1, 10), (1, 20)", copy);

        assertSameRows(sql.rows("SELECT * FROM again"), List.of(Row.of(1, 30L)));
        assertThat(stack.warehouse().table(copy).options())
                .containsAllEntriesOf(options)
                .doesNotContainValue("hidden");
        assertThat(stack.warehouse().table(copy).location())
                .isNotEqualTo(stack.warehouse().table(name).location());
    }

    @Test
    void aStoredSnapshotThatIsGoneRefusesOnlyReads() throws Exception {
        String name = table("scan.snapshot-id", "9");
        String copy = newName();

        assertRefused(
                () -> sql.rows("SELECT v FROM lake.shop." + name), name, "scan.snapshot-id=9");
        sql.run("INSERT INTO lake.shop.%s VALUES (5, 'c', TRUE)", name);
        assertThat(sql.rows("SELECT v FROM lake.shop." + name + hint("scan.snapshot-id", "3")))
                .hasSize(5);
        sql.execute("CREATE TABLE lake.shop.%s LIKE lake.shop.%s", copy, name);
        assertThat(sql.rows("SELECT v FROM lake.shop." + copy)).isEmpty();
        sql.execute("DROP TABLE lake.shop." + name);
    }

    @Test
    void aBatchScanOfLevelZeroIsHandedOver() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL")
                                .key("k")
                                .buckets(1)
                                .option("deletion-vectors.enabled", "true")
                                .option("batch-scan-mode", "compact"));

        assertThat(sql.explain("SELECT * FROM lake.shop." + name))
                .contains("engine=[official]", "batch-scan-mode");
    }

    @Test
    void aHintGivesAJobTheShapeThatItHadWithoutAStoredParallelism() throws Exception {
        String name = table();
        List<OperatorID> before = operatorsOfACopy(name, "");
        stack.warehouse().alter(name, SchemaChange.setOption("sink.parallelism", "3"));
        stack.warehouse().alter(name, SchemaChange.setOption("scan.parallelism", "4"));

        assertThat(operatorsOfACopy(name, "")).isNotEqualTo(before);
        assertThat(operatorsOfACopy(name, hint("sink.parallelism", "2"), "scan.parallelism", "2"))
                .isEqualTo(before);
    }

    private List<OperatorID> operatorsOfACopy(String name, String sinkHint, String... scan) {
        StreamExecutionEnvironment env =
                stack.flink()
                        .environment(map("execution.checkpointing.interval", "1 s"))
                        .setParallelism(2);
        Map<String, String> options = map(scan);
        options.put("scan.bounded.mode", "latest-offset");
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.registerCatalog("lake", sql.tables().getCatalog("lake").orElseThrow());
        tables.createStatementSet()
                .addInsertSql(
                        "INSERT INTO lake.shop."
                                + name
                                + sinkHint
                                + " SELECT v + 1, p, q FROM lake.shop."
                                + name
                                + " /*+ OPTIONS("
                                + Sql.with(options)
                                + ") */")
                .attachAsDataStream();
        return env
                .getStreamGraph()
                .getJobGraph()
                .getVerticesSortedTopologicallyFromSources()
                .stream()
                .flatMap(vertex -> vertex.getOperatorIDs().stream())
                .map(OperatorIDPair::getGeneratedOperatorID)
                .collect(toList());
    }

    @Test
    void filesWithoutCompression() throws Exception {
        String name = paimon(TableShape.of("k INT").option("file.compression", "none"));

        sql.run("INSERT INTO lake.shop.%s VALUES (1)", name);

        assertSameRows(stored(name), List.of(Row.of(1)));
    }
}
