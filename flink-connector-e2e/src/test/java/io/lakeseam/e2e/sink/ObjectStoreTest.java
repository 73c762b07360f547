package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.RequestProxy;
import io.lakeseam.e2e.stack.S3Server;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SeparateS3Plugin;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Everything with the lake and Fluss's remote data in a bucket of a real S3 server. */
@Tag("s3")
class ObjectStoreTest extends StackTest {
    private static S3Server server;
    private static Stack own;

    @BeforeAll
    static void start() throws Exception {
        server = new S3Server();
        SeparateS3Plugin.access = server.access();
        own =
                new Stack(
                        1,
                        Map.of("remote.data.dir", "s3://lake/remote"),
                        Map.of(),
                        new Configuration(),
                        server.catalog());
    }

    @AfterAll
    static void stop() throws Exception {
        IOUtils.closeAll(own, server);
    }

    @AfterEach
    void recover() {
        server.proxy().throttleEvery(0);
    }

    @Override
    protected Stack stack() {
        return own;
    }

    private WriteJob job(Kind kind) throws Exception {
        return new WriteJob(stack, kind, paimon(kind.shape()), Engine.AUTO);
    }

    @ParameterizedTest
    @EnumSource(names = {"APPEND", "SUMMING", "DELETION_VECTORS", "DYNAMIC_BUCKETS"})
    void theSinkSurvivesCrashes(Kind kind) throws Exception {
        WriteJob job = job(kind).start(2).emit(300).commit().emit(200).crash().commit();
        job.emit(100).trigger().get();
        job.crash().emit(100).finish();

        assertSameRows(sql.rows("SELECT * FROM lake.shop." + job.table().name()), kind.after(700));
    }

