package io.lakeseam.flink.paimon.read;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.table.Filter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.PartitionEntry;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ScanMode;

/**
 * Lists a snapshot as the parts of each bucket. It chooses each bucket's engine, and finds which of
 * its files overlap.
 */
@Internal
public final class LakeListing {
    /** What an open file is taken to cost beyond its size. */
    private static final long OPEN_FILE_BYTES = 256 << 10;

    private final PaimonTable source;
    private final FileStoreTable table;
    private final CoreOptions options;
    private final FileSchemas schemas;

    private final Engine engine;
    private final @Nullable Predicate predicate;
    private final Filter filter;
    private final SchemaHistory history;
    private final SnapshotFiles listing;
    private final boolean rehashed;
    private final long until;

    /**
     * @param tiered whether this is a Fluss table's lake, whose seams say what must be read
     * @param until the time after which rows of a log table's lake are left out, or {@link
     *     LakePart#WHOLE}
     */
    public LakeListing(
            PaimonTable source, boolean tiered, Filter filter, Engine engine, long until) {
        this.until = until;
        this.source = source;
        this.table = source.unwrap();
        this.options = table.coreOptions();
        this.schemas = new FileSchemas(table);

        this.engine = engine;

        this.filter = filter;
        this.history =
                source.call(
                        "load the schemas of " + source.name(),
                        () -> new SchemaHistory(source.name(), table));
        this.listing = new SnapshotFiles(source, history, tiered);
        this.rehashed = history.rehashed();
        this.predicate =
                history.lacksACast() ? null : PaimonFilters.toPredicate(filter, table.rowType());
    }

    public List<LakeBucket> list(
            Snapshot snapshot, java.util.function.Predicate<RowData> partitions) {

        return plan(listing.buckets(snapshot, filter), partitions);
    }

    private List<LakeBucket> plan(
            Collection<List<DataSplit>> splits, java.util.function.Predicate<RowData> partitions) {
        Function<DataGetters, RowData> copier = source.partitionValues();
        List<LakeBucket> buckets = new ArrayList<>();
        for (List<DataSplit> bucket : splits) {
            RowData partition = copier.apply(bucket.get(0).partition());
            if (partitions.test(partition)) {
                buckets.add(planBucket(partition, bucket));
            }
        }
        return buckets;
    }

    /** The files that some commits have added to an append table. */
    public List<LakeBucket> added(
            List<Snapshot> commits, java.util.function.Predicate<RowData> partitions) {
        Map<List<?>, List<DataSplit>> buckets = new LinkedHashMap<>();
        for (Snapshot commit : commits) {
            for (DataSplit split : listing.splits(commit, filter, ScanMode.DELTA)) {
                // A rescale may lie between two commits.
                List<?> bucket =
                        Arrays.asList(split.partition(), split.bucket(), split.totalBuckets());
                buckets.computeIfAbsent(bucket, absent -> new ArrayList<>()).add(split);
            }
        }
        return plan(buckets.values(), partitions);
    }

    /** Adds up the rows that the manifests state. Empty if some file has to be read. */
    public Optional<Long> count(
            Snapshot snapshot, java.util.function.Predicate<RowData> partitions) {
        // With no key and no deletion vector, every row of every file counts.
        if (!isKeyed() && snapshot.indexManifest() == null) {
            Function<DataGetters, RowData> copier = source.partitionValues();
            return Optional.of(
                    listing.partitions(snapshot, filter).stream()
                            .filter(entry -> partitions.test(copier.apply(entry.partition())))
                            .mapToLong(PartitionEntry::recordCount)
                            .sum());
        }
        List<OptionalLong> counts =
                list(snapshot, partitions).stream()
                        .flatMap(bucket -> bucket.parts.stream())
                        .map(LakePart::exactRows)
                        .collect(toList());
        return counts.stream().allMatch(OptionalLong::isPresent)
                ? Optional.of(counts.stream().mapToLong(OptionalLong::getAsLong).sum())
                : Optional.empty();
    }

    private LakeBucket planBucket(RowData partition, List<DataSplit> splits) {
        DataSplit first = splits.get(0);
        int count =
                rehashed
                        ? LakeBucket.UNHASHED
                        : requireNonNullElse(first.totalBuckets(), options.bucket());
        Map<DataFileMeta, DataSplit> files = SnapshotFiles.singleFiles(splits);
        List<List<SortedRun>> sections = sections(files.keySet(), splits);
        sections.forEach(section -> history.checkMergeable("read", section));
        String obstacle = engine == Engine.SDK ? null : obstacle(files.keySet(), sections);
        checkEngine(source, engine, obstacle);
        List<LakePart> parts = new ArrayList<>();
        if (engine == Engine.SDK || obstacle != null) {
            splits.forEach(
                    split -> parts.add(new LakePart(split, false, parts.size(), false, true)));
        } else {
            for (int group = 0; group < sections.size(); group++) {
                if (needsMerging(sections.get(group))) {
                    parts.add(merged(sections.get(group), group, files));
                } else {
                    addSection(sections.get(group), group, files, parts);
                }
            }
        }
        List<LakePart> kept = until == LakePart.WHOLE ? parts : cut(parts, files.keySet());
        return new LakeBucket(partition, first.bucket(), count, kept, obstacle);
    }

