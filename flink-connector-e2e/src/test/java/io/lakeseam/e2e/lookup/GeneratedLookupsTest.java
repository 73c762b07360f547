package io.lakeseam.e2e.lookup;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a table, a join with its full cache, and what happens meanwhile. Each answer must have a
 * version that its row has had, and none older than an earlier answer.
 */
class GeneratedLookupsTest extends StackTest {
    private static final List<Integer> KEYS = IntStream.range(0, 9).boxed().collect(toList());
    private static Stack own;

    private final List<String> steps = new ArrayList<>();

    /**
     * Each row's versions by its id and partition, oldest first. It starts with none, as after a
     * deletion.
     */
    private final Map<Row, List<Optional<Row>>> versions = new HashMap<>();

    /** The oldest version of each row that an answer may still have. */
    private final Map<Row, Integer> floors = new HashMap<>();

    private RandomRows random;
    private Model table;
    private boolean keyed;
    private boolean byId;
    private Predicate<Row> filter;
    private int version;

    @BeforeAll
    static void start() throws Exception {
        own = new Stack(2, Map.of(), Map.of(), new Configuration());
    }

    @AfterAll
    static void stop() throws Exception {
        own.close();
    }

    @Override
    protected Stack stack() {
        return own;
    }

    static IntStream seeds() {
        return seeds(8);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachAnswerHasAVersionOfItsRow(int seed) throws Exception {
        random = new RandomRows(seed * 7919L + 31);
        boolean partitioned = random.oneIn(2);
        table = fluss(shape(seed, partitioned));
        write(partitioned);
        if (random.oneIn(2) && isTiered()) {
            table.tier();
        } else if (keyed) {
            table.flush().live().snapshotKv();
        }
        write(partitioned);
        settle();
        String query = query();
        steps.add(table.live().info() + query);
        Sql session =
                streaming(
                        "restart-strategy.type",
                        "fixed-delay",
                        "restart-strategy.fixed-delay.delay",
                        "0 s",
                        "restart-strategy.fixed-delay.attempts",
                        "99",
                        "pipeline.object-reuse",
                        "" + random.oneIn(2));
        try (Probes probes =
                new Probes(
                        stack,
                        session,
                        fluss(Probes.shape("INT").option("table.replication.factor", "2")),
                        query)) {
            check(probes);
            for (int round = 0; round < 6; round++) {
                write(partitioned);
                meanwhile(probes, seed % 4 == 1 && round == 2);
                check(probes);
            }
            probes.await(
                    KEYS,
                    table.rows(filter).stream()
                            .filter(row -> row.getField(byId ? 0 : 2) != null)
                            .collect(toList()));
        } catch (AssertionError | Exception e) {
            throw new AssertionError("Seed " + seed + ", after " + steps, e);
        }
    }

    private boolean isTiered() {
        return table.live().info().getTableConfig().isDataLakeEnabled();
    }

    private TableShape shape(int seed, boolean partitioned) {
        keyed = seed % 4 < 3;
        TableShape shape =
                TableShape.of("id INT NOT NULL, p STRING NOT NULL, g INT, v INT, s STRING")
                        .option("table.replication.factor", "2")
                        .option("table.datalake.enabled", "" + !random.oneIn(3))
                        .buckets(1 + random.below(3), "id");
        if (keyed) {
            (partitioned ? shape.key("id", "p") : shape.key("id"))
                    .option("table.changelog.image", random.pick("FULL", "WAL"));
        }
        return partitioned ? shape.partitionedBy("p") : shape;
    }

    private String query() {
        byId = random.oneIn(2);
        Map<String, Predicate<Row>> filters =
                new TreeMap<>(
                        Map.of(
                                "TRUE", row -> true,
                                "d.p <> 'b'", row -> !row.getField(1).equals("b"),
                                "d.p = 'a'", row -> row.getField(1).equals("a"),
                                "d.s LIKE 'xx%%'",
                                        row -> row.<String>getFieldAs(4).startsWith("xx"),
                                "MOD(d.v, 3) > 0", row -> row.<Integer>getFieldAs(3) % 3 > 0));
        String condition = random.pick(List.copyOf(filters.keySet()));
        filter = filters.get(condition);
        String shuffle =
                FullCacheTest.shufflesLookups() && random.oneIn(2)
                        ? "/*+ LOOKUP('table' = 'd', 'shuffle' = 'true') */"
                        : "";
        return "SELECT "
                + shuffle
                + " n, x, d.* FROM %s o LEFT JOIN "
                + table
                + hint(
                        "lookup.cache",
                        "FULL",
                        "scan.memory",
                        random.pick("1 kb", "64 mb"),
                        "lookup.async",
                        "" + random.oneIn(4),
                        "scan.engine",
                        random.pick("auto", "sdk"))
                + " FOR SYSTEM_TIME AS OF o.now d ON d."
                + (byId ? "id" : "g")
                + " = x AND "
                + condition;
    }

    /** It does not wait for Fluss, so that probes meet the changes on their way. */
    private void write(boolean partitioned) {
        steps.add("write");
        for (int left = 1 + random.below(30); left > 0; left--) {
            String partition =
                    partitioned ? "" + (char) ('a' + random.below(2 + version / 40)) : "a";
            Row row =
                    Row.of(
                            random.below(8),
                            partition,
                            random.oneIn(9) ? null : random.below(4),
                            ++version,
                            "x".repeat(random.below(20)) + version);
            List<Optional<Row>> history =
                    versions.computeIfAbsent(
                            identity(row), first -> new ArrayList<>(List.of(Optional.empty())));
            // Fluss's tiering job never ends a round if a bucket's last write changes nothing.
            boolean deletes =
                    keyed && history.get(history.size() - 1).isPresent() && random.oneIn(4);
            table.write(deletes ? Rows.withKind(RowKind.DELETE, row) : row);
            history.add(deletes ? Optional.empty() : Optional.of(row));
        }
    }

    private Row identity(Row row) {
        return Row.project(row, keyed ? new int[] {0, 1} : new int[] {3});
    }

    /** A cache that is opened from now on must have every write so far. */
    private void settle() {
        table.flush();
        versions.forEach((row, history) -> floors.put(row, history.size() - 1));
    }

    private void meanwhile(Probes probes, boolean changesLeaders) throws Exception {
        String step =
                changesLeaders
                        ? "change leaders"
                        : random.pick("nothing", "nothing", "tier", "crash", "checkpoint");
        steps.add(step);
        if (changesLeaders) {
            int server = random.below(2);
            table.flush();
            stack.servers().stopTabletServer(server);
            check(probes);
            stack.servers().startTabletServer(server);
        } else if (step.equals("tier") && isTiered()) {
            table.tier();
        } else if (step.equals("crash")) {
            settle();
            probes.job.crash();
        } else if (step.equals("checkpoint")) {
            probes.job.checkpoint();
        }
    }

    private void check(Probes probes) {
        List<List<Row>> answers = probes.ask(KEYS);
        Map<Row, Integer> seen = new HashMap<>(floors);
        for (int key : KEYS) {
            Map<Row, Row> found =
                    answers.get(key).stream().collect(toMap(this::identity, row -> row));
            assertThat(versions.keySet()).containsAll(found.keySet());
            versions.forEach(
                    (row, history) -> {
                        Predicate<Row> matches =
                                filter.and(any -> Objects.equals(any.getField(byId ? 0 : 2), key));
                        OptionalInt oldest =
                                IntStream.range(floors.getOrDefault(row, 0), history.size())
                                        .filter(
                                                i ->
                                                        history.get(i)
                                                                .filter(matches)
                                                                .equals(
                                                                        Optional.ofNullable(
                                                                                found.get(row))))
                                        .findFirst();
                        assertThat(oldest)
                                .as(
                                        "the answer %s for %d among %s from %s",
                                        found.get(row), key, history, floors.get(row))
                                .isPresent();
                        seen.merge(row, oldest.getAsInt(), Math::max);
                    });
        }
        floors.putAll(seen);
    }

    @Test
    void aLogThatCannotBeFollowedFailsTheJob() throws Exception {
        table = fluss(TableShape.of("id INT NOT NULL").key("id").buckets(2)).put(1).flush();
        SqlJob job =
                new SqlJob(
                        stack,
                        withTicks(),
                        "SELECT d.id FROM ticks o JOIN "
                                + table
                                + hint("lookup.cache", "FULL", "remote.timeout", "3 s")
                                + " FOR SYSTEM_TIME AS OF o.now d ON id = x");
        job.awaitThat(() -> assertThat(job.rows()).isNotEmpty());
        stack.servers().stopTabletServer(1);
        try {
            assertRefused(() -> stack.flink().awaitEnd(job.id()), table.name(), "remote.timeout");
        } finally {
            stack.servers().startTabletServer(1);
        }
    }

    private Sql withTicks() {
        Sql session = streaming("restart-strategy.type", "none");
        session.execute(
                "CREATE TEMPORARY TABLE ticks (x INT, now AS PROCTIME()) WITH ('connector' = 'datagen', 'rows-per-second' = '20', 'fields.x.min' = '1', 'fields.x.max' = '1')");
        return session;
    }
}
