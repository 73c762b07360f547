package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.table.Filter;
import java.io.FileNotFoundException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.PartitionEntry;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.table.source.MergeTreeSplitGenerator;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.table.source.SplitGenerator;
import org.apache.paimon.table.source.snapshot.SnapshotReader;

/** Lists the files that a scan of one snapshot needs, as Paimon's splits of each bucket. */
final class SnapshotFiles {
    private final PaimonTable source;
    private final FileStoreTable table;
    private final CoreOptions options;
    private final SchemaHistory history;
    private final boolean switched;
    private final boolean skipLevel0;

    /**
     * @param tiered whether this is a Fluss table's lake, whose seams say what must be read
     */
    SnapshotFiles(PaimonTable source, SchemaHistory history, boolean tiered) {
        this.source = source;
        // A key table's splits depend on its comparator, which must be Lakeseam's.
        this.table =
                source.unwrap().primaryKeys().isEmpty()
                        ? source.unwrap()
                        : RepairedTables.of(source.unwrap());
        this.options = table.coreOptions();
        this.history = history;
        this.switched = history.switchedDeletionVectors();
        // Fluss's seams leave level 0 out only for a table with deletion vectors.
        this.skipLevel0 =
                isKeyed()
                        && (tiered
                                ? options.deletionVectorsEnabled()
                                : options.batchScanSkipLevel0());
    }

    List<List<DataSplit>> buckets(Snapshot snapshot, Filter filter) {
        Map<List<Object>, List<DataSplit>> buckets = new LinkedHashMap<>();
        for (DataSplit split : splits(snapshot, filter, ScanMode.ALL)) {
            List<Object> bucket = List.of(split.partition(), split.bucket());
            buckets.computeIfAbsent(bucket, absent -> new ArrayList<>()).add(split);
        }
        buckets.replaceAll((id, splits) -> lacksMarks(splits) ? asMergingSplits(splits) : splits);
        return new ArrayList<>(buckets.values());
    }

    /**
     * Paimon's own splits: of all files, or of the data or changelog files that the snapshot has
     * added. Those keep the order in which they were written.
     */
    List<DataSplit> splits(Snapshot snapshot, Filter filter, ScanMode mode) {
        return list(snapshot, filter, mode, reader -> reader.read().dataSplits());
    }

    List<PartitionEntry> partitions(Snapshot snapshot, Filter filter) {
        return list(snapshot, filter, ScanMode.ALL, SnapshotReader::partitionEntries);
    }

    private <T> T list(
            Snapshot snapshot, Filter filter, ScanMode mode, Function<SnapshotReader, T> listing) {
        return source.call(
                "list the files of " + source.name(),
                () -> {
                    SnapshotReader reader = reader(snapshot, filter, mode);
                    try {
                        return listing.apply(reader);
                    } catch (RuntimeException e) {
                        throw Failures.causedBy(e, FileNotFoundException.class)
                                ? LakeReader.expired(source, snapshot.id(), e)
                                : e;
                    }
                });
    }

    private SnapshotReader reader(Snapshot snapshot, Filter filter, ScanMode mode) {
        // A deletion vector still holds after the option is turned off.
        SnapshotReader reader =
                (switched ? TableCopies.withDeletionVectors(table, true) : table)
                        .newSnapshotReader()
                        .withSnapshot(snapshot);
        List<Predicate> predicates =
                Stream.of(
                                PaimonFilters.toPredicate(filter.only(prunable()), table.rowType()),
                                source.chosenPartitions())
                        .filter(Objects::nonNull)
                        .collect(toList());
        if (!predicates.isEmpty()) {
            reader.withFilter(PredicateBuilder.and(predicates));
        }
        if (mode != ScanMode.ALL) {
            reader.withMode(mode);
        } else if (skipLevel0 && switched) {
            reader.withManifestEntryFilter(
                    entry -> entry.level() > 0 || !history.marksReplacedRows(entry.file()));
        } else if (skipLevel0) {
            reader.withLevelFilter(level -> level > 0).enableValueFilter();
        }
        if (table.bucketMode() == BucketMode.POSTPONE_MODE) {
            reader.onlyReadRealBuckets();
        }
        return reader;
    }

