package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.types.DataTypes;

/** A table of Fluss or Paimon that is drawn from a seed, and what happens to it between runs. */
final class DrawnSource {
    private static final List<String> PARTITIONS = List.of("a", "b", "c");

    final boolean keyed;
    final ChangeHistory history;

    /** Null for a Paimon table. */
    private final Model fluss;

    private final IncrementsTest test;
    private final RandomRows random;
    private final List<String> steps;
    private final String name;
    private final boolean partitioned;
    private final boolean tiered;
    private final boolean hasVectors;
    private final Set<String> live = new TreeSet<>();
    private final Set<String> dropped = new HashSet<>();

    /** The place in the history of each live partition's first change. */
    private final Map<String, Integer> began = new HashMap<>();

    /** For each change of a partition that is gone without a lake, the place of its first. */
    private final Map<Integer, Integer> gone = new HashMap<>();

    private int added;
    private boolean logExpired;

    /** Whether the lake may lack changes, which matters once the log has expired. */
    private boolean lakeHasGap;

    private boolean hasGap;
    private boolean cameAgain;
    private String context;
    private List<Row> ofContext;

    DrawnSource(IncrementsTest test, RandomRows random, List<String> steps) throws Exception {
        this.test = test;
        this.random = random;
        this.steps = steps;
        this.keyed = random.oneIn(2);
        this.partitioned = random.oneIn(2);
        this.tiered = !random.oneIn(6);
        this.hasVectors = keyed && !partitioned && random.oneIn(4);
        this.lakeHasGap = !tiered;
        boolean wal = keyed && random.oneIn(3);
        boolean ofPaimon = !keyed && random.oneIn(3);
        this.history = new ChangeHistory(keyed, !wal);
        TableShape shape =
                ofPaimon ? TableShape.of(IncrementsTest.COLUMNS) : IncrementsTest.expiring();
        if (keyed || random.oneIn(2)) {
            shape.buckets(1 + random.below(2), "k");
        } else if (!ofPaimon) {
            shape.buckets(1 + random.below(3));
        }
        if (keyed) {
            shape.key("k", "p")
                    .option("table.changelog.image", wal ? "WAL" : "FULL")
                    .option("paimon.deletion-vectors.enabled", "" + hasVectors);
        }
        if (partitioned) {
            shape.partitionedBy("p");
        }
        this.fluss =
                ofPaimon
                        ? null
                        : test.newFlussTable(shape.option("table.datalake.enabled", "" + tiered));
        this.name = ofPaimon ? test.newPaimonTable(shape) : fluss.live().name();
        steps.add(
                String.format(
                        "Paimon %s, keyed %s, partitioned %s, tiered %s, WAL %s, vectors %s",
                        ofPaimon, keyed, partitioned, tiered, wal, hasVectors));
    }

    String shownAs(String suffix) {
        return fluss == null ? "lake.shop." + name : IncrementsTest.shown(fluss, suffix);
    }

    boolean hasChangelog() {
        return fluss != null;
    }

    /** Whether something has happened after which a range may be refused. */
    boolean mayRefuse() {
        return hasGap || (logExpired && (lakeHasGap || cameAgain));
    }

    void write() throws Exception {
        List<Row> written = new ArrayList<>();
        for (int left = 1 + random.below(8); left > 0; left--) {
            Row row =
                    Row.of(
                            random.below(8),
                            partition(),
                            random.oneIn(8) ? null : "v" + random.below(100));
            Row stored = Row.join(row, new Row(added));
            boolean deletes = keyed && random.oneIn(3);
            if (deletes) {
                written.add(Rows.withKind(RowKind.DELETE, stored));
            }
            // Fluss's tiering never ends a round if a bucket's last write has changed nothing.
            if (!deletes || !history.delete(row)) {
                history.put(row);
                written.add(stored);
            }
        }
        steps.add("write " + written);
        if (fluss == null) {
            PaimonRows.write(test.paimonTable(name), written);
        } else {
            for (Row row : written) {
                fluss.write(row);
                if (row.getKind() == RowKind.DELETE && random.oneIn(2)) {
                    // Alone in its batch, the deletion of a missing key leaves a gap in the
                    // offsets.
                    fluss.flush();
                }
            }
            fluss.flush();
        }
    }

    private String partition() throws Exception {
        String partition = random.pick(PARTITIONS);
        if (dropped.contains(partition) && !random.oneIn(4)) {
            partition = "n" + dropped.size();
        }
        if (dropped.remove(partition) && fluss != null) {
            steps.add("create " + partition + " again");
            fluss.live().recreatePartition(Map.of("p", partition));
            cameAgain = true;
        }
        live.add(partition);
        began.putIfAbsent(partition, history.changes.size());
        return partition;
    }

