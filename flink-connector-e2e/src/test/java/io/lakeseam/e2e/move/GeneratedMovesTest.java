package io.lakeseam.e2e.move;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summarizingInt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a Fluss table, a Paimon table and a job between them that has state of its own. The job
 * begins with the official connectors, and is then moved to and fro, beside writes and tiering.
 */
class GeneratedMovesTest extends StackTest {
    private static final int KEYS = 60;

    private final List<String> script = new ArrayList<>();
    private RandomRows random;
    private Model source;
    private boolean tiered;
    private boolean deletes;
    private int partitions = 2;
    private int bound;
    private String totals;
    private String copy;

    static IntStream drawn() {
        return seeds(3);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("drawn")
    void theTargetsEndWithTheModelsRows(int seed) {
        random = new RandomRows(seed);
        assertThatCode(this::run)
                .as(() -> "-Dlakeseam.seed=" + seed + " -Dlakeseam.rounds=1: " + script)
                .doesNotThrowAnyException();
    }

    private void run() throws Exception {
        String statement = createTables();
        write();
        // Fluss's source gives wrong rows if two scans of a table share a lake.
        if (tiered && copy == null) {
            source.tier();
        } else if (random.oneIn(2) && source.live().info().hasPrimaryKey()) {
            source.live().snapshotKv();
        }
        String savepoint = null;
        boolean wasOurs = false;
        for (int step = 0; step < 4; step++) {
            boolean ours = step == 1 || (step > 1 && random.oneIn(2));
            script.add(ours ? "Lakeseam" : "official");
            Sql session =
                    Sessions.of(
                            stack,
                            ours ? "lakeseam" : "fluss",
                            ours ? "lakeseam" : "paimon",
                            savepoint,
                            "restart-strategy.type",
                            "fixed-delay",
                            // After a restore, each of Paimon's sinks may fail once on purpose.
                            "restart-strategy.fixed-delay.attempts",
                            ours ? "1" : "3",
                            "restart-strategy.fixed-delay.delay",
                            "0s",
                            "execution.checkpointing.tolerable-failed-checkpoints",
                            "1000",
                            "execution.savepoint.ignore-unclaimed-state",
                            "" + (wasOurs && !ours));
            session.execute(statement);
            savepoint = runAndStop(session.lastJob());
            wasOurs = ours;
            write();
            if (tiered && random.oneIn(2)) {
                source.tier();
            }
        }
    }

    private String createTables() throws Exception {
        String kind = random.pick("log", "log without a bucket key", "key", "WAL", "no deletions");
        boolean keyed = !kind.startsWith("log");
        boolean partitioned = random.oneIn(2);
        tiered = random.oneIn(2);
        deletes = kind.equals("key") || kind.equals("WAL");
        TableShape shape =
                TableShape.of("id INT NOT NULL, p STRING NOT NULL, v INT")
                        .buckets(
                                1 + random.below(3),
                                kind.endsWith("bucket key") ? new String[0] : new String[] {"id"})
                        .partitionedBy(partitioned ? new String[] {"p"} : new String[0])
                        .option("table.datalake.enabled", "" + tiered)
                        .option("scan.partition.discovery.interval", "200ms");
        if (keyed) {
            shape.key("id", "p")
                    .option("table.changelog.image", kind.equals("WAL") ? "WAL" : "FULL")
                    .option("table.delete.behavior", deletes ? "ALLOW" : "IGNORE");
        }
        source = fluss(shape);
        String target =
                random.pick(
                        "bucket=2",
                        "bucket=-1",
                        "bucket=3 deletion-vectors.enabled=true",
                        "bucket=2 changelog-producer=lookup");
        TableShape ofTotals = TableShape.of("p STRING NOT NULL, n BIGINT, total INT").key("p");
        Stream.of(target.split(" "))
                .map(option -> option.split("="))
                .forEach(option -> ofTotals.option(option[0], option[1]));
        totals = paimon(ofTotals);
        bound = random.oneIn(2) ? KEYS : KEYS / 2;
        String insert =
                "INSERT INTO history.shop."
                        + totals
                        + " SELECT p, COUNT(*), SUM(v) FROM "
                        + source.name()
                        + (bound < KEYS ? " WHERE id < " + bound : "")
                        + " GROUP BY p";
        if (random.oneIn(2)) {
            TableShape same = TableShape.of("id INT NOT NULL, p STRING NOT NULL, v INT");
            copy = paimon(keyed ? same.key("id", "p").buckets(2) : same);
            insert =
                    "EXECUTE STATEMENT SET BEGIN "
                            + insert
                            + "; INSERT INTO history.shop."
                            + copy
                            + " SELECT * FROM "
                            + source.name()
                            + "; END";
        }
        script.addAll(
                List.of(kind, "partitioned: " + partitioned, "tiered: " + tiered, target, insert));
        return insert;
    }

    /**
     * It changes every bucket, by which Fluss's source notes that the bucket's history has ended.
     */
    private void write() {
        partitions += random.below(2);
        for (int partition = 0; partition < partitions; partition++) {
            String name = "p" + partition;
            source.put(0, KEYS, id -> Row.of(id, name, random.below(100)));
            for (int i = 0; deletes && i < 10; i++) {
                source.delete(random.below(KEYS), name, null);
            }
        }
        source.flush();
    }

    private String runAndStop(JobID job) throws Exception {
        awaitRows(job);
        write();
        if (random.oneIn(3)) {
            script.add("a new JobManager");
            stack.flink().replaceJobManager(job);
        }
        awaitRows(job);
        if (random.oneIn(2)) {
            script.add("stopped while behind");
            write();
        }
        String folder = stack.directory().resolve("savepoints").toUri().toString();
        return stack.flink().stop(job, folder);
    }

    private void awaitRows(JobID job) {
        Map<Object, IntSummaryStatistics> groups =
                source.rows(row -> (int) row.getField(0) < bound).stream()
                        .collect(
                                groupingBy(
                                        row -> row.getField(1),
                                        summarizingInt(row -> (int) row.getField(2))));
        List<Row> expected = new ArrayList<>();
        groups.forEach(
                (name, group) ->
                        expected.add(Row.of(name, group.getCount(), (int) group.getSum())));
        await().atMost(Duration.ofSeconds(40))
                .pollInterval(Duration.ofMillis(100))
                .untilAsserted(
                        () -> {
                            assertThat(stack.flink().isRunning(job)).isTrue();
                            // A checkpoint fails if the job is restarting.
                            assertThat(stack.flink().cluster().triggerCheckpoint(job))
                                    .succeedsWithin(Duration.ofSeconds(20));
                            assertSameRows(stored(totals), expected);
                            if (copy != null) {
                                assertSameRows(stored(copy), source.rows());
                            }
                        });
    }
}
