package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.schema.SchemaEvolutionUtil;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.table.source.snapshot.TimeTravelUtil;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VarCharType;
import org.apache.paimon.utils.TagManager;

/**
 * What a table's earlier schemas mean for its files. Paimon lets a user change a bucket key's type
 * or the merge options, but a file keeps the hash and the rules that it was written with.
 */
@Internal
public final class SchemaHistory {
    private final Object name;
    private final FileStoreTable table;
    private final CoreOptions now;
    private final Map<Long, TableSchema> schemas = new ConcurrentHashMap<>();
    private @Nullable Comparator<InternalRow> keyOrder;

    /** Reads all of the table's schemas. */
    public SchemaHistory(Object name, FileStoreTable table) {
        this.name = name;
        this.table = table;
        this.now = table.coreOptions();
        table.schemaManager().listAll().forEach(schema -> schemas.put(schema.id(), schema));
    }

    /**
     * Whether equal bucket keys may lie in different buckets, because the key once had another
     * type. Compaction keeps such rows where they are, so this never ends.
     */
    public boolean rehashed() {
        if (table.bucketMode() != BucketMode.HASH_FIXED) {
            return false;
        }
        RowType key = table.schema().logicalBucketKeyType();
        return earlierSchemas()
                .flatMap(schema -> schema.fields().stream())
                .filter(old -> key.containsField(old.id()))
                .anyMatch(old -> !hashesAlike(old.type(), key.getField(old.id()).type()));
    }

    private static boolean hashesAlike(DataType old, DataType type) {
        return old.equalsIgnoreNullable(type)
                || (old instanceof VarCharType
                        && type instanceof VarCharType
                        && ((VarCharType) old).getLength() <= ((VarCharType) type).getLength());
    }

    /**
     * Whether Paimon has no cast from some earlier type of a column to its type now, as after two
     * changes in a row. It then fails on the statistics of every column.
     */
    public boolean lacksACast() {
        try {
            for (TableSchema old : earlierSchemas().collect(toList())) {
                SchemaEvolutionUtil.createIndexCastMapping(table.schema().fields(), old.fields());
            }
            return false;
        } catch (RuntimeException e) {
            return true;
        }
    }

    /**
     * Whether a file was written after an ALTER that this job has not seen, with a column or type
     * that a compaction by this job would lose.
     */
    public boolean hasLaterColumns(DataFileMeta file) {
        return hasLaterColumns(schemaOf(file), table.schema());
    }

    /** As above, for the schema of a file and that of the job. */
    public static boolean hasLaterColumns(TableSchema file, TableSchema job) {
        RowType known = job.logicalRowType();
        Predicate<DataField> isKnown =
                field ->
                        known.containsField(field.id())
                                && known.getField(field.id())
                                        .type()
                                        .equalsIgnoreNullable(field.type());
        return file.id() > job.id() && !file.fields().stream().allMatch(isKnown);
    }

    /** Whether deletion vectors were once off and are now on, or the reverse. */
    public boolean switchedDeletionVectors() {
        return earlierOptions()
                .anyMatch(old -> old.deletionVectorsEnabled() != now.deletionVectorsEnabled());
    }

    /** Whether the rows that this file replaces were marked in deletion vectors. */
    public boolean marksReplacedRows(DataFileMeta file) {
        return optionsOf(file).deletionVectorsEnabled();
    }

    /**
     * Refuses overlapping files that the table's merge engine would now combine wrongly. After a
     * lookup compaction an upper level holds a key's whole value, and otherwise only a part of it.
     */
    public void checkMergeable(String verb, List<SortedRun> section) {
        boolean newestRowDecides =
                now.mergeEngine() == CoreOptions.MergeEngine.FIRST_ROW
                        || (now.mergeEngine() == CoreOptions.MergeEngine.DEDUPLICATE
                                && now.sequenceField().isEmpty());
        if (newestRowDecides) {
            return;
        }
        Optional<CoreOptions> old =
                upperFiles(section, file -> file.level() > 0 && !marksReplacedRows(file))
                        .map(this::optionsOf)
                        .filter(options -> looksUp(options) != looksUp(now))
                        .findFirst();
        if (old.isPresent()) {
            throw compactFirst(verb, "changelog-producer=" + old.get().changelogProducer());
        }
    }

    /**
     * Refuses a partition whose compaction would bring back rows that have been replaced or
     * deleted.
     */
    public void checkCompactable(BinaryRow partition) {
        if (!now.writeOnly() && switchedMerging()) {
            check("write", files().withPartitionFilter(List.of(partition)));
        }
    }

    /** As above, for the whole table. */
    public void checkCompactable() {
        if (!now.writeOnly() && switchedMerging()) {
            check("write", files());
        }
    }

    /**
     * Refuses a snapshot whose files Paimon's own scan would combine wrongly, since it goes by the
     * table's options of today.
     */
    public void checkPaimonReads() {
        if (switchedMerging()) {
            SnapshotReader files = files();
            // A privileged table gives its own tag manager only to a user who may write.
            TagManager tags = new TagManager(table.fileIO(), table.location(), now.branch());
            TimeTravelUtil.tryTravelToSnapshot(now.toConfiguration(), table.snapshotManager(), tags)
                    .ifPresent(files::withSnapshot);
            check("read", files);
        }
    }

