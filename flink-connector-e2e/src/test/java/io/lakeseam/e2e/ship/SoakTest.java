package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.concurrent.Deadline;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.io.FileUtils;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A statement set runs on a standalone cluster beside tiering, expiry and killed TaskManagers,
 * behind a slow function. Halfway, it moves from the official connectors to Lakeseam.
 */
@Tag("soak")
@Timeout(value = 12, unit = TimeUnit.HOURS)
class SoakTest extends StackTest {
    private static final Duration HALF =
            Duration.ofMinutes(Long.getLong("lakeseam.minutes", 30)).dividedBy(2);
    private static final int ACCOUNTS = 500;
    private static final int EVENTS_IN_A_ROUND = 6000;
    private static final int ROUNDS_BETWEEN_KILLS = 4;

    /** Wide rows fill Flink's network buffers, so the slow function holds the source up. */
    private static final String NOTE = "n".repeat(1000);

    private final Path home = stack.directory().resolve(newName());
    private final RandomRows random = new RandomRows(1);
    private final int[] sums = new int[ACCOUNTS];
    private Model accounts;
    private Model events;
    private String mirror;
    private String archive;
    private String totals;
    private int written;
    private StandaloneCluster cluster;

    private static TableShape expiring(TableShape shape, String prefix) {
        return shape.option(prefix + "snapshot.num-retained.min", "5")
                .option(prefix + "snapshot.num-retained.max", "20");
    }

    private Model live(TableShape shape) throws Exception {
        return fluss(
                expiring(shape, "paimon.")
                        .option("table.log.ttl", HALF.dividedBy(3).toSeconds() + "s")
                        .option("table.log.tiered.local-segments", "1")
                        .option("table.datalake.auto-expire-snapshot", "true"));
    }

    @BeforeEach
    void create() throws Exception {
        String account = "id INT NOT NULL, v INT";
        String event = "id INT NOT NULL, account INT NOT NULL, v INT, note STRING";
        accounts = live(TableShape.of(account).key("id").buckets(4));
        events = live(TableShape.of(event).buckets(4, "id"));
        mirror =
                paimon(
                        expiring(
                                TableShape.of(account)
                                        .key("id")
                                        .buckets(2)
                                        .option("deletion-vectors.enabled", "true"),
                                ""));
        archive = paimon(expiring(TableShape.of(event), ""));
        totals =
                paimon(expiring(TableShape.of(account + ", note STRING").key("id").buckets(2), ""));
        write();
        // The events are read twice, which Fluss's source gets wrong if they begin in a lake.
        accounts.tier();
    }

    @Test
    void itsRowsAreExactAndWhatItHoldsStaysFlat() throws Exception {
        List<Path> lib = new ArrayList<>(UserJar.lib());
        lib.addAll(StandaloneCluster.onClassPath(Pattern.compile(".*/fluss-lake-paimon-.*\\.jar")));
        lib.add(UserJar.of(SlowFunction.class, home));
        Trends trends = new Trends();
        try (StandaloneCluster started = new StandaloneCluster(home, 2, lib)) {
            cluster = started;
            String official = submit("fluss", "paimon", "");
            run(official, new Trends());
            // The move comes in the middle of a round.
            write();
            String savepoint = cluster.stop(official);
            String job =
                    submit(
                            "lakeseam",
                            "lakeseam",
                            "SET 'execution.savepoint.path' = '" + savepoint + "';\n");
            run(job, trends);
        }
        assertSameRows(stored(archive), events.rows());
        assertThat(PaimonRows.files(stack.warehouse().table(archive)))
                .anyMatch(file -> file.fileName().endsWith(".lakeseam.parquet"));
        assertThat(events.live().leaders())
                .allMatch(bucket -> bucket.getLogStartOffset() > 0, "has expired rows");
        System.out.printf(
                Locale.ROOT, "%,d events in %d rounds%n", written, written / EVENTS_IN_A_ROUND);
        trends.assertFlat();
    }

