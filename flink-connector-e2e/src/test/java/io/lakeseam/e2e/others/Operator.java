package io.lakeseam.e2e.others;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.LakeseamException;
import java.util.List;
import org.apache.flink.util.ExceptionUtils;
import org.apache.paimon.Snapshot;
import org.apache.paimon.table.FileStoreTable;

/**
 * Draws what an operator may try on a lake through Lakeseam's catalog. Each statement is either
 * refused, or must leave the table's rows as they are.
 */
final class Operator {
    /** In these, ? is the table, # a new name, @ the oldest snapshot and ~ its time. */
    private static final List<String> CALLS =
            List.of(
                    "compact(`table` => ?, compact_strategy => 'full')",
                    "compact(`table` => ?, options => 'sequence.field=v')",
                    "compact(`table` => ?, order_strategy => 'order', order_by => 'v')",
                    "compact_database(including_tables => ?)",
                    "compact_manifest(`table` => ?)",
                    "create_tag(`table` => ?, tag => #)",
                    "create_tag(`table` => ?, tag => #, snapshot_id => @)",
                    "create_tag_from_timestamp(`table` => ?, tag => #, `timestamp` => ~)",
                    "create_branch(`table` => ?, branch => #)",
                    "expire_tags(`table` => ?, older_than => '2999-01-01 00:00:00')",
                    "expire_snapshots(`table` => ?, retain_max => 1, retain_min => 1)",
                    "expire_snapshots(`table` => ?, retain_max => 3, retain_min => 1)",
                    "expire_changelogs(`table` => ?, retain_max => 1, retain_min => 1)",
                    "remove_orphan_files(`table` => ?, mode => 'local')",
                    "remove_unexisting_files(`table` => ?)",
                    "reset_consumer(`table` => ?, consumer_id => #, next_snapshot_id => @)",
                    "clear_consumers(`table` => ?)",
                    "trigger_tag_automatic_creation(`table` => ?)",
                    "rollback_to(`table` => ?, snapshot_id => @)",
                    "rollback_to_timestamp(?, ~)",
                    "purge_files(?)",
                    "drop_partition(?, 'p=2020-01-01')",
                    "rescale(`table` => ?, bucket_num => 3)",
                    "alter_column_default_value(?, 'v', '7')");

    private static final List<String> OPTIONS =
            List.of(
                    "'sequence.field' = 'v'",
                    "'record-level.expire-time' = '1 s', 'record-level.time-field' = 'v'",
                    "'deletion-vectors.enabled' = 'true'",
                    "'changelog-producer' = 'none'",
                    "'bucket' = '3'",
                    "'scan.snapshot-id' = '1'",
                    "'scan.partitions' = 'p=2020-01-01'",
                    "'partition.default-name' = '2020-01-01'",
                    "'file.format' = 'orc'",
                    "'file.compression' = 'snappy'",
                    "'data-file.thin-mode' = 'true'",
                    "'metadata.stats-mode' = 'none'",
                    "'metadata.stats-mode' = 'counts'",
                    "'snapshot.num-retained.min' = '1', 'snapshot.num-retained.max' = '1'",
                    "'changelog.time-retained' = '1 d'",
                    "'num-sorted-run.compaction-trigger' = '2'",
                    "'compaction.min.file-num' = '2'",
                    "'manifest.merge-min-count' = '2'",
                    "'write-only' = 'true'");

    private final Sql sql;
    private final RandomRows random;

    Operator(Sql sql, RandomRows random) {
        this.sql = sql;
        this.random = random;
    }

    String draw(String table, FileStoreTable lake) {
        if (random.oneIn(3)) {
            return "ALTER TABLE lake." + table + " SET (" + random.pick(OPTIONS) + ")";
        }
        Snapshot oldest = lake.snapshotManager().earliestSnapshot();
        return "CALL lake.sys."
                + random.pick(CALLS)
                        .replace("?", "'" + table + "'")
                        .replace("#", "'" + StackTest.newName() + "'")
                        .replace("@", "CAST(" + oldest.id() + " AS BIGINT)")
                        .replace("~", "CAST(" + oldest.timeMillis() + " AS BIGINT)");
    }

    /** Runs a statement to its end. False if Lakeseam has refused it. */
    boolean tries(String statement) throws Exception {
        try {
            sql.rows(statement);
            return true;
        } catch (Exception e) {
            refusal(e);
            return false;
        }
    }

    /** The message of Lakeseam's error. Any other error is thrown. */
    static String refusal(Exception error) throws Exception {
        return ExceptionUtils.stringifyException(error)
                .lines()
                .filter(line -> line.contains(LakeseamException.class.getName() + ":"))
                .findFirst()
                .orElseThrow(() -> error);
    }
}