    private boolean switchedMerging() {
        return switchedDeletionVectors()
                || earlierOptions().anyMatch(old -> looksUp(old) != looksUp(now));
    }

    private SnapshotReader files() {
        return TableCopies.withDeletionVectors(table, true).newSnapshotReader();
    }

    private void check(String verb, SnapshotReader reader) {
        List<DataSplit> splits = reader.read().dataSplits();
        boolean hasVectors =
                splits.stream()
                        .flatMap(split -> split.deletionFiles().stream())
                        .flatMap(List::stream)
                        .anyMatch(Objects::nonNull);
        if (hasVectors && !now.deletionVectorsEnabled()) {
            // Without a key, a compaction passes over large files with few deleted rows.
            throw table.primaryKeys().isEmpty()
                    ? refuse(
                            "Cannot %s %s: it has deletion vectors, which Paimon would ignore now that they are off. Set deletion-vectors.enabled again, or rewrite the table with INSERT OVERWRITE.",
                            verb, name)
                    : compactFirst(verb, CoreOptions.DELETION_VECTORS_ENABLED.key() + "=true");
        }
        if (table.primaryKeys().isEmpty()) {
            return;
        }
        Map<List<Object>, List<DataFileMeta>> buckets = new HashMap<>();
        for (DataSplit split : splits) {
            buckets.computeIfAbsent(
                            List.of(split.partition(), split.bucket()), absent -> new ArrayList<>())
                    .addAll(split.dataFiles());
        }
        Predicate<DataFileMeta> unmarked = file -> !marksReplacedRows(file);
        for (List<DataFileMeta> files : buckets.values()) {
            // Under deletion vectors, Paimon's scan leaves level 0 out.
            boolean hidden =
                    verb.equals("read")
                            && files.stream().filter(unmarked).anyMatch(file -> file.level() == 0);
            for (List<SortedRun> section : new IntervalPartition(files, keyOrder()).partition()) {
                // Level 0 counts too: a compaction may move such a file down whole, with its old
                // schema.
                if (now.deletionVectorsEnabled()
                        && (hidden || upperFiles(section, unmarked).findAny().isPresent())) {
                    throw compactFirst(verb, "deletion-vectors.enabled=" + hasVectors);
                }
                checkMergeable(verb, section);
            }
        }
    }

    /**
     * Whether Paimon writes such a table's strings in pages that its own reader {@link
     * PaimonReaderFaults misreads}.
     */
    public static boolean sharesPrefixes(CoreOptions options, DataType type) {
        String version = options.toConfiguration().getString("parquet.writer.version", "");
        return version.matches("v2|PARQUET_2_0") && PaimonTypes.holdsStrings(type);
    }

    /** The chosen files that overlap a file of a deeper level, and so may replace its rows. */
    private Stream<DataFileMeta> upperFiles(
            List<SortedRun> section, Predicate<DataFileMeta> among) {
        List<DataFileMeta> files =
                section.stream().flatMap(run -> run.files().stream()).collect(toList());
        Predicate<DataFileMeta> liesAbove =
                file ->
                        files.stream()
                                .anyMatch(old -> file.level() < old.level() && overlap(file, old));
        return files.stream().filter(among).filter(liesAbove);
    }

    /** Whether the key ranges of two files overlap. */
    public boolean overlap(DataFileMeta file, DataFileMeta other) {
        return keyOrder().compare(file.minKey(), other.maxKey()) <= 0
                && keyOrder().compare(other.minKey(), file.maxKey()) <= 0;
    }

    public Comparator<InternalRow> keyOrder() {
        if (keyOrder == null) {
            keyOrder = Comparators.ofKeys(table);
        }
        return keyOrder;
    }

    private static boolean looksUp(CoreOptions options) {
        return options.changelogProducer() == CoreOptions.ChangelogProducer.LOOKUP
                || options.toConfiguration().get(CoreOptions.FORCE_LOOKUP);
    }

    private LakeseamException compactFirst(String verb, String oldSetting) {
        return refuse(
                "Cannot %s %s: it has files that were compacted under '%s', and that option has changed since, so their rows would be merged wrongly. Compact it fully under the old setting: CALL sys.compact(`table` => '%2$s', compact_strategy => 'full', options => '%3$s').",
                verb, name, oldSetting);
    }

    private CoreOptions optionsOf(DataFileMeta file) {
        return new CoreOptions(schemaOf(file).options());
    }

    private TableSchema schemaOf(DataFileMeta file) {
        // Another job may have written the file under a schema that is newer than this list.
        return schemas.computeIfAbsent(file.schemaId(), table.schemaManager()::schema);
    }

    private Stream<CoreOptions> earlierOptions() {
        return earlierSchemas().map(schema -> new CoreOptions(schema.options()));
    }

    private Stream<TableSchema> earlierSchemas() {
        return schemas.values().stream().filter(schema -> schema.id() <= table.schema().id());
    }
}