    /** Only a part that may have rows from both sides of the time needs its stamps read. */
    private List<LakePart> cut(List<LakePart> parts, Set<DataFileMeta> withStatistics) {
        Map<String, FileStamps> stamps = new HashMap<>();
        withStatistics.forEach(
                file -> stamps.put(file.fileName(), new FileStamps(table, schemas, file)));
        List<LakePart> kept = new ArrayList<>();
        for (LakePart part : parts) {
            List<FileStamps> own =
                    part.files().dataFiles().stream()
                            .map(file -> stamps.get(file.fileName()))
                            .collect(toList());
            if (own.stream().anyMatch(file -> file.first <= until)) {
                kept.add(
                        own.stream().allMatch(file -> file.endsBy(until))
                                ? part
                                : part.upTo(until));
            }
        }
        return kept;
    }

    /** Groups of sorted runs, such that no key is live in two groups. */
    private List<List<SortedRun>> sections(Set<DataFileMeta> files, List<DataSplit> splits) {
        if (!isKeyed() || splits.stream().allMatch(DataSplit::rawConvertible)) {
            return files.stream()
                    .map(file -> List.of(SortedRun.fromSingle(file)))
                    .collect(toList());
        }
        return new IntervalPartition(new ArrayList<>(files), history.keyOrder()).partition();
    }

    /**
     * False if a key's row is simply its version with the highest sequence number. A mask then
     * drops the other versions.
     */
    private boolean needsMerging(List<SortedRun> runs) {
        return runs.size() > 1
                && (options.mergeEngine() != CoreOptions.MergeEngine.DEDUPLICATE
                        || !options.sequenceField().isEmpty()
                        || options.ignoreDelete());
    }

    private static LakePart merged(
            List<SortedRun> runs, int group, Map<DataFileMeta, DataSplit> files) {
        List<DataSplit> splits =
                runs.stream()
                        .flatMap(run -> run.files().stream())
                        .map(files::get)
                        .collect(toList());
        DataSplit all = SnapshotFiles.merging(splits.get(0), SnapshotFiles.deletionFiles(splits));
        return new LakePart(all, true, group, false, true);
    }

    private void addSection(
            List<SortedRun> runs,
            int group,
            Map<DataFileMeta, DataSplit> files,
            List<LakePart> parts) {
        // The largest run is nearly always the oldest. Where it is, it masks nothing, and its keys
        // need no memory.
        SortedRun largest = Collections.max(runs, Comparator.comparingLong(SortedRun::totalSize));
        List<DataFileMeta> others = new ArrayList<>();
        runs.stream()
                .filter(run -> !run.equals(largest))
                .forEach(run -> others.addAll(run.files()));
        List<LakePart> section = new ArrayList<>();
        for (DataFileMeta file : largest.files()) {
            boolean contends = others.stream().anyMatch(other -> mayReplace(file, other));
            DataSplit alone = requireNonNull(files.get(file));
            section.add(new LakePart(alone, true, group, contends, mayMatch(file)));
        }
        for (DataFileMeta file : others) {
            DataSplit alone = requireNonNull(files.get(file));
            section.add(new LakePart(alone, true, group, true, mayMatch(file)));
        }
        if (section.stream().anyMatch(LakePart::emits)) {
            section.stream().filter(part -> part.emits() || part.contends()).forEach(parts::add);
        }
    }

    private boolean mayReplace(DataFileMeta file, DataFileMeta other) {
        return other.minSequenceNumber() <= file.maxSequenceNumber()
                && history.overlap(file, other);
    }

    private boolean mayMatch(DataFileMeta file) {
        return predicate == null || !isKeyed() || schemas.mayMatch(file, predicate);
    }

    private @Nullable String obstacle(Set<DataFileMeta> files, List<List<SortedRun>> sections) {
        Optional<String> format =
                files.stream().flatMap(file -> obstacle(file).stream()).findFirst();
        if (format.isPresent()) {
            return format.get();
        }
        return sections.stream().anyMatch(runs -> needsMerging(runs) && !fitsInMemory(runs))
                ? "more of its files overlap than sort-spill-threshold allows"
                : null;
    }

    /** Why the columnar engine cannot read a file. */
    static Optional<String> obstacle(DataFileMeta file) {
        return Optional.of(file.fileFormat())
                .filter(format -> !format.equals("parquet") && !format.equals("orc"))
                .map(format -> "its files are " + format);
    }

    static void checkEngine(PaimonTable table, Engine engine, @Nullable String obstacle) {
        if (obstacle != null && engine == Engine.COLUMNAR) {
            throw refuse(
                    "Cannot read %s with scan.engine 'columnar': %s. Use 'auto' or 'sdk'.",
                    table.name(), obstacle);
        }
    }

    /**
     * A merge keeps one file of each run open. Paimon spills the runs when there are more than the
     * threshold, but small runs fit without that.
     */
    private boolean fitsInMemory(List<SortedRun> runs) {
        long bytes = 0;
        for (SortedRun run : runs) {
            long largest = run.files().stream().mapToLong(DataFileMeta::fileSize).max().orElse(0);
            bytes += largest + OPEN_FILE_BYTES;
        }
        return runs.size() <= options.sortSpillThreshold()
                || bytes <= options.sortSpillBufferSize();
    }

    static boolean hasRetractions(DataFileMeta file) {
        // Only key tables' files have keys. Old ones do not count their retractions.
        return file.minKey().getFieldCount() > 0
                && file.deleteRowCount().map(count -> count > 0).orElse(true);
    }

    private boolean isKeyed() {
        return !table.primaryKeys().isEmpty();
    }
}
