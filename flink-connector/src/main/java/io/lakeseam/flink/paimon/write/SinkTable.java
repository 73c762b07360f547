package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.compat.StoreCalls;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.SafeCommits;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.TableSnapshots;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.CoreOptions.ChangelogProducer;
import org.apache.paimon.CoreOptions.MergeEngine;
import org.apache.paimon.Snapshot;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.options.ConfigOption;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.DataField;

/**
 * A Paimon table that has been checked for writing, and what its options ask of a sink. It travels
 * in the job graph.
 */
@Internal
public final class SinkTable implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TableName name;
    private final FileStoreTable table;
    private final TableLayout layout;
    private final long plannedMillis;
    private final @Nullable String plannedIndex;

    /**
     * Names the newest snapshot before the job started. An id alone comes again after a rollback.
     */
    private final @Nullable String plannedSnapshot;

    public SinkTable(PaimonTable source) {
        this.name = source.name();
        this.table = source.unwrap();
        this.layout = source.layout();
        WriteLimits.check(source);
        source.call("write " + name, () -> SafeCommits.check(table));
        this.plannedMillis = System.currentTimeMillis();
        Optional<Snapshot> latest = source.call("load " + name, table::latestSnapshot);
        this.plannedSnapshot = latest.map(Snapshot::deltaManifestList).orElse(null);
        this.plannedIndex =
                latest.filter(any -> hasDynamicBuckets()).map(Snapshot::indexManifest).orElse(null);
    }

    private SinkTable(PaimonTable lake, Map<String, String> options) {
        this.name = lake.name();
        this.table = TableCopies.with(lake.unwrap(), options);
        this.layout = lake.layout();
        WriteLimits.checkSizes(lake);
        lake.call("write " + name, () -> SafeCommits.check(table));
        this.plannedMillis = System.currentTimeMillis();
        this.plannedSnapshot = null;
        this.plannedIndex = null;
    }

    /** The lake of a Fluss table with some options changed. Only tiering and backfills write it. */
    public static SinkTable ofLake(PaimonTable lake, Map<String, String> options) {
        return new SinkTable(lake, options);
    }

    private SinkTable(SinkTable original, FileStoreTable table) {
        this.name = original.name;
        this.table = table;
        this.layout = original.layout;
        this.plannedMillis = original.plannedMillis;
        this.plannedIndex = original.plannedIndex;
        this.plannedSnapshot = original.plannedSnapshot;
    }

    /** A copy with other options, for a writer that the committer runs. */
    public SinkTable with(Map<String, String> options) {
        return new SinkTable(this, TableCopies.with(table, options));
    }

    /** A time before the job could have committed anything. */
    public long plannedMillis() {
        return plannedMillis;
    }

    /** The index manifest that a table with dynamic buckets had before the job started, if any. */
    public @Nullable String plannedIndex() {
        return plannedIndex;
    }

    /** Whether this was the newest snapshot when the job was planned. */
    boolean wasPlannedOn(Snapshot snapshot) {
        return snapshot.deltaManifestList().equals(plannedSnapshot);
    }

    public FileStoreTable unwrap() {
        return table;
    }

    public TableLayout layout() {
        return layout;
    }

    /** The table for a committer, over {@link #filesForWriting}. */
    public FileStoreTable forCommits() {
        return TableCopies.over(filesForWriting(), table, table.schema());
    }

    /** The table's file system, whose uploads must not keep the job's class loader. */
    public FileIO filesForWriting() {
        FileIO files = table.fileIO();
        return StoreCalls.isObjectStore(files, table.location())
                ? StoreCalls.underPaimonsLoader(files)
                : files;
    }

    public boolean isBucketed() {
        return table.bucketMode() != BucketMode.BUCKET_UNAWARE;
    }

    public boolean hasDynamicBuckets() {
        return table.bucketMode() == BucketMode.HASH_DYNAMIC;
    }

    public Optional<Integer> assignerParallelism() {
        return Optional.ofNullable(table.coreOptions().dynamicBucketAssignerParallelism());
    }

    public String commitUserPrefix() {
        return options()
                .getOptional(CoreOptions.COMMIT_USER_PREFIX)
                .map(prefix -> prefix + "_")
                .orElse("");
    }

    /** Whether a row may be left out if it is null, or has a default. */
    public boolean isOptional(String column) {
        DataField field = table.rowType().getField(column);
        return field.type().isNullable() || field.defaultValue() != null;
    }

    /** Whether the old row of an update changes what the table holds or tells its readers. */
    public boolean needsUpdateBefore() {
        CoreOptions options = table.coreOptions();
        return !layout.hasPrimaryKey()
                || options.changelogProducer() == ChangelogProducer.INPUT
                || options.mergeEngine() == MergeEngine.AGGREGATE
                || (options.mergeEngine() == MergeEngine.PARTIAL_UPDATE && options.definedAggFunc())
                || "all".equalsIgnoreCase(options().get("log.changelog-mode"));
    }

    /** Whether a key's last row is all that the table keeps of it. */
    public boolean keepsLastRow() {
        return layout.hasPrimaryKey()
                && table.coreOptions().mergeEngine() == MergeEngine.DEDUPLICATE;
    }

    /** After how many checkpoints each written bucket is fully compacted, or 0 for never. */
    @SuppressWarnings("deprecation") // Tables still set the compaction interval.
    public int fullCompactionPeriod(long checkpointMillis) {
        Options options = options();
        if (table.coreOptions().writeOnly() || !isBucketed()) {
            return 0;
        }
        boolean producesChangelog =
                table.coreOptions().changelogProducer() == ChangelogProducer.FULL_COMPACTION;
        Integer commits = options.get(CoreOptions.FULL_COMPACTION_DELTA_COMMITS);
        if (commits != null) {
            return commits >= 0 || producesChangelog ? Math.max(1, commits) : 0;
        }
        ConfigOption<Duration> interval =
                FlinkConnectorOptions.CHANGELOG_PRODUCER_FULL_COMPACTION_TRIGGER_INTERVAL;
        if (!producesChangelog && !options.contains(interval)) {
            return 0;
        }
        return (int) Math.max(1, options.get(interval).toMillis() / Math.max(1, checkpointMillis));
    }

    /** Whether rows or their changelog appear only once level 0 has been compacted by this job. */
    public boolean compactsByLookup() {
        return layout.hasPrimaryKey()
                && table.coreOptions().needLookup()
                && !table.coreOptions().writeOnly();
    }

    /** Why the columnar encoder cannot write this table. */
    public Optional<String> obstacle() {
        return ColumnarFormat.obstacle(table.coreOptions());
    }

    /** Refuses a table whose files Paimon's own encoder must not write. */
    public void checkPaimonMayEncode() {
        WriteLimits.checkCompactable(name, table.coreOptions(), table.rowType());
    }

    /**
     * Whether the least sequence.field wins. Paimon's own write buffer then keeps the wrong row.
     */
    public boolean hasDescendingSequence() {
        return Comparators.descend(table.coreOptions());
    }

    /** The id of the newest snapshot, or 0. */
    public long latestSnapshotId() {
        return TableSnapshots.latestId(table);
    }

    /**
     * The error that Paimon's own writer gives for a step that Lakeseam refuses, or null. It
     * becomes the cause of ours, for programs that look for it. That writer never commits.
     */
    public @Nullable Exception objection(ThrowingConsumer<TableWriteImpl<?>, Exception> step) {
        try (TableWriteImpl<?> writer = table.newWrite("lakeseam-check")) {
            step.accept(writer);
            return null;
        } catch (Exception e) {
            return e;
        }
    }

    private Options options() {
        return table.coreOptions().toConfiguration();
    }

    @Override
    public String toString() {
        return name.toString();
    }

    /** The columns by which the table orders the versions of a row, or of some of its fields. */
    public List<String> sequenceColumns() {
        List<String> columns = new ArrayList<>(table.coreOptions().sequenceField());
        Pattern group = Pattern.compile("fields\\.(.+)\\.sequence-group");
        for (String key : table.options().keySet()) {
            Matcher fields = group.matcher(key);
            if (fields.matches()) {
                columns.addAll(List.of(fields.group(1).split(",")));
            }
        }
        return columns;
    }
}
