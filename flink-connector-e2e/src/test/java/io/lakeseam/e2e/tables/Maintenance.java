package io.lakeseam.e2e.tables;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataType;

/** Draws a call of one of Paimon's procedures, through Lakeseam's catalog. */
final class Maintenance {
    static final String TAG = "marked";

    private static final Pattern REMEDY =
            Pattern.compile("CALL sys\\.compact\\(`table` => '[^']*', (.*?')\\)");

    private final Sql sql;
    private final RandomRows random;
    private final GeneratedTable table;

    Maintenance(Sql sql, RandomRows random, GeneratedTable table) {
        this.sql = sql;
        this.random = random;
        this.table = table;
    }

    void draw() throws Exception {
        if (table.paimon().latestSnapshot().isEmpty()) {
            return;
        }
        if (table.tagged != null && random.oneIn(2)) {
            call("rollback_to", "tag => '" + TAG + "'");
            table.model.restore(table.tagged);
            return;
        }
        if (canRescale() && random.oneIn(2)) {
            rescale();
            return;
        }
        if (table.options.keySet().stream().anyMatch(key -> key.startsWith("file-index."))
                && !random.oneIn(3)) {
            rewriteFileIndex();
            return;
        }
        switch (random.below(8)) {
            case 0:
                call("expire_snapshots", "retain_max => 1, retain_min => 1");
                break;
            case 1:
                call("compact_manifest", "");
                break;
            case 2:
                call(
                        "remove_orphan_files",
                        "older_than => '"
                                + LocalDateTime.now(ZoneId.systemDefault())
                                        .minusNanos(1_000_000)
                                        .toString()
                                        .replace('T', ' ')
                                + "', mode => 'local'");
                break;
            case 3:
            case 4:
                tag();
                break;
            default:
                // Without buckets, Paimon has no full compaction.
                boolean unaware = table.paimon().bucketMode() == BucketMode.BUCKET_UNAWARE;
                String how =
                        unaware
                                ? "options => 'compaction.min.file-num=2'"
                                : "compact_strategy => '" + random.pick("full", "minor") + "'";
                withRemedy(() -> call("compact", how));
        }
    }

    /**
     * Paimon's own writer refuses a partition whose bucket count is not the table's. A rollback
     * would bring such a one back, and a rescale passes over one whose rows are all deleted. It
     * writes with Paimon's sink, which is refused a descending sequence and a count-limit.
     */
    private boolean canRescale() throws Exception {
        long withRows =
                table.model.rows().stream()
                        .map(row -> table.partitioned ? row.getField(TableModel.PARTITION) : "")
                        .distinct()
                        .count();
        return table.paimon().bucketMode() == BucketMode.HASH_FIXED
                && table.tagged == null
                && table.direction >= 0
                && !table.hasACountLimit()
                && withRows > 0
                && withRows == table.paimon().newSnapshotReader().partitions().size();
    }

    private void rescale() throws Exception {
        int buckets = 1 + random.below(4);
        withRemedy(() -> call("rescale", "bucket_num => " + buckets));
        String alter =
                "ALTER TABLE lake.shop." + table.name + " SET ('bucket' = '" + buckets + "')";
        table.script.add(alter);
        sql.execute(alter);
    }

    /** It is refused while a file has the indexed column in an earlier type. */
    private void rewriteFileIndex() throws Exception {
        FileStoreTable stored = table.paimon();
        DataType now = stored.rowType().getTypeAt(TableModel.ID);
        if (stored.newSnapshotReader().read().dataSplits().stream()
                .flatMap(split -> split.dataFiles().stream())
                .map(file -> stored.schemaManager().schema(file.schemaId()).logicalRowType())
                .allMatch(old -> old.getTypeAt(TableModel.ID).equals(now))) {
            call("rewrite_file_index", "");
        } else {
            StackTest.assertRefused(
                    () -> call("rewrite_file_index", ""), table.name, "position or type");
        }
    }

    void tag() throws Exception {
        if (table.tagged == null && table.paimon().latestSnapshot().isPresent()) {
            call("create_tag", "tag => '" + TAG + "'");
            table.tagged = table.model.copy();
        }
    }

    /**
     * Once deletion vectors or lookups have been switched, a step may be refused. The compaction
     * that its error names must then cure that.
     */
    void withRemedy(ThrowingRunnable<Exception> step) throws Exception {
        try {
            step.run();
        } catch (Exception e) {
            Matcher remedy = REMEDY.matcher(ExceptionUtils.stringifyException(e));
            if (!table.switched || !remedy.find()) {
                throw e;
            }
            table.script.add("It is refused");
            call("compact", remedy.group(1));
            step.run();
        }
    }

    private void call(String procedure, String arguments) throws Exception {
        String call =
                String.format(
                        "CALL lake.sys.%s(`table` => 'shop.%s'%s)",
                        procedure, table.name, arguments.isEmpty() ? "" : ", " + arguments);
        table.script.add(call);
        sql.rows(call);
    }
}
