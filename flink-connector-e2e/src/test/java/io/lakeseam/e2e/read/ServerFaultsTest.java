package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.FlussServers;
import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.fluss.server.replica.Replica;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Reads ride out what passes, and end in a clear error on what does not. They use a cluster of
 * their own.
 */
class ServerFaultsTest extends StackTest {
    private static Stack own;

    @BeforeAll
    static void start() throws Exception {
        own =
                new Stack(
                        2,
                        map(
                                "remote.log.task-interval-duration",
                                "200ms",
                                "log.segment.file-size",
                                "16kb",
                                "zookeeper.client.session-timeout",
                                "10s"),
                        Map.of(),
                        new Configuration());
    }

    @AfterAll
    static void stop() throws Exception {
        own.close();
    }

    @Override
    protected Stack stack() {
        return own;
    }

    private static TableShape log() {
        return TableShape.of("id INT, v STRING")
                .option("table.datalake.enabled", "false")
                .option("table.log.tiered.local-segments", "1");
    }

    private LakeseamSourceBuilder source(Model table) {
        return LakeseamSource.builder().table(table.name()).options(stack.fluss());
    }

    private static Model fill(Model table, int batches) {
        RandomRows random = new RandomRows(batches);
        for (int i = 0; i < batches; i++) {
            table.put(
                            0,
                            200,
                            id -> Row.of(random.below(1 << 30), random.value(new VarCharType(100))))
                    .flush();
        }
        return table;
    }

    @Test
    void readsSegmentsFromRemoteStorage() throws Exception {
        Model table = fill(fluss(log()), 40);
        Replica leader = table.live().leaders().get(0);
        await().until(() -> leader.getLocalLogStartOffset() > 2000);
        assertReads(table);
        assertThat(sql.rows("SELECT id FROM " + table)).hasSize(8000);
    }

