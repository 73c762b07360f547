package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.parquet.read.ColumnarFileReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.format.SimpleColStats;
import org.apache.paimon.format.SimpleStatsExtractor;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.io.api.Binary;
import org.apache.paimon.statistics.SimpleColStatsCollector;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.Pair;

/**
 * Reads a file's statistics from its footer. Paimon's own extractor gives the same, but parses
 * Hadoop's XML configuration for each file.
 */
@Internal
public final class FooterStatistics implements SimpleStatsExtractor {
    private final RowType type;
    private final SimpleColStatsCollector.Factory[] modes;

    public FooterStatistics(RowType type, SimpleColStatsCollector.Factory[] modes) {
        this.type = type;
        this.modes = modes;
    }

    @Override
    public SimpleColStats[] extract(FileIO files, Path path, long length) throws IOException {
        return extractWithFileInfo(files, path, length).getLeft();
    }

    @Override
    public Pair<SimpleColStats[], FileInfo> extractWithFileInfo(
            FileIO files, Path path, long length) throws IOException {
        Map<List<String>, Statistics<?>> columns = new HashMap<>();
        long rows = 0;
        for (BlockMetaData group :
                ColumnarFileReader.rowGroups(new FormatReaderContext(files, path, length))) {
            rows += group.getRowCount();
            for (ColumnChunkMetaData chunk : group.getColumns()) {
                Statistics<?> earlier =
                        columns.putIfAbsent(chunk.getPath().toList(), chunk.getStatistics());
                if (earlier != null) {
                    earlier.mergeStatistics(chunk.getStatistics());
                }
            }
        }
        SimpleColStats[] result = new SimpleColStats[modes.length];
        for (int i = 0; i < result.length; i++) {
            Statistics<?> found = columns.get(List.of(type.getFields().get(i).name()));
            result[i] =
                    found == null
                            ? SimpleColStats.NONE
                            : modes[i].create().convert(convert(found, type.getTypeAt(i)));
        }
        return Pair.of(result, new FileInfo(rows));
    }

    private static SimpleColStats convert(Statistics<?> found, DataType type) {
        boolean bounded = found.hasNonNullValue();
        return new SimpleColStats(
                bounded ? value(found.genericGetMin(), type) : null,
                bounded ? value(found.genericGetMax(), type) : null,
                found.getNumNulls());
    }

    /** Null for the types of which Paimon keeps no bounds. */
    private static @Nullable Object value(Object bound, DataType type) {
        switch (type.getTypeRoot()) {
            case CHAR:
            case VARCHAR:
                return BinaryString.fromString(((Binary) bound).toStringUsingUTF8());
            case BINARY:
            case VARBINARY:
                return PaimonCalls.BOUNDS_BINARY ? ((Binary) bound).getBytes() : null;
            case TINYINT:
                return ((Integer) bound).byteValue();
            case SMALLINT:
                return ((Integer) bound).shortValue();
            case DECIMAL:
                int precision = DataTypeChecks.getPrecision(type);
                int scale = DataTypeChecks.getScale(type);
                return bound instanceof Binary
                        ? Decimal.fromUnscaledBytes(((Binary) bound).getBytes(), precision, scale)
                        : Decimal.fromUnscaledLong(((Number) bound).longValue(), precision, scale);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                if (bound instanceof Binary) {
                    return null;
                }
                return DataTypeChecks.getPrecision(type) <= 3
                        ? Timestamp.fromEpochMillis((Long) bound)
                        : Timestamp.fromMicros((Long) bound);
            default:
                return bound;
        }
    }
}
