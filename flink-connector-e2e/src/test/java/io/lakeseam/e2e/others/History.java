package io.lakeseam.e2e.others;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.apache.paimon.table.FileStoreTable;

/** Draws what writers, operators and retention do to one Fluss table, and keeps its model. */
final class History {
    /** The lake's partition expiry takes all but the last. */
    static final List<String> PARTITIONS = List.of("2020-01-01", "2020-01-02", "2999-01-01");

    final OthersModel model;
    final List<String> steps = new ArrayList<>();

    /** The rows at each marked time, and those of each saved context. */
    final Map<Instant, List<Row>> marks = new LinkedHashMap<>();

    final Map<String, List<Row>> contexts = new LinkedHashMap<>();

    /** Whether anything has happened after which a past time may be refused. */
    boolean hasLost;

    /** Whether the log has expired past its seams, after which even the present may be. */
    boolean hasGap;

    private final Stack stack;
    private final RandomRows random;
    private final Operator operator;
    private final Model table;
    private final boolean keyed;
    private final boolean partitioned;
    private final boolean logExpires;
    private final Set<String> live = new TreeSet<>();
    private final Set<String> expiredInLake = new HashSet<>();
    private boolean tiered;
    private boolean hasLake;

    History(Stack stack, Sql sql, RandomRows random, Model table) {
        this.stack = stack;
        this.random = random;
        this.operator = new Operator(sql, random);
        this.table = table;
        this.keyed = table.live().info().hasPrimaryKey();
        this.partitioned = table.live().info().isPartitioned();
        this.logExpires = table.live().info().getTableConfig().getLogTTLMs() == 1;
        this.tiered = table.live().info().getTableConfig().isDataLakeEnabled();
        this.model = new OthersModel(keyed);
        this.hasLost = partitioned && !tiered;
        steps.add(table.live().info().toString());
    }

    void step() throws Exception {
        String step =
                random.pick(
                        "write",
                        "write",
                        "tier",
                        "tier",
                        "operate",
                        "operate",
                        "operate",
                        "compact",
                        "drop",
                        "drop",
                        "switch",
                        "retire",
                        "expire",
                        "snapshot",
                        "freeze",
                        "change",
                        "backfill");
        steps.add(step);
        if (step.equals("tier") && tiered) {
            write();
            tier();
        } else if (step.equals("operate") && hasLake) {
            run(operator.draw(table.name(), lake()));
            hasLost = true;
        } else if (step.equals("compact") && hasLake) {
            PaimonRows.compact(lake(), keyed);
        } else if (step.equals("drop") && partitioned && !live.isEmpty()) {
            drop(random.pick(List.copyOf(live)));
        } else if (step.equals("switch") && !hasGap) {
            switchTiering();
        } else if (step.equals("retire")) {
            retire();
        } else if (step.equals("expire") && partitioned && tiered) {
            expirePartitions();
        } else if (step.equals("snapshot") && keyed) {
            table.live().snapshotKv();
        } else if (step.equals("freeze") && !hasGap) {
            String file = stack.directory().resolve(StackTest.newName() + ".json").toString();
            assertThat(run("CALL fresh.sys.freeze('" + table.name() + "', '" + file + "', '1 h')"))
                    .isTrue();
            contexts.put(file, model.rows());
        } else if (step.equals("change") && keyed && !hasGap && !model.rows().isEmpty()) {
            change();
        } else if (step.equals("backfill") && !hasGap) {
            backfill();
        } else {
            write();
        }
        if (random.oneIn(2)) {
            mark();
        }
    }

    /** It is refused where Fluss has the rows that it would change, and while tiering is off. */
    private void backfill() throws Exception {
        String partition = random.pick(PARTITIONS.get(2), "2999-02-02");
        boolean overwrites = random.oneIn(3);
        Row row = Row.of(random.below(6), partition, random.below(100));
        if (run(
                String.format(
                        "INSERT %s fresh.shop.`%s$lake` VALUES (%s, '%s', %s)",
                        overwrites ? "OVERWRITE" : "INTO",
                        table.live().name(),
                        row.getField(0),
                        partition,
                        row.getField(2)))) {
            if (overwrites) {
                model.expireInLake(partition);
            }
            model.backfill(row);
            hasLake = true;
            hasLost = true;
        }
    }

