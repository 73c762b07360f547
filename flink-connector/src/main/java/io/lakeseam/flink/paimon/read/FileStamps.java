package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.LogValues;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.stats.SimpleStatsEvolution;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypeChecks;

/**
 * The log offsets and stamps of the records in one file of a Fluss table's lake, as its statistics
 * give them.
 */
final class FileStamps {

    /**
     * For a file without statistics. Fluss also writes it for rows that it tiers from a KV
     * snapshot.
     */
    static final long UNKNOWN = -1;

    final long first;
    final long last;
    final long firstOffset;
    final long lastOffset;

    /** The buckets of Fluss that its rows may be from. A compaction mixes those without a key. */
    final int firstBucket;

    final int lastBucket;

    FileStamps(FileStoreTable table, FileSchemas schemas, DataFileMeta file) {
        SimpleStatsEvolution.Result stats = schemas.statisticsOf(file);
        int stamp = table.rowType().getFieldIndex(LogColumns.STAMP);
        int offset = table.rowType().getFieldIndex(LogColumns.OFFSET);
        int bucket = table.rowType().getFieldIndex(LogColumns.BUCKET);
        boolean known = bucket >= 0 && !stats.minValues().isNullAt(bucket);
        this.firstBucket = known ? stats.minValues().getInt(bucket) : 0;
        this.lastBucket = known ? stats.maxValues().getInt(bucket) : Integer.MAX_VALUE;
        this.first = stamp(table, stats.minValues(), stamp);
        this.last = stamp(table, stats.maxValues(), stamp);
        this.firstOffset = offset(stats.minValues(), offset);
        this.lastOffset = offset(stats.maxValues(), offset);
    }

    /** An older Fluss gave the column microseconds. */
    private static long stamp(FileStoreTable table, InternalRow values, int field) {
        if (field < 0 || values.isNullAt(field)) {
            return UNKNOWN;
        }
        int precision = DataTypeChecks.getPrecision(table.rowType().getTypeAt(field));
        return values.getTimestamp(field, precision).getMillisecond();
    }

    private static long offset(InternalRow values, int field) {
        return field < 0 || values.isNullAt(field) ? UNKNOWN : values.getLong(field);
    }

    /** Whether all its rows are from backfills, and so are no records of any log. */
    boolean isBackfilled() {
        return lastBucket == LogValues.NONE;
    }

    /** Whether all its records are known to have been stamped at or before a time. */
    boolean endsBy(long millis) {
        return first != UNKNOWN && last <= millis;
    }
}
