package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Warehouse;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContexts;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.table.FileStoreTable;

/** What the tests of ranges and bookmarks share. */
abstract class IncrementsTest extends StackTest {
    static final String COLUMNS = "k INT NOT NULL, p STRING NOT NULL, v STRING";

    /** A table whose log expires whenever its segments are retired. */
    static TableShape expiring() {
        return TableShape.of(COLUMNS)
                .option("table.log.ttl", "1ms")
                .option("table.log.tiered.local-segments", "1");
    }

    static TableShape keyed() {
        return expiring().key("k", "p").buckets(2, "k");
    }

    static String shown(Model table, String suffix) {
        return "fresh.shop.`" + table.live().name() + suffix + "`";
    }

    /** The query for the net changes after a saved context. */
    static String changesAfter(Model table, String context) {
        return "SELECT * FROM " + shown(table, "$changes") + hint("scan.after-context", context);
    }

    static String bookmark(String name) {
        return hint("scan.bookmark", name);
    }

    static String between(Instant start, Instant end) {
        return hint(
                "scan.startup.mode",
                "timestamp",
                "scan.startup.timestamp",
                "" + start.toEpochMilli(),
                "scan.bounded.mode",
                "timestamp",
                "scan.bounded.timestamp",
                "" + end.toEpochMilli());
    }

    final String freeze(Model table) {
        String file = newFile();
        ReadContexts.save(ReadContexts.capture(table.flush().name(), stack.fluss()), file);
        return file;
    }

    final FileStoreTable paimonTable(String name) throws Exception {
        return stack.warehouse().table(name);
    }

    /** Leaves the table only its newest snapshots. */
    final void expireSnapshots(String name, int kept) throws Exception {
        paimonTable(name)
                .newExpireSnapshots()
                .config(
                        ExpireConfig.builder()
                                .snapshotRetainMin(kept)
                                .snapshotRetainMax(kept)
                                .snapshotMaxDeletes(Integer.MAX_VALUE)
                                .build())
                .expire();
    }

    /** Makes an append table with the usual columns. */
    final String appendTable() throws Exception {
        return paimon(TableShape.of(COLUMNS));
    }

    /** Makes a key table that takes the rows of {@code t$changes}. */
    final String mirror() throws Exception {
        return paimon(
                TableShape.of("_row_kind STRING, " + COLUMNS)
                        .key("k", "p")
                        .buckets(2, "k")
                        .option("rowkind.field", "_row_kind"));
    }

    final List<Row> mirrored(String mirror) throws Exception {
        return stored(mirror).stream()
                .map(row -> Row.project(row, IntStream.range(1, row.getArity()).toArray()))
                .collect(toList());
    }

    /** The statement that gives a target what it lacks of a source. */
    static String increment(String target, Object source) {
        return "INSERT INTO lake.shop." + target + " SELECT * FROM " + source + bookmark("nightly");
    }

    final Model newFlussTable(TableShape shape) throws Exception {
        return fluss(shape);
    }

    final String newPaimonTable(TableShape shape) throws Exception {
        return paimon(shape);
    }

    final Warehouse warehouse() {
        return stack.warehouse();
    }
}