    @Test
    void aStoreThatThrottlesOrIsAwayCostsNoRows() throws Exception {
        WriteJob job = job(Kind.SUMMING).start(2).emit(300).commit().emit(300);

        server.proxy().beAway(Duration.ofSeconds(8));
        job.commit();
        server.proxy().throttleEvery(15);
        job.emit(300).finish();
        server.proxy().beAway(Duration.ofSeconds(8));

        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + job.table().name()), Kind.SUMMING.after(900));
    }

    @Test
    void ofRunsAtOnceFromOneBookmarkEachRowLandsOnce() throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL");
        Model source = fluss(shape.option("table.datalake.enabled", "false"));
        String target = paimon(TableShape.of("k INT NOT NULL"));
        String run =
                "INSERT INTO lake.shop."
                        + target
                        + " SELECT * FROM "
                        + source
                        + hint("scan.bookmark", "nightly");
        for (int round = 0; round < 5; round++) {
            source.put(10 * round, 10 * round + 10, Row::of).flush();
            List<TableResult> jobs = new ArrayList<>();
            for (int i = 0; i < 3; i++) {
                jobs.add(stack.batch().execute(run));
            }
            for (TableResult job : jobs) {
                Throwable overtaken = catchThrowable(job::await);
                if (overtaken != null) {
                    assertThat(overtaken).hasStackTraceContaining("has moved");
                }
            }
            assertSameRows(sql.rows("SELECT * FROM paimon.shop." + target), source.rows());
        }
    }

    @Test
    void anotherCatalogsChangesShowAtOnce() throws Exception {
        String name = paimon(TableShape.of("k INT"));
        String query = "SELECT * FROM lake.shop." + name;
        sql.run("INSERT INTO paimon.shop.%s VALUES (1)", name);
        await("a read that takes the schema and the manifests from memory")
                .pollInSameThread()
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () -> {
                            server.proxy().takeRequests();
                            assertThat(sql.rows(query)).containsExactly(Row.of(1));
                            assertThat(server.proxy().takeRequests())
                                    .noneMatch(
                                            request ->
                                                    request.matches(
                                                            ".*/"
                                                                    + name
                                                                    + "/(schema/schema|manifest/manifest)-.*"));
                        });

        sql.execute("DROP TABLE paimon.shop." + name);
        sql.execute("CREATE TABLE paimon.shop.%s (j INT)", name);
        sql.run("INSERT INTO paimon.shop.%s VALUES (2)", name);
        assertThat(sql.rows("SELECT j FROM lake.shop." + name)).containsExactly(Row.of(2));
        sql.execute("ALTER TABLE paimon.shop.%s ADD v INT", name);
        assertThat(sql.rows(query)).containsExactly(Row.of(2, null));
    }

    @ParameterizedTest
    @CsvSource({"auto, false", "auto, true", "official, false"})
    void sixJobsAtOnceAllSucceedAndAllStay(String engine, boolean keyed) throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL");
        String name = paimon(keyed ? shape.key("k").buckets(1, "k") : shape);

        List<Row> expected = new ArrayList<>();
        for (int round = 0; round < 10; round++) {
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                int key = expected.size();
                expected.add(Row.of(key));
                jobs.add(
                        CompletableFuture.runAsync(
                                ThrowingRunnable.unchecked(
                                        () ->
                                                stack.batch()
                                                        .run(
                                                                "INSERT INTO lake.shop.%s %s VALUES (%d)",
                                                                name,
                                                                hint(
                                                                        "sink.engine",
                                                                        engine,
                                                                        "sink.parallelism",
                                                                        "1"),
                                                                key)),
                                job -> new Thread(job).start()));
            }
            jobs.forEach(CompletableFuture::join);
        }

        assertSameRows(stored(name), expected);
    }

    @ParameterizedTest
    @ValueSource(ints = {409, RequestProxy.LOST})
    void aPutThatOnlySeemsToHaveLostCommitsOnce(int answer) throws Exception {
        String name = paimon(TableShape.of("k INT").option("commit.max-retries", "0"));
        sql.run("INSERT INTO lake.shop.%s VALUES (1)", name);
        server.proxy().takeConditionalPuts();
        server.proxy().answerConditionalPuts(answer);

        sql.run("INSERT INTO lake.shop.%s VALUES (2)", name);

        assertThat(server.proxy().takeConditionalPuts())
                .hasSize(2)
                .allMatch(put -> put.contains("/snapshot-2 "));
        assertSameRows(stored(name), List.of(Row.of(1), Row.of(2)));
    }

    /** Each has options of its own, so that its store is probed anew. */
    private void catalog(String name, String... more) {
        Map<String, String> options = new HashMap<>(server.catalog());
        options.putAll(map(more));
        options.putAll(map("type", "lakeseam", "catalog-key", newName()));
        sql.execute("CREATE CATALOG %s WITH (%s)", name, Sql.with(options));
    }

    @ParameterizedTest
    @ValueSource(ints = {200, 501})
    void aStoreThatIgnoresOrLacksTheConditionIsRefused(int answer) throws Exception {
        String name = paimon(TableShape.of("k INT"));
        catalog("loose");
        server.proxy()
                .answerConditionalPuts(
                        Collections.nCopies(answer == 200 ? 2 : 1, answer).toArray(new Integer[0]));

        assertRefused(
                () -> sql.run("INSERT INTO loose.shop.%s VALUES (1)", name),
                name,
                "If-None-Match",
                "sink.single-writer");
        assertThat(sql.rows("SELECT * FROM loose.shop." + name)).isEmpty();
    }

    @Test
    void schemasAndProceduresPutConditionallyAndWithTheEncryption() throws Exception {
        String name = newName();
        catalog("sealed", "s3.server-side-encryption-algorithm", "AES256", "cache-enabled", "true");
        sql.tables().getConfig().set("table.dml-sync", "true");
        server.proxy().takeConditionalPuts();

        sql.execute(
                "CREATE TABLE sealed.shop.%s (k INT PRIMARY KEY NOT ENFORCED) WITH ('bucket' = '1')",
                name);
        sql.run("INSERT INTO sealed.shop.%s VALUES (1), (2)", name);
        sql.run("DELETE FROM sealed.shop.%s WHERE k = 1", name);
        sql.run("CALL sealed.sys.compact(`table` => 'shop.%s')", name);

        assertThat(server.proxy().takeConditionalPuts())
                .allMatch(put -> put.contains("x-amz-server-side-encryption: AES256"))
                .map(put -> put.split(" ", -1)[1].replaceFirst(".*/", ""))
                .contains("schema-0", "snapshot-1", "snapshot-2", "snapshot-3");
        assertSameRows(stored(name), List.of(Row.of(2)));
    }

    @Test
    void aCopyKeepsItsAccess() throws Exception {
        String name = paimon(TableShape.of("id INT"));
        sql.execute("CREATE TEMPORARY TABLE copied LIKE lake.shop." + name);

        sql.run("INSERT INTO copied VALUES (1)");
        assertThat(sql.rows("SELECT * FROM copied")).containsExactly(Row.of(1));
        assertThat(sql.rows("SHOW CREATE TABLE copied") + sql.explain("SELECT * FROM copied"))
                .doesNotContain(S3Server.SECRET);
    }

    @Test
    void theUnionReadAndItsContexts() throws Exception {
        TableShape shape =
                TableShape.of("id INT NOT NULL, v STRING")
                        .key("id")
                        .option("table.log.tiered.local-segments", "1");
        Model tiered =
                fluss(shape)
                        .put(0, 100, i -> Row.of(i, "lake"))
                        .tier()
                        .put(50, 120, i -> Row.of(i, "remote"));
        Model untiered = fluss(shape).put(0, 100, i -> Row.of(i, "kv"));
        tiered.live().retireSegments();
        untiered.live().retireSegments();
        List<Row> frozen = tiered.put(1, "local").rows();
        assertReads(tiered);
        assertReads(untiered.put(1, "local"));

        String file = "s3://lake/contexts/" + newName();
        sql.rows("CALL fresh.sys.freeze('%s', '%s.json', '1 h')", tiered.name(), file);
        sql.rows("CALL fresh.sys.freeze_database('shop', '%s')", file);
        tiered.put(2, "later").tier();

        for (String path : List.of(file + ".json", file)) {
            assertSameRows(
                    sql.rows("SELECT * FROM " + tiered + hint("scan.context", path)), frozen);
            assertThat(sql.rows("CALL fresh.sys.check_context('%s')", path))
                    .map(row -> row.getField(0))
                    .containsExactly(true);
            assertThat(sql.rows("CALL fresh.sys.`release`('%s')", path)).isNotEmpty();
            assertRefused(
                    () -> sql.rows("CALL fresh.sys.freeze('%s', '%s')", tiered.name(), path),
                    "exists");
        }
    }
}
