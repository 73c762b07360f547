package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.common.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.parquet.ReaderFaults;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValueFileStore;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.VarCharType;

/**
 * The changes to a table that Paimon allows, although its older files do not follow them. A file
 * keeps the bucket hash and the merge rules that it was written with.
 */
@Internal
public final class TableHistory {
    private final Object name;
    private final FileStoreTable table;
    private final CoreOptions now;
    private final Map<Long, TableSchema> schemas = new ConcurrentHashMap<>();

    /** Reads all of the table's schemas. */
    public TableHistory(Object name, FileStoreTable table) {
        this.name = name;
        this.table = table;
        this.now = table.coreOptions();
        table.schemaManager().listAll().forEach(schema -> schemas.put(schema.id(), schema));
    }

    /**
     * Whether equal bucket keys may lie in different buckets, because the key once had another
     * type. Compaction keeps such rows where they are, so this never ends.
     */
    boolean rehashed() {
        return table.bucketMode() == BucketMode.HASH_FIXED
                && table.schema().logicalBucketKeyType().getFields().stream()
                        .anyMatch(
                                key ->
                                        earlierSchemas()
                                                .flatMap(schema -> schema.fields().stream())
                                                .anyMatch(
                                                        old ->
                                                                old.id() == key.id()
                                                                        && !hashesAlike(
                                                                                old.type(),
                                                                                key.type())));
    }

    private static boolean hashesAlike(DataType old, DataType type) {
        return old.equalsIgnoreNullable(type)
                || (old instanceof VarCharType
                        && type instanceof VarCharType
                        && ((VarCharType) old).getLength() <= ((VarCharType) type).getLength());
    }

    /** Whether deletion vectors were once off and are now on, or the reverse. */
    boolean switchedDeletionVectors() {
        return earlierOptions()
                .anyMatch(old -> old.deletionVectorsEnabled() != now.deletionVectorsEnabled());
    }

    /** Whether the rows that this file replaces were marked in deletion vectors. */
    boolean marksReplacedRows(DataFileMeta file) {
        return optionsOf(file).deletionVectorsEnabled();
    }

    /**
     * Refuses overlapping files that the table's merge engine would now combine wrongly. After a
     * lookup compaction an upper level holds a key's whole value, and otherwise only a part of it.
     */
    void checkMergeable(String verb, List<SortedRun> section) {
        boolean newestRowDecides =
                now.mergeEngine() == CoreOptions.MergeEngine.FIRST_ROW
                        || (now.mergeEngine() == CoreOptions.MergeEngine.DEDUPLICATE
                                && now.sequenceField().isEmpty());
        if (newestRowDecides) {
            return;
        }
        upperFiles(section)
                .map(this::optionsOf)
                .filter(old -> !old.deletionVectorsEnabled() && looksUp(old) != looksUp(now))
                .findFirst()
                .ifPresent(
                        old -> {
                            throw compactFirst(
                                    verb,
                                    CoreOptions.CHANGELOG_PRODUCER.key()
                                            + "="
                                            + old.changelogProducer());
                        });
    }

    /**
     * Refuses a partition whose compaction would bring back rows that have been replaced or
     * deleted.
     */
    public void checkCompactable(BinaryRow partition) {
        if (now.writeOnly()
                || (!switchedDeletionVectors()
                        && earlierOptions()
                                .allMatch(
                                        old ->
                                                looksUp(old) == looksUp(now)
                                                        && !sharesPrefixes(
                                                                old, table.rowType())))) {
            return;
        }
        List<DataSplit> splits =
                TableCopies.withDeletionVectors(table, true)
                        .newSnapshotReader()
                        .withPartitionFilter(List.of(partition))
                        .read()
                        .dataSplits();
        if (!now.deletionVectorsEnabled()
                && splits.stream()
                        .flatMap(split -> split.deletionFiles().stream())
                        .flatMap(List::stream)
                        .anyMatch(Objects::nonNull)) {
            throw compactFirst("write", CoreOptions.DELETION_VECTORS_ENABLED.key() + "=true");
        }
        if (splits.stream()
                .flatMap(split -> split.dataFiles().stream())
                .anyMatch(file -> sharesPrefixes(optionsOf(file), table.rowType()))) {
            throw refuse(
                    "Cannot write %s: it has files that were written with parquet.writer.version 2, whose strings Paimon's compaction would damage. Rewrite them first with INSERT OVERWRITE, or set write-only.",
                    name);
        }
        if (table.primaryKeys().isEmpty()) {
            return;
        }
        Map<Integer, List<DataFileMeta>> buckets = new HashMap<>();
        splits.forEach(
                split ->
                        buckets.computeIfAbsent(split.bucket(), absent -> new ArrayList<>())
                                .addAll(split.dataFiles()));
        for (List<DataFileMeta> files : buckets.values()) {
            for (List<SortedRun> section :
                    new IntervalPartition(
                                    files, ((KeyValueFileStore) table.store()).newKeyComparator())
                            .partition()) {
                if (now.deletionVectorsEnabled()
                        && !upperFiles(section).allMatch(this::marksReplacedRows)) {
                    throw compactFirst(
                            "write", CoreOptions.DELETION_VECTORS_ENABLED.key() + "=false");
                }
                checkMergeable("write", section);
            }
        }
    }

    /**
     * Whether Paimon writes such a table's strings in pages that its own reader {@link ReaderFaults
     * misreads}.
     */
    public static boolean sharesPrefixes(CoreOptions options, DataType type) {
        return options.toConfiguration()
                        .getString("parquet.writer.version", "")
                        .matches("v2|PARQUET_2_0")
                && PaimonTypes.holds(
                        type,
                        part ->
                                part.isAnyOf(
                                        DataTypeFamily.CHARACTER_STRING,
                                        DataTypeFamily.BINARY_STRING));
    }

    /** The compacted files that lie above others, and so may replace their rows. */
    private static Stream<DataFileMeta> upperFiles(List<SortedRun> section) {
        List<DataFileMeta> files =
                section.stream().flatMap(run -> run.files().stream()).collect(toList());
        int bottom = files.stream().mapToInt(DataFileMeta::level).max().orElse(0);
        return files.stream().filter(file -> file.level() > 0 && file.level() < bottom);
    }

    private static boolean looksUp(CoreOptions options) {
        return options.changelogProducer() == CoreOptions.ChangelogProducer.LOOKUP
                || options.toConfiguration().get(CoreOptions.FORCE_LOOKUP);
    }

    private LakeseamException compactFirst(String verb, String oldSetting) {
        return refuse(
                "Cannot %s %s: it has files that were compacted under '%s', and that option has changed since, so their rows would be merged wrongly. Compact it fully under the old setting, in Paimon's catalog: CALL sys.compact(`table` => '%2$s', compact_strategy => 'full', options => '%3$s').",
                verb, name, oldSetting);
    }

    private CoreOptions optionsOf(DataFileMeta file) {
        // Another job may have written the file under a schema that is newer than this list.
        return new CoreOptions(
                schemas.computeIfAbsent(file.schemaId(), table.schemaManager()::schema).options());
    }

    private Stream<CoreOptions> earlierOptions() {
        return earlierSchemas().map(schema -> new CoreOptions(schema.options()));
    }

    private Stream<TableSchema> earlierSchemas() {
        return schemas.values().stream().filter(schema -> schema.id() <= table.schema().id());
    }
}