    /** Does one thing that is no write of a client. */
    void disturb(Sql sql) throws Exception {
        switch (random.below(9)) {
            case 0:
            case 1:
                tier();
                break;
            case 2:
            case 3:
            case 4:
                expireLog();
                break;
            case 5:
                maintainLake();
                break;
            case 6:
                dropPartition();
                break;
            case 7:
                addColumn();
                break;
            default:
                repair(sql);
        }
    }

    private void tier() throws Exception {
        if (fluss != null && tiered) {
            steps.add("tier");
            fluss.tier();
        }
    }

    private void expireLog() throws Exception {
        if (fluss == null) {
            return;
        }
        if (cameAgain || !random.oneIn(5)) {
            tier();
        } else {
            // A bucket's first round will start from the KV snapshot that is taken here.
            lakeHasGap |= keyed;
        }
        steps.add("expire the log");
        StackTest.mark();
        fluss.live().retireSegments();
        logExpired = true;
        if (!tiered && !keyed) {
            history.lose(row -> true, false);
        }
    }

    private void maintainLake() throws Exception {
        if ((fluss != null && !tiered) || hasVectors) {
            return;
        }
        steps.add("compact");
        PaimonRows.compact(test.paimonTable(name), true);
        if (random.oneIn(2)) {
            steps.add("expire the snapshots");
            test.expireSnapshots(name, 2);
            lakeHasGap |= keyed;
            hasGap |= fluss == null;
        }
    }

    /** Tiering catches up first, as the manual asks. */
    private void dropPartition() throws Exception {
        if (!partitioned || live.isEmpty()) {
            return;
        }
        String partition = random.pick(List.copyOf(live));
        tier();
        if (keyed && lakeHasGap) {
            // A first round from a KV snapshot ends with that snapshot.
            tier();
        }
        steps.add("drop " + partition);
        if (fluss == null) {
            try (BatchTableCommit commit =
                    test.paimonTable(name).newBatchWriteBuilder().newCommit()) {
                commit.truncatePartitions(List.of(Map.of("p", partition)));
            }
        } else {
            fluss.live().dropPartition(Map.of("p", partition));
            // A compaction of a key table's lake may leave no row of the partition.
            hasGap |=
                    !tiered
                            || cameAgain
                            || (keyed
                                    && history.rows().stream()
                                            .noneMatch(row -> row.getField(1).equals(partition)));
        }
        history.lose(row -> row.getField(1).equals(partition), fluss != null && tiered);
        int first = began.remove(partition);
        if (fluss != null && !tiered) {
            IntStream.range(first, history.changes.size())
                    .filter(place -> history.changes.get(place).getField(2).equals(partition))
                    .forEach(place -> gone.put(place, first));
        }
        live.remove(partition);
        dropped.add(partition);
    }

    /** A partition that has come and gone since, without a lake, has left no trace in Fluss. */
    List<Row> changesSince(int position) {
        return IntStream.range(position, history.changes.size())
                .filter(place -> gone.getOrDefault(place, -1) < position)
                .mapToObj(history.changes::get)
                .collect(toList());
    }

    /** Whether a partition is gone without a lake, so that a range may lack its last changes. */
    boolean hasLostAPartition() {
        return fluss != null && !tiered && (cameAgain || !dropped.isEmpty());
    }

    private void addColumn() throws Exception {
        steps.add("add a column");
        String column = "w" + added++;
        if (fluss == null) {
            test.warehouse().alter(name, SchemaChange.addColumn(column, DataTypes.INT()));
        } else {
            fluss.addColumn(column, new IntType());
        }
    }

    /** Freezes the table, or goes back to that, or deletes by a condition. */
    private void repair(Sql sql) throws Exception {
        if (!keyed || cameAgain || !dropped.isEmpty()) {
            return;
        }
        if (context == null || logExpired) {
            steps.add("freeze");
            context = test.freeze(fluss);
            ofContext = history.rows();
        }
        if (ofContext.equals(history.rows()) && random.oneIn(2)) {
            steps.add("delete by a condition");
            sql.run("DELETE FROM %s WHERE k < 3 OR v IS NULL", fluss);
            history.rows().stream()
                    .filter(row -> (int) row.getField(0) < 3 || row.getField(2) == null)
                    .forEach(history::delete);
        }
        if (!ofContext.equals(history.rows())) {
            steps.add("restore");
            assertThat(
                            sql.rows(
                                    "CALL fresh.sys.restore(table_name => 'shop.%s', path => '%s')",
                                    name, context))
                    .containsExactly(history.restore(ofContext));
        }
    }
}