    private boolean run(String statement) throws Exception {
        steps.add(statement);
        boolean ran = operator.tries(statement);
        steps.add(ran ? "ran" : "refused");
        return ran;
    }

    private FileStoreTable lake() throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    void mark() {
        Instant time = table.mark();
        marks.put(time, model.rows());
        steps.add(time.toString());
    }

    void write() throws Exception {
        for (int batch = random.below(3); batch >= 0; batch--) {
            write(random.pick(PARTITIONS));
        }
        if (random.oneIn(2)) {
            mark();
        }
    }

    private void write(String partition) throws Exception {
        if (partitioned && live.add(partition)) {
            table.live().recreatePartition(Map.of("p", partition));
        }
        for (int left = random.below(4); left >= 0; left--) {
            Row row = Row.of(random.below(6), partition, random.below(100));
            table.write(row);
            model.put(row);
        }
        table.flush();
        steps.add("into " + partition);
    }

    /** A second writer changes rows in SQL. It is refused where only the lake has them. */
    private void change() throws Exception {
        List<Row> rows = model.rows();
        rows.sort(Comparator.comparing(Row::toString));
        Row row = random.pick(rows);
        if (random.oneIn(3)) {
            if (run("UPDATE " + table + " SET v = v - 1 WHERE k = " + row.getField(0))) {
                rows.stream()
                        .filter(old -> old.getField(0).equals(row.getField(0)))
                        .forEach(
                                old ->
                                        model.put(
                                                Row.of(
                                                        old.getField(0),
                                                        old.getField(1),
                                                        old.<Integer>getFieldAs(2) - 1)));
            }
        } else if (run(
                "DELETE FROM "
                        + table
                        + " WHERE k = "
                        + row.getField(0)
                        + " AND p = '"
                        + row.getField(1)
                        + "'")) {
            model.delete(row);
        }
    }

    private void tier() throws Exception {
        table.tier();
        if (keyed) {
            // A bucket's first round may stop at its KV snapshot.
            table.tier();
        }
        model.tier();
        hasLake = lake().latestSnapshot().isPresent();
    }

    /**
     * While tiering is on, the lake has all of a partition when it is dropped. What it lacks then
     * leaves no trace in Fluss or in the lake, so no read could miss it.
     */
    private void drop(String partition) throws Exception {
        if (keyed && expiredInLake.contains(partition)) {
            return;
        }
        if (tiered) {
            tier();
        }
        table.live().dropPartition(Map.of("p", partition));
        live.remove(partition);
        model.drop(partition);
        steps.add(partition);
        hasLost = true;
    }

    private void switchTiering() throws Exception {
        tiered = !tiered;
        table.live().alter(TableChange.set("table.datalake.enabled", "" + tiered));
        hasLost = true;
    }

    private void retire() throws Exception {
        table.live().retireSegments();
        hasLost |= logExpires;
        if (logExpires && !tiered) {
            hasGap |= hasLake;
            if (!keyed) {
                model.expireLog();
            }
            // Fluss's tiering job never ends a round if a bucket's log has expired whole.
            while (table.live().leaders().stream()
                    .anyMatch(
                            leader ->
                                    leader.getLogHighWatermark() > 0
                                            && leader.getLocalLogStartOffset()
                                                    == leader.getLogHighWatermark())) {
                write(random.pick(partitioned ? List.copyOf(live) : PARTITIONS));
            }
        }
    }

    private void expirePartitions() throws Exception {
        write(PARTITIONS.get(0));
        tier();
        assertThat(
                        run(
                                "ALTER TABLE lake."
                                        + table.name()
                                        + " SET ('partition.expiration-time' = '1 d')"))
                .isTrue();
        assertThat(run("CALL lake.sys.expire_partitions(`table` => '" + table.name() + "')"))
                .isTrue();
        for (String partition : PARTITIONS.subList(0, 2)) {
            model.expireInLake(partition);
            expiredInLake.add(partition);
        }
        // Reads see the expiry with the next round.
        write(PARTITIONS.get(2));
        tier();
        hasLost = true;
    }
}
