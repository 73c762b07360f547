package io.lakeseam.flink.source.enumerator;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.paimon.read.ColumnRanges;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.spill.HeapCache;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.math.BigDecimal;
import java.sql.Date;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.plan.stats.ColumnStats;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Guesses at the values of a table's columns, for the order of joins. The lake's manifests give
 * each number column's range, and that range and the primary key bound its distinct values.
 */
@Internal
public final class ColumnEstimates {
    /** How often a value is taken to repeat in a column that is only a part of the primary key. */
    private static final int REPEATS_IN_KEY = 4;

    private ColumnEstimates() {}

    /**
     * The statistics of those columns of which something is known.
     *
     * @param rows the estimate for the lake and the tail together
     */
    public static Map<String, ColumnStats> of(SourceTable table, long rows) {
        ColumnRanges ranges = ColumnRanges.NONE;
        double growth = 0;
        try (StoredTable store = table.forEstimates()) {
            FrozenLake lake = table.lastSeen().orElseGet(() -> store.head().table).lake();
            if (lake != null) {
                ranges = ranges(store, table, lake);
                growth = Math.max(0, (double) rows / (double) Math.max(1, ranges.rows) - 1);
            }
        }
        Map<String, ColumnStats> columns = new HashMap<>();
        List<String> key = table.layout().primaryKey();
        for (RowType.RowField column : table.layout().rowType().getFields()) {
            boolean inKey = key.contains(column.getName());
            long distinct = Math.max(1, inKey && key.size() > 1 ? rows / REPEATS_IN_KEY : rows);
            Optional<LongSummaryStatistics> range =
                    ranges.find(column.getName()).filter(any -> hasRange(column.getType()));
            if (range.isPresent()) {
                // The tail has no statistics, and often goes on where the lake's values end.
                double span = (double) range.get().getMax() - (double) range.get().getMin() + 1;
                long greatest =
                        Math.max(
                                range.get().getMax(),
                                (long) ((double) range.get().getMax() + Math.ceil(span * growth)));
                ColumnStats.Builder stats =
                        ColumnStats.Builder.builder()
                                .setNdv(
                                        key.equals(List.of(column.getName()))
                                                ? distinct
                                                : Math.min(distinct, (long) span));
                // Flink divides by the width of a range.
                if (span > 1) {
                    stats.setMin(value(range.get().getMin(), column.getType()))
                            .setMax(value(greatest, column.getType()));
                }
                columns.put(column.getName(), stats.build());
            } else if (key.equals(List.of(column.getName()))) {
                columns.put(
                        column.getName(), ColumnStats.Builder.builder().setNdv(distinct).build());
            }
        }
        return columns;
    }

    /** A snapshot never changes, so its ranges are kept for later queries. */
    private static ColumnRanges ranges(StoredTable store, SourceTable table, FrozenLake lake) {
        Object key =
                List.of(
                        table.location().store().fingerprint(),
                        lake.table(),
                        table.location().tableOptions(),
                        table.layout().schemaId(),
                        lake.snapshotId(),
                        lake.snapshotTime());
        HeapCache cache = TaskMemory.READERS.cache;
        ColumnRanges ranges =
                cache.get(key, ColumnRanges.class)
                        .orElseGet(() -> ColumnRanges.of(store.lake(), store.snapshot(lake)));
        cache.put(key, ranges, ranges.heapBytes());
        return ranges;
    }

    private static boolean hasRange(LogicalType type) {
        return type.is(LogicalTypeRoot.DATE) || type.is(LogicalTypeFamily.EXACT_NUMERIC);
    }

    /** A value as Flink's planner takes it. */
    private static Comparable<?> value(long number, LogicalType type) {
        return type.is(LogicalTypeRoot.DATE)
                ? new Date(TimeUnit.DAYS.toMillis(number))
                : BigDecimal.valueOf(number, Storage.scale(type));
    }
}
