package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.config.SplitSettings;
import io.lakeseam.flink.context.Baseline;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;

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
            PartitionChoice partitions =
                    new PartitionChoice(table.layout(), filter, values -> true);
            ReadContext context = table.context();
            if (context == null) {
                ContextCapture cut = new ContextCapture(store);
                if (cut.bucketCount(partitions::selects) > MAX_BUCKETS) {
                    return OptionalLong.empty();
                }
                context = cut.context(store, partitions.byName());
            }
            FrozenLake lake = context.frozen().lake();
            long rows =
                    lake == null
                            ? 0
                            : requireNonNullElse(store.snapshot(lake).totalRecordCount(), 0L);
            for (PartitionRanges partition : context.partitions()) {
                for (BucketRange range : partition.buckets()) {
                    long start = range.baseline() == Baseline.KV_SNAPSHOT ? 0 : range.start();
                    rows += range.stop() - start;
                }
            }
            return OptionalLong.of(rows);
        }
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
