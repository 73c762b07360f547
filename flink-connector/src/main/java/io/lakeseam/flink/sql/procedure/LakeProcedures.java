package io.lakeseam.flink.sql.procedure;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.Times;
import io.lakeseam.flink.paimon.repair.ProcedureCatalog;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.FileStoreTable;

/**
 * Refuses a procedure of Paimon's on a Fluss table's lake, if the lake could then hold other rows
 * than Fluss's seams say.
 */
final class LakeProcedures {
    /**
     * The procedures that change no row of the main branch. One that a later Paimon adds is
     * refused.
     */
    private static final Set<String> ALLOWED =
            Set.of(
                    "clear_consumers",
                    "compact",
                    "compact_database",
                    "compact_manifest",
                    "create_branch",
                    "create_tag",
                    "create_tag_from_timestamp",
                    "create_tag_from_watermark",
                    "delete_branch",
                    "delete_tag",
                    "expire_changelogs",
                    "expire_partitions",
                    "expire_snapshots",
                    "expire_tags",
                    "grant_privilege_to_user",
                    "mark_partition_done",
                    "query_service",
                    "remove_orphan_files",
                    "rename_branch",
                    "rename_tag",
                    "repair",
                    "replace_tag",
                    "reset_consumer",
                    "revoke_privilege_from_user",
                    "rewrite_file_index",
                    "trigger_tag_automatic_creation");

    private static final Duration LONGEST_ROUND = Duration.ofHours(12);

    private LakeProcedures() {}

    static void check(ProcedureCall call, TableName name, FileStoreTable table) {
        if (!LakeOptions.areOfALake(table.options())) {
            return;
        }
        if (!ALLOWED.contains(call.procedure)) {
            throw refuse(
                    "Cannot call sys.%s on %s: it is the lake of a Fluss table, and would no longer hold the rows that Fluss's seams say it has. Change the Fluss table. Compaction, tags and expiry work on its lake.",
                    call.procedure, name);
        }
        if (call.argument("order_by").isPresent()) {
            throw refuse(
                    "Cannot call sys.compact with order_by on %s: it is the lake of a Fluss table, and a sorting compaction overwrites the rows that are tiered while it runs. Compact it without an order.",
                    name);
        }
        for (Map.Entry<String, String> option : call.options().entrySet()) {
            String key = option.getKey();
            if (!LakeOptions.mayChange(key, option.getValue())
                    && !option.getValue().equals(table.options().get(key))) {
                throw refuse(
                        "Cannot call sys.%s on %s with the option '%s': it is the lake of a Fluss table, and could then hold other rows than that table. Remove the option.",
                        call.procedure, name, key);
            }
        }
        if (!table.primaryKeys().isEmpty() && expiresPartitionsByItsOwnRule(call)) {
            throw refuse(
                    "Cannot call sys.%s on %s with a partition expiry of its own: it is the lake of a Fluss key table, and scans would lose the rows of any such partition that Fluss still has. Set partition.expiration-time on the lake, which scans allow for, and leave it out of the call.",
                    call.procedure, name);
        }
        if (call.procedure.equals("remove_orphan_files") && mayRemoveARound(call, name)) {
            throw refuse(
                    "Cannot call sys.remove_orphan_files on %s with an older_than in the last %d hours: it is the lake of a Fluss table, and the files of a running round of tiering look like orphans. Give an earlier time, or none.",
                    name, LONGEST_ROUND.toHours());
        }
        if (call.procedure.matches("compact|compact_database")
                && !ProcedureCatalog.paimonFindsTheFactory()
                && !call.setOption(CoreOptions.SNAPSHOT_EXPIRE_LIMIT.key(), "0")) {
            throw refuse(
                    "Cannot call sys.%s on %s in this form: Paimon cannot see Lakeseam in a job's jar, and could expire the snapshot that Fluss's seams belong to. Put the Lakeseam jar beside Paimon's, or name the call's arguments.",
                    call.procedure, name);
        }
    }

    private static boolean mayRemoveARound(ProcedureCall call, TableName name) {
        Optional<String> time = call.argument("older_than");
        return time.isPresent()
                && call.argument("dry_run").filter(Boolean::parseBoolean).isEmpty()
                && Times.parse(name, "older_than", time.get(), ZoneId.systemDefault())
                        > System.currentTimeMillis() - LONGEST_ROUND.toMillis();
    }

    /**
     * Whether the call brings its own rule for partition expiry. A scan learns from a stored rule
     * which partitions the lake may lack, but cannot know the rule of a call.
     */
    private static boolean expiresPartitionsByItsOwnRule(ProcedureCall call) {
        String[] arguments = {
            "expiration_time", "timestamp_formatter", "timestamp_pattern", "expire_strategy"
        };
        String options = "partition\\.(expiration-(time|strategy)|timestamp-.*)";
        return call.argument(arguments).isPresent()
                || call.options().keySet().stream().anyMatch(key -> key.matches(options));
    }
}
