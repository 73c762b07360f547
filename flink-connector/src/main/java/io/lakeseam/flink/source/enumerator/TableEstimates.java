package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.config.SplitSettings;
import io.lakeseam.flink.context.Baseline;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import io.lakeseam.flink.table.Filter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/** Guesses at a scan's size for Flink's planner and scheduler. A guess fixes no job's cut. */
@Internal
public final class TableEstimates {
    /** Beyond this many buckets, asking for their offsets would slow planning down. */
    private static final int MAX_BUCKETS = 256;

    private TableEstimates() {}

    /**
     * Estimates the rows. It counts every version of a key, and the whole lake whatever the filter.
     */
    public static OptionalLong rows(SourceTable table, Filter filter) {
        if (table.settings.follows || !table.settings.readsWholeTable()) {
            return OptionalLong.empty();
        }
        try (StoredTable store = table.forEstimates()) {
            ReadContext context = table.context();
            if (context != null) {
                return OptionalLong.of(inLake(store, context.frozen()) + inLog(context));
            }
            TableHead head = store.head();
            table.estimatedAt(head.table);
            PartitionChoice partitions =
                    new PartitionChoice(table.layout(), filter, values -> true);
            Map<String, Long> ids = new HashMap<>(head.partitionIds);
            if (!head.table.layout().partitionKey().isEmpty()) {
                ids.keySet().removeIf(name -> !partitions.selects(name));
            }
            if (ids.size() * (long) head.table.layout().bucketCount() > MAX_BUCKETS) {
                return OptionalLong.empty();
            }
            return OptionalLong.of(
                    inLake(store, head.table) + (ids.isEmpty() ? 0 : inLog(store, head, ids)));
        }
    }

    private static long inLake(StoredTable store, FrozenTable table) {
        FrozenLake lake = table.lake();
        return lake == null ? 0 : requireNonNullElse(store.snapshot(lake).totalRecordCount(), 0L);
    }

    private static long inLog(ReadContext context) {
        long rows = 0;
        for (PartitionRanges partition : context.partitions()) {
            for (BucketRange range : partition.buckets()) {
                long start = range.baseline() == Baseline.KV_SNAPSHOT ? 0 : range.start();
                rows += range.stop() - start;
            }
        }
        return rows;
    }

    /** A context would tell this too, but takes three times the calls to be exact. */
    private static long inLog(StoredTable store, TableHead head, Map<String, Long> partitions) {
        FlussTable log = store.log();
        List<TableBucket> buckets = log.buckets(partitions.values());
        Map<TableBucket, Long> starts = new HashMap<>(head.seams);
        for (String doubted : head.doubtedInLake(store, partitions.keySet())) {
            log.buckets(List.of(requireNonNull(partitions.get(doubted)))).forEach(starts::remove);
        }
        // A log table has only what its log retains, and a key table keeps each row.
        if (!log.layout().hasPrimaryKey() && !starts.keySet().containsAll(buckets)) {
            LogOffsets.earliest(log, buckets).forEach(starts::putIfAbsent);
        }
        return LogOffsets.latest(log, buckets).entrySet().stream()
                .mapToLong(
                        end -> Math.max(0, end.getValue() - starts.getOrDefault(end.getKey(), 0L)))
                .sum();
    }

    /** Whether ANALYZE TABLE has stored statistics with the snapshot of a table without a log. */
    public static boolean isAnalyzed(SourceTable table) {
        try (StoredTable store = table.forEstimates()) {
            return store.isAnalyzed();
        }
    }

    /** How many readers a bounded scan can keep busy, up to a limit. */
    public static int readers(ScanSpec scan, int jobLimit) {
        SourceTable table = scan.source;
        SplitSettings settings = table.splitSettings;
        if (!settings.infersParallelism) {
            return jobLimit;
        }
        int limit = Math.max(1, Math.min(jobLimit, settings.maxInferredParallelism));
        if (scan.filter.isAll() && table.layout().bucketCount() >= limit) {
            return limit;
        }
        try (ScanSplitter splitter =
                new ScanSplitter(
                        scan, Downstream.DATA_STREAM, ScanPlanner.forEstimates(scan), "")) {
            return Math.max(1, Math.min(limit, splitter.splits(limit, values -> true).size()));
        }
    }
}
