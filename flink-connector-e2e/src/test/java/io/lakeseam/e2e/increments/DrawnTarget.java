package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.apache.flink.types.Row;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;

/** A mirror, an audit table or a copy of a drawn source, and the rows that it should have. */
final class DrawnTarget {
    /** The key of the rows that other jobs write. */
    private static final int OTHERS = -1;

    private static final Map<String, Predicate<Row>> FILTERS =
            Map.of(
                    "TRUE", change -> true,
                    "p <> 'a'", change -> !change.getField(2).equals("a"),
                    "k IN (1, 2)", change -> List.of(1, 2).contains(change.getField(1)),
                    "k > 100", change -> false);

    final String name;
    private final IncrementsTest test;
    private final RandomRows random;
    private final List<String> steps;
    private final DrawnSource source;
    private final String suffix;
    private final String filter;

    /** Each as its kind, k, p and v. */
    private List<Row> rows = new ArrayList<>();

    /** How many of the source's changes it has had, or -1 before its first run. */
    private int position = -1;

    private List<Row> tagged;
    private int taggedPosition;

    DrawnTarget(IncrementsTest test, RandomRows random, List<String> steps, DrawnSource source)
            throws Exception {
        this.test = test;
        this.random = random;
        this.steps = steps;
        this.source = source;
        this.suffix =
                source.hasChangelog() && random.oneIn(3)
                        ? "$changelog"
                        : source.keyed ? "$changes" : "";
        this.filter =
                random.oneIn(3)
                        ? random.pick(List.copyOf(new TreeSet<>(FILTERS.keySet())))
                        : "TRUE";
        TableShape shape = TableShape.of("kind STRING, " + IncrementsTest.COLUMNS);
        if (isMirror()) {
            shape.key("k", "p")
                    .option("rowkind.field", "kind")
                    .option("num-sorted-run.compaction-trigger", "2")
                    .option("deletion-vectors.enabled", "" + random.oneIn(4));
        }
        if (!random.oneIn(3)) {
            shape.buckets(1 + random.below(2), "k");
        }
        this.name = test.newPaimonTable(random.oneIn(3) ? shape.partitionedBy("p") : shape);
        steps.add(insert(""));
    }

    private boolean isMirror() {
        return suffix.equals("$changes");
    }

    String insert(String sinkHint) {
        String kind = isMirror() ? "_row_kind" : suffix.isEmpty() ? "'insert'" : "_change_type";
        return String.format(
                "INSERT INTO lake.shop.%s%s SELECT %s, k, p, v FROM %s /*+ OPTIONS('scan.bookmark' = 'b', 'scan.engine' = '%s') */ WHERE %s",
                name,
                sinkHint,
                kind,
                source.shownAs(suffix),
                random.pick("auto", "auto", "sdk"),
                filter);
    }

    private List<Row> stored() throws Exception {
        List<Row> own = PaimonRows.read(test.paimonTable(name));
        own.removeIf(row -> row.getField(1).equals(OTHERS));
        return own;
    }

    /** Checks that nothing has landed since the last check. */
    void checkUnchanged() throws Exception {
        StackTest.assertSameRows(stored(), rows);
    }

    /** Checks that a run has landed. */
    void checkCaughtUp() throws Exception {
        List<Row> all = source.history.changes;
        List<Row> stored = stored();
        List<Row> whole =
                source.history.rows().stream()
                        .map(row -> Row.join(Row.of("insert"), row))
                        .collect(toList());
        List<Row> changes = source.changesSince(Math.max(0, position));
        // A first run gives the rows, unless it can give all of a key table's changelog.
        boolean givesRows =
                position < 0
                        && (isMirror()
                                || !source.keyed
                                || (source.mayRefuse()
                                        && sorted(stored).equals(sorted(passing(whole)))));
        if (position < 0 && !givesRows && source.hasLostAPartition()) {
            // No trace is left of such a partition, so the changelog has only what Fluss still has.
            assertThat(passing(all)).containsAll(stored);
            rows.addAll(stored);
        } else {
            passing(givesRows ? whole : changes).forEach(this::apply);
        }
        position = all.size();
        StackTest.assertSameRows(stored, rows);
    }

    private static List<String> sorted(List<Row> rows) {
        return rows.stream().map(Row::toString).sorted().collect(toList());
    }

    private List<Row> passing(List<Row> changes) {
        return changes.stream().filter(FILTERS.get(filter)).collect(toList());
    }

    private void apply(Row change) {
        if (!isMirror()) {
            rows.add(change);
            return;
        }
        int[] key = {1, 2};
        rows.removeIf(row -> Row.project(row, key).equals(Row.project(change, key)));
        if (!change.getField(0).equals("delete")) {
            rows.add(Row.join(Row.of("+I"), Row.project(change, new int[] {1, 2, 3})));
        }
    }

    boolean hasRun() {
        return position >= 0;
    }

    /** Does what the refusal of a range says. */
    void startAfresh(Sql sql) throws Exception {
        steps.add("start " + name + " afresh");
        try (BatchTableCommit commit = test.paimonTable(name).newBatchWriteBuilder().newCommit()) {
            commit.truncateTable();
        }
        if (!sql.rows("SELECT bookmark FROM lake.shop.`%s$bookmarks`", name).isEmpty()) {
            sql.rows("CALL lake.sys.reset_bookmark('shop.%s', 'b')", name);
        }
        rows.clear();
        position = -1;
    }

    /** Does one thing that another job or an operator might. */
    void disturb() throws Exception {
        FileStoreTable table = test.paimonTable(name);
        int choice = random.below(4);
        if (choice == 0 && table.bucketMode() != BucketMode.HASH_DYNAMIC) {
            steps.add("another job writes " + name);
            PaimonRows.write(table, List.of(Row.of("+I", OTHERS, "a", null)));
        } else if (choice <= 1) {
            steps.add("compact " + name + " and expire its snapshots");
            PaimonRows.compact(table, true);
            test.expireSnapshots(name, 1);
        } else if (tagged == null && hasRun()) {
            steps.add("tag " + name);
            table.createTag("earlier");
            tagged = new ArrayList<>(rows);
            taggedPosition = position;
        } else if (tagged != null) {
            steps.add("roll " + name + " back");
            table.rollbackTo("earlier");
            rows = new ArrayList<>(tagged);
            position = taggedPosition;
        }
    }
}
