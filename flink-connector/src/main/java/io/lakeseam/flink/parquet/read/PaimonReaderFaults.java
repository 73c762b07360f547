package io.lakeseam.flink.parquet.read;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetInputFormat;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/**
 * Which faults of Paimon's Parquet reader some files would meet. It gives values to the wrong rows,
 * with no error, in three cases:
 *
 * <ul>
 *   <li>When a filter makes it skip a NULL within a DELTA page, it starts that page's values again.
 *   <li>When it skips within a plain page of nanosecond timestamps, it passes over four values
 *       whatever the count.
 *   <li>When a batch ends within a DELTA_BYTE_ARRAY page, it loses the prefix that the next string
 *       shares with the last.
 * </ul>
 */
@Internal
public final class PaimonReaderFaults {
    private static final Set<Encoding> DELTAS =
            EnumSet.of(
                    Encoding.DELTA_BINARY_PACKED,
                    Encoding.DELTA_LENGTH_BYTE_ARRAY,
                    Encoding.DELTA_BYTE_ARRAY);

    /** About 256 MB of vectors. */
    private static final long MAX_BATCH_VALUES = 16 << 20;

    private boolean skipsWrongly;
    private boolean version2;
    private long batchRows;
    private long batchValues;

    /** Reads a file's footer, and notes what these columns of it would meet. */
    public void inspect(FormatReaderFactory.Context where, Collection<String> columns)
            throws IOException {
        for (BlockMetaData group : ColumnarFileReader.rowGroups(where)) {
            long inGroup = 0;
            for (ColumnChunkMetaData chunk : group.getColumns()) {
                if (columns.contains(chunk.getPath().toArray()[0])) {
                    skipsWrongly |= skipsWrongly(chunk);
                    version2 |=
                            chunk.getEncodingStats() != null
                                    && chunk.getEncodingStats().usesV2Pages();
                    batchRows =
                            Math.max(batchRows, sharesPrefixes(chunk) ? group.getRowCount() : 0);
                    inGroup += chunk.getValueCount();
                }
            }
            batchValues = Math.max(batchValues, inGroup);
        }
    }

    private static boolean skipsWrongly(ColumnChunkMetaData chunk) {
        if (chunk.getPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.INT96) {
            return chunk.getEncodingStats() == null
                    || chunk.getEncodingStats().hasNonDictionaryEncodedPages();
        }
        // The count is -1 if the writer kept none.
        return !Collections.disjoint(chunk.getEncodings(), DELTAS)
                && chunk.getStatistics().getNumNulls() != 0;
    }

    private static boolean sharesPrefixes(ColumnChunkMetaData chunk) {
        return chunk.getEncodings().contains(Encoding.DELTA_BYTE_ARRAY)
                && chunk.getPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.BINARY;
    }

    public boolean skipsWrongly() {
        return skipsWrongly;
    }

    /** Whether a footer announces version 2 pages. */
    public boolean hasVersion2Pages() {
        return version2;
    }

    /** How many values a batch must hold for the {@link #precautions}, or 0 if any size will do. */
    public long neededBatchValues() {
        return batchRows == 0 ? 0 : batchValues;
    }

    /** The refusal for a failure that {@link ErrorTexts#isDeltaStringFault} has recognized. */
    public static LakeseamException nestedStrings(Exception cause, Object table, Object folder) {
        return refuse(
                cause,
                "Cannot read %s: Paimon's reader fails on nested strings in the version 2 pages of %s. Leave the nested columns out, or write the files again without version 2 pages.",
                table,
                folder);
    }

    /** Refuses files for which the {@link #precautions} would take too much memory. */
    public void checkBatchFits(Object table, Object folder) {
        if (neededBatchValues() > MAX_BATCH_VALUES) {
            throw refuse(
                    "Cannot read %s: files in %s have DELTA_BYTE_ARRAY pages, which Paimon's reader misreads, and their row groups are too large to be read in one piece. Select only flat columns with the columnar engine, or write the files again without version 2 pages.",
                    table, folder);
        }
    }

    /**
     * The table options under which the reader is right: it skips whole row groups only, or reads
     * each in one batch.
     */
    public Map<String, String> precautions() {
        Map<String, String> options = new HashMap<>();
        if (skipsWrongly) {
            options.putAll(againstSkipping(true));
        }
        if (batchRows > 0) {
            options.put(CoreOptions.READ_BATCH_SIZE.key(), Long.toString(batchRows));
        }
        return options;
    }

    /**
     * The table options under which the reader skips whole row groups only.
     *
     * @param rowIndexes whether the table may have file indexes that select single rows
     */
    public static Map<String, String> againstSkipping(boolean rowIndexes) {
        String pages = ParquetInputFormat.COLUMN_INDEX_FILTERING_ENABLED;
        return rowIndexes
                ? Map.of(pages, "false", CoreOptions.FILE_INDEX_READ_ENABLED.key(), "false")
                : Map.of(pages, "false");
    }
}
