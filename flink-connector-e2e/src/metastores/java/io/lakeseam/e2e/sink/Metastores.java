package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** The catalog, the sink and the reads over a metastore, which a subclass starts. */
abstract class Metastores extends StackTest {
    private static Stack own;

    /** Takes the options of Paimon's catalog. */
    static void startOver(Map<String, String> catalog) throws Exception {
        own = new Stack(1, Map.of(), Map.of(), new Configuration(), catalog);
    }

    @AfterAll
    static void stop() throws Exception {
        IOUtils.closeAll(own);
    }

    @Override
    protected Stack stack() {
        return own;
    }

    @Test
    void jobsCommitSideBySide() throws Exception {
        String table = "lake.shop." + newName();
        sql.execute("CREATE TABLE %s (id INT)", table);
        sql.execute("ALTER TABLE %s ADD v STRING", table);
        List<Row> expected = new ArrayList<>();
        for (int round = 0; round < 3; round++) {
            List<TableResult> jobs = new ArrayList<>();
            for (int id = 2 * round; id < 2 * round + 2; id++) {
                jobs.add(sql.execute("INSERT INTO %s VALUES (%d, 'v')", table, id));
                expected.add(Row.of(id, "v"));
            }
            for (TableResult job : jobs) {
                job.await();
            }
        }
        assertThat(sql.metric("columnarRowsWritten")).isEqualTo(1);

        assertSameRows(sql.rows("SELECT * FROM " + table), expected);
        assertThat(sql.metric("columnarRowsRead")).isEqualTo(6);
        sql.execute("DROP TABLE " + table);
        assertThat(sql.rows("SHOW TABLES IN lake.shop"))
                .noneMatch(row -> table.endsWith("." + row.getField(0)));
    }

    @Test
    void theSinkSurvivesCrashes() throws Exception {
        Kind kind = Kind.DYNAMIC_BUCKETS;
        WriteJob job = new WriteJob(stack, kind, paimon(kind.shape()), Engine.AUTO);
        job.start(2).emit(300).commit().emit(200).crash().commit();
        job.emit(100).trigger().get();
        job.crash().emit(100).finish();

        assertSameRows(
                sql.rows("SELECT * FROM paimon.shop." + job.table().name()), kind.after(700));
    }

    @Test
    void theUnionRead() throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, v STRING").key("id"))
                        .put(0, 100, i -> Row.of(i, "lake"))
                        .tier()
                        .put(50, 120, i -> Row.of(i, "tail"));

        assertReads(table);
    }

    @Test
    void partitionsAreListedAsTheyAreWrittenAndOverwritten() throws Exception {
        String name = newName();
        sql.execute(
                "CREATE TABLE lake.shop.%s (id INT, p STRING) PARTITIONED BY (p) WITH ('metastore.partitioned-table' = 'true', 'dynamic-partition-overwrite' = 'false')",
                name);
        sql.run("INSERT INTO lake.shop.%s VALUES (1, 'a'), (2, 'b')", name);
        assertThat(sql.metric("columnarRowsWritten")).isEqualTo(2);
        assertThat(partitions(name)).containsExactlyInAnyOrder("p=a", "p=b");

        sql.run("INSERT OVERWRITE lake.shop.%s PARTITION (p = 'c') VALUES (3)", name);
        assertThat(partitions(name)).containsExactlyInAnyOrder("p=a", "p=b", "p=c");
    }

    /** A procedure opens a catalog of its own, from the options of ours. */
    @Test
    void aProcedureCompacts() throws Exception {
        String name = paimon(TableShape.of("id INT NOT NULL, v STRING").key("id").buckets(1));
        sql.run("INSERT INTO lake.shop.%s VALUES (1, 'old'), (2, 'kept')", name);
        sql.run("INSERT INTO lake.shop.%s VALUES (1, 'new')", name);

        operator().rows("CALL lake.sys.compact(`table` => 'shop." + name + "')");

        assertThat(stack.warehouse().table(name).latestSnapshot().orElseThrow().totalRecordCount())
                .isEqualTo(2);
        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name),
                List.of(Row.of(1, "new"), Row.of(2, "kept")));
    }

    @Test
    void aProcedureThatOverwritesUndoesNoInsert() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT")
                                .buckets(1, "k")
                                .option("write-only", "true")
                                .option("commit.max-retry-wait", "20 ms"),
                        List.of(Row.of(0)));
        FileStoreTable table = stack.warehouse().table(name);
        List<Row> expected = new ArrayList<>(List.of(Row.of(0)));
        FutureTask<List<Row>> rescale =
                new FutureTask<>(
                        () ->
                                operator()
                                        .rows(
                                                "CALL lake.sys.rescale(`table` => 'shop."
                                                        + name
                                                        + "', bucket_num => 1)"));
        new Thread(rescale).start();
        await().pollInSameThread()
                .until(
                        () -> {
                            expected.add(Row.of(expected.size()));
                            PaimonRows.write(table, List.of(expected.get(expected.size() - 1)));
                            // Each insert makes one file, so any other is the procedure's.
                            Path bucket = new Path(table.location(), "bucket-0");
                            return rescale.isDone()
                                    || table.fileIO().listStatus(bucket).length > expected.size();
                        });

        assertRefused(rescale::get, name, "another job");
        assertSameRows(stored(name), expected);
    }

    @Test
    void aProcedureOrAStatementOnPaimonsSinkChangesRows() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, v INT")
                                .key("k")
                                .buckets(1)
                                .option("deletion-vectors.enabled", "true"),
                        List.of(Row.of(1, 1)));
        sql.run("UPDATE lake.shop.%s SET v = 2", name);
        operator().rows("CALL lake.sys.compact(`table` => 'shop." + name + "')");

        assertSameRows(stored(name), List.of(Row.of(1, 2)));
    }

    private Sql operator() {
        return stack.sql(
                map(
                        "execution.runtime-mode",
                        "BATCH",
                        "parallelism.default",
                        "1",
                        "jobmanager.scheduler",
                        "Default",
                        "table.dml-sync",
                        "true"));
    }

    /** As the metastore knows them. */
    List<String> partitions(String table) throws Exception {
        return sql.rows("SHOW PARTITIONS paimon.shop." + table).stream()
                .map(row -> row.<String>getFieldAs(0))
                .collect(toList());
    }
}