    @Test
    void aLostRemoteSegmentIsAnErrorWithinTheDeadline() throws Exception {
        Model table = fill(fluss(log()), 20);
        Replica leader = table.live().leaders().get(0);
        await().until(() -> leader.getLocalLogStartOffset() > 0);
        Path remote =
                stack.directory()
                        .resolve("remote/log/shop")
                        .resolve(table.live().name() + "-" + table.live().info().getTableId());
        try (Stream<Path> files = Files.walk(remote)) {
            for (Path segment :
                    files.filter(file -> file.toString().endsWith(".log")).collect(toList())) {
                Files.delete(segment);
            }
        }

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + hint("remote.timeout", "2s")),
                table.name(),
                "remote storage",
                "remote.data.dir");
    }

    @Test
    void anExpiredRangeIsAnErrorAndNoPartialResult() throws Exception {
        Model table = fill(fluss(log().option("table.log.ttl", "1s")), 1);
        ReadContext context = ReadContexts.capture(table.name(), stack.fluss());
        Replica leader = fill(table, 30).live().leaders().get(0);
        await().until(() -> leader.getLogStartOffset() > 0);
        assertRefused(
                () -> Recording.bounded(stack, source(table).context(context).build()),
                table.name(),
                "offsets 0 to 200",
                "table.log.ttl");
        assertThat(ReadContexts.check(context, stack.fluss()).problems())
                .singleElement()
                .asString()
                .contains("offsets");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void ridesOutARestartOrALeaderChange(int replicas) throws Exception {
        Model table =
                fill(fluss(log().buckets(2).option("table.replication.factor", "" + replicas)), 3);
        Recording job = new Recording(stack, source(table).unbounded().build()).start(2);
        job.awaitRows(table.rows());
        stack.servers().stopTabletServer(0);
        if (replicas == 2) {
            job.awaitRows(fill(table, 2).rows());
        }
        stack.servers().startTabletServer(0);
        job.awaitRows(fill(table, 4).rows());
        assertThat(JobMetrics.sum(job.id(), "tailRows"))
                .as("rows read, with no restart")
                .isEqualTo(table.rows().size());
    }

    @Test
    void aServerThatStaysDownIsAnErrorWithinTheDeadline() throws Exception {
        // Without a bucket key, all rows could lie on the server that stays up.
        Model table = fill(fluss(log().buckets(2, "id")), 2);
        String file = newFile();
        ReadContexts.save(ReadContexts.capture(table.name(), stack.fluss()), file);
        stack.servers().stopTabletServer(1);
        try {
            assertRefused(
                    () -> sql.rows("SELECT * FROM " + table + hint("remote.timeout", "2s")),
                    table.name(),
                    "did not answer within 2 s");
            assertRefused(
                    () ->
                            sql.rows(
                                    "SELECT * FROM "
                                            + table
                                            + hint("remote.timeout", "2s", "scan.context", file)),
                    table.name(),
                    "did not answer within 2 s");
        } finally {
            stack.servers().startTabletServer(1);
        }
    }

    @Test
    void aFormerLeadersOffsetsAreNotTaken() throws Exception {
        Model table = fill(fluss(log().option("table.replication.factor", "2")), 1);
        Replica leader = table.live().leaders().get(0);
        int id = leader.getLeaderId();
        Map<String, String> options = new HashMap<>(stack.fluss());
        options.put("remote.timeout", "2s");

        // The server has heard of its successor, and the metadata has not.
        leader.makeFollower(FlussServers.election(leader, 1 - id));
        assertRefused(
                () -> ReadContexts.capture(table.name(), options), table.name(), "did not answer");

        leader.makeLeader(FlussServers.election(leader, id));
        assertReads(table);
    }

    @Test
    void aHungServerWithNoBucketStopsNoRead() throws Exception {
        Model table = fill(fluss(log().buckets(2, "id")), 1);
        List<Row> expected = table.rows();

        try (AutoCloseable hung = stack.servers().addHungTabletServer(9)) {
            for (int i = 0; i < 4; i++) {
                // Each client id has a connection of its own.
                assertSameRows(
                        sql.rows(
                                "SELECT * FROM "
                                        + table
                                        + hint("remote.timeout", "3s", "client.id", "reader-" + i)),
                        expected);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "0/shared"})
    void aKvSnapshotWhoseStorageIsAwayHasNotExpired(String lost) throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL")
                                        .key("id")
                                        .option("table.datalake.enabled", "false"))
                        .put(0, 100, Row::of);
        table.live().snapshotKv();
        String file = newFile();
        ReadContexts.save(ReadContexts.capture(table.name(), stack.fluss()), file);
        String query =
                "SELECT * FROM " + table + hint("remote.timeout", "1s", "scan.context", file);
        Path there =
                stack.directory()
                        .resolve("remote/kv/shop")
                        .resolve(table.live().name() + "-" + table.live().info().getTableId())
                        .resolve(lost);
        Path away = Files.move(there, stack.directory().resolve(newName()));

        assertThatThrownBy(() -> sql.rows(query)).satisfies(StackTest::assertNotFinal);

        Files.move(away, there);
        assertSameRows(sql.rows(query), table.rows());
    }

    @Test
    void retentionMayPassTheStartOfALiveRead() throws Exception {
        Model table = fill(fluss(log().option("table.log.ttl", "1s")), 1);
        Replica leader = table.live().leaders().get(0);
        try (FlinkCluster empty = new FlinkCluster(0, 2, new Configuration())) {
            Sql stream = new Sql(empty.environment(Map.of()), stack.fluss(), stack.warehouse());
            CloseableIterator<Row> rows = stream.execute("SELECT * FROM " + table).collect();
            await().until(() -> stream.metric("unassignedSplits") == 1);
            fill(table, 30);
            await().until(
                            () ->
                                    leader.getLogStartOffset() > 0
                                            && leader.getLogStartOffset()
                                                    == leader.getLogTablet()
                                                            .activeLogSegment()
                                                            .getBaseOffset());
            List<Row> retained =
                    table.rows().subList((int) leader.getLogStartOffset(), table.rows().size());

            empty.cluster().startTaskManager();

            assertSameRows(
                    Stream.generate(rows::next).limit(retained.size()).collect(toList()), retained);
        }
    }
}