    /** The columns by which Paimon may leave files out. */
    private List<String> prunable() {
        if (history.lacksACast()) {
            return table.partitionKeys();
        }
        List<String> columns =
                new ArrayList<>(
                        switched && isKeyed()
                                ? table.primaryKeys()
                                : table.rowType().getFieldNames());
        if (history.rehashed()) {
            columns.removeAll(table.schema().bucketKeys());
        }
        return columns;
    }

    /**
     * Whether the bucket's files must be merged after all, because some were written while deletion
     * vectors were off, so that the rows which they replace are not marked.
     */
    private boolean lacksMarks(List<DataSplit> splits) {
        return switched
                && isKeyed()
                && !(options.deletionVectorsEnabled()
                        && splits.stream()
                                .flatMap(split -> split.dataFiles().stream())
                                .allMatch(history::marksReplacedRows));
    }

    private List<DataSplit> asMergingSplits(List<DataSplit> splits) {
        Map<DataFileMeta, DeletionFile> deletions = deletionFiles(splits);
        SplitGenerator generator =
                new MergeTreeSplitGenerator(
                        history.keyOrder(),
                        options.splitTargetSize(),
                        options.splitOpenFileCost(),
                        false,
                        options.mergeEngine());
        List<DataSplit> merging = new ArrayList<>();
        for (SplitGenerator.SplitGroup group :
                generator.splitForBatch(new ArrayList<>(deletions.keySet()))) {
            List<DeletionFile> vectors = group.files.stream().map(deletions::get).collect(toList());
            merging.add(split(splits.get(0), group.files, vectors, group.rawConvertible));
        }
        return merging;
    }

    /** Each file of the splits, in their order, with its deletion vector or null. */
    static Map<DataFileMeta, DeletionFile> deletionFiles(List<DataSplit> splits) {
        Map<DataFileMeta, DeletionFile> files = new LinkedHashMap<>();
        for (DataSplit split : splits) {
            List<DeletionFile> vectors = split.deletionFiles().orElse(null);
            for (int i = 0; i < split.dataFiles().size(); i++) {
                files.put(split.dataFiles().get(i), vectors == null ? null : vectors.get(i));
            }
        }
        return files;
    }

    /** A split for each file of a bucket's splits, in their order. */
    static Map<DataFileMeta, DataSplit> singleFiles(List<DataSplit> splits) {
        Map<DataFileMeta, DataSplit> files = new LinkedHashMap<>();
        for (Map.Entry<DataFileMeta, DeletionFile> file : deletionFiles(splits).entrySet()) {
            List<DataFileMeta> alone = List.of(file.getKey().copyWithoutStats());
            List<DeletionFile> vector = Collections.singletonList(file.getValue());
            files.put(file.getKey(), split(splits.get(0), alone, vector, true));
        }
        return files;
    }

    /**
     * A split of the same bucket that merges these files, each with its deletion vector or null.
     */
    static DataSplit merging(DataSplit like, Map<DataFileMeta, DeletionFile> files) {
        return split(like, new ArrayList<>(files.keySet()), new ArrayList<>(files.values()), false);
    }

    private static DataSplit split(
            DataSplit like, List<DataFileMeta> files, List<DeletionFile> deletions, boolean raw) {
        return DataSplit.builder()
                .withSnapshot(like.snapshotId())
                .withPartition(like.partition())
                .withBucket(like.bucket())
                .withBucketPath(like.bucketPath())
                .withTotalBuckets(like.totalBuckets())
                .withDataFiles(files)
                .withDataDeletionFiles(deletions)
                .isStreaming(like.isStreaming())
                .rawConvertible(raw)
                .build();
    }

    private boolean isKeyed() {
        return !table.primaryKeys().isEmpty();
    }
}
