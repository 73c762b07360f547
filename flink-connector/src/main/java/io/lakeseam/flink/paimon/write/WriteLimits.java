package io.lakeseam.flink.paimon.write;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.repair.OrcLimits;
import io.lakeseam.flink.table.TableName;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataType;

/** Refuses the tables and options that Lakeseam's sink would not write as Paimon's does. */
@Internal
public final class WriteLimits {
    /**
     * Options that only Paimon's own sink acts on, each with the value at which it does nothing.
     */
    static final Map<String, String> UNSUPPORTED =
            Map.ofEntries(
                    Map.entry("log.system", "none"),
                    Map.entry("sink.savepoint.auto-tag", "false"),
                    Map.entry("partition.idle-time-to-done", ""),
                    Map.entry("partition.end-input-to-done", "false"),
                    Map.entry("partition.idle-time-to-report-statistic", "0"),
                    Map.entry("precommit-compact", "false"),
                    Map.entry("changelog.precommit-compact", "false"),
                    Map.entry("clustering.columns", ""),
                    Map.entry("sink.clustering.by-columns", ""),
                    Map.entry("upsert-key", ""),
                    Map.entry("pk-bitmap.index.columns", ""),
                    Map.entry("pk-btree.index.columns", ""),
                    Map.entry("pk-full-text.index.columns", ""),
                    Map.entry("pk-vector.index.columns", ""),
                    Map.entry("write.sequence-number-init-mode", "scan"),
                    Map.entry("visibility-callback.enabled", "false"),
                    Map.entry("sink.coordinator-commit.enabled", "false"),
                    Map.entry("commit.custom-listeners", ""),
                    Map.entry("end-input.check-partition-expire", "false"),
                    Map.entry("row-tracking.enabled", "false"));

    private static final List<String> POSITIVE =
            List.of(
                    "read.batch-size",
                    "write.batch-size",
                    "page-size",
                    "write-buffer-size",
                    "parquet.page.size",
                    "parquet.page.row.count.limit",
                    "parquet.dictionary.page.size",
                    "dynamic-bucket.initial-buckets",
                    "dynamic-bucket.assigner-parallelism",
                    "dynamic-bucket.max-buckets");

    private WriteLimits() {}

    static void check(PaimonTable source) {
        FileStoreTable table = source.unwrap();
        checkNotTiered(source.name(), table.options());
        if (source.jobTravels()) {
            throw refuse(
                    "Cannot write %s while an option chooses one of its snapshots. Remove the scan.* option, or give it as a hint on reads.",
                    source.name());
        }
        // What would damage the table is checked first, so that such a write is never handed over.

        checkSizes(source);
        OrcLimits.checkWritable(source.name(), table.options(), table.rowType());
        if (table.schema().crossPartitionUpdate()) {
            throw lacking(
                    source, "has cross-partition keys (its primary key lacks a partition column)");
        }
        if (table.bucketMode() == BucketMode.POSTPONE_MODE) {
            throw lacking(source, "has postponed buckets (bucket = -2)");
        }
        if (table.coreOptions().tagCreationMode() == CoreOptions.TagCreationMode.BATCH) {
            throw lacking(source, "sets tag.automatic-creation to 'batch'");
        }

        for (String key : new TreeSet<>(UNSUPPORTED.keySet())) {
            String value = table.options().get(key);
            if (value != null && !value.equalsIgnoreCase(UNSUPPORTED.get(key))) {
                throw lacking(source, "sets " + key);
            }
        }
    }

    static void checkSizes(PaimonTable source) {
        source.checkPositive(POSITIVE);
    }

    /** Refuses options under which a writer's compaction would damage the table. */
    public static void checkCompactable(TableName name, CoreOptions options, DataType columns) {
        if (!options.writeOnly() && SchemaHistory.sharesPrefixes(options, columns)) {
            throw refuse(
                    "Cannot write %s with parquet.writer.version 2: Paimon misreads the strings in such files, and its compaction would damage them. Remove that option.",
                    name);
        }
    }

    /** Refuses a table whose stored options say that it is the lake of a Fluss table. */
    public static void checkNotTiered(TableName name, Map<String, String> stored) {
        if (LakeOptions.areOfALake(stored)) {
            throw refuse(
                    "Cannot write %s: Fluss tiers into it, and other rows would corrupt its seams. Write to the Fluss table, or backfill its $lake table.",
                    name);
        }
    }

    private static LakeseamException lacking(PaimonTable table, String feature) {
        return unsupported(
                "the table " + feature,
                "Cannot write %s: it %s, which Lakeseam's sink does not support. Use the 'paimon' connector.",
                table.name(),
                feature);
    }
}