    private String submit(String live, String history, String more) throws Exception {
        String script =
                String.join(
                        "\n",
                        "CREATE CATALOG live WITH ('type' = '"
                                + live
                                + "', "
                                + Sql.with(stack.fluss())
                                + ");",
                        "CREATE CATALOG history WITH ('type' = '"
                                + history
                                + "', "
                                + Sql.with(stack.warehouse().options())
                                + ");",
                        "CREATE TEMPORARY SYSTEM FUNCTION slow AS '"
                                + SlowFunction.class.getName()
                                + "';",
                        "SET 'execution.checkpointing.interval' = '2s';",
                        more + "EXECUTE STATEMENT SET BEGIN",
                        "INSERT INTO history.shop."
                                + mirror
                                + " SELECT * FROM live."
                                + accounts.name()
                                + ";",
                        "INSERT INTO history.shop."
                                + archive
                                + " SELECT * FROM live."
                                + events.name()
                                + ";",
                        "INSERT INTO history.shop."
                                + totals
                                + " SELECT account, slow(SUM(v)), MAX(note) FROM live."
                                + events.name()
                                + " GROUP BY account;",
                        "END;\n");
        return StandaloneCluster.find("Job ID: (\\w+)", cluster.sql(script)).get(0);
    }

    private void run(String job, Trends trends) throws Exception {
        Deadline end = Deadline.after(HALF);
        for (int round = 1; round % ROUNDS_BETWEEN_KILLS != 1 || !end.expired(); round++) {
            write();
            for (Model table : List.of(accounts, events)) {
                table.tier().live().retireSegments();
            }
            // The kill comes while the job is behind, and the samples when it has settled.
            if (round % ROUNDS_BETWEEN_KILLS == 2) {
                cluster.killTaskManager();
            }
            awaitRows(job);
            if (round % ROUNDS_BETWEEN_KILLS == 0) {
                sample(job, trends);
            }
        }
    }

    private void write() {
        for (int i = 0; i < EVENTS_IN_A_ROUND; i++) {
            int account = written < ACCOUNTS ? written : random.below(ACCOUNTS);
            int value = 1 + random.below(9);
            sums[account] += value;
            events.put(written++, account, value, NOTE);
            if (i % 5 == 0) {
                accounts.write(
                        Row.ofKind(
                                random.oneIn(4) ? RowKind.DELETE : RowKind.INSERT,
                                account,
                                written));
            }
        }
        // Fluss's readers can hang on a bucket that ends in the deletion of a missing key.
        accounts.flush().put(0, 40, i -> Row.of(i, written)).flush();
        events.flush();
    }

    private void awaitRows(String job) {
        List<Row> expected =
                IntStream.range(0, ACCOUNTS)
                        .mapToObj(i -> Row.of(i, sums[i], NOTE))
                        .collect(toList());
        await().atMost(Duration.ofMinutes(4))
                .pollInterval(Duration.ofSeconds(1))
                .failFast(
                        "The job has failed. Its logs are in " + home,
                        () -> cluster.get("/jobs/" + job + "/status").contains("FAILED"))
                .untilAsserted(
                        () -> {
                            assertThat(
                                            stack.warehouse()
                                                    .table(archive)
                                                    .latestSnapshot()
                                                    .map(Snapshot::totalRecordCount))
                                    .contains((long) written);
                            assertSameRows(stored(totals), expected);
                            assertSameRows(stored(mirror), accounts.rows());
                        });
    }

    private void sample(String job, Trends trends) throws Exception {
        // Flink fetches the metrics only after it has been asked for them.
        await("backpressure")
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> numbers("accumulated-backpressured-time", "/jobs/" + job).sum() > 0);
        for (Map.Entry<String, Long> process : cluster.oldestProcesses().entrySet()) {
            trends.addProcess(process.getKey(), process.getValue());
        }
        String checkpoints = cluster.get("/jobs/" + job + "/checkpoints");
        String latest = checkpoints.substring(checkpoints.indexOf("\"latest\""));
        trends.add(
                "Checkpoint, bytes",
                Long.parseLong(StandaloneCluster.find("\"state_size\":(\\d+)", latest).get(0)));
        long files = 0;
        for (String table : List.of(mirror, totals)) {
            files +=
                    FileUtils.listFiles(
                                    new File(stack.warehouse().table(table).location().toUri()),
                                    null,
                                    true)
                            .size();
        }
        trends.add("Files of the two key tables", files);
    }

    private LongStream numbers(String field, String path) throws Exception {
        return StandaloneCluster.find("\"" + field + "\":(\\d+)", cluster.get(path)).stream()
                .mapToLong(Long::parseLong);
    }
}
