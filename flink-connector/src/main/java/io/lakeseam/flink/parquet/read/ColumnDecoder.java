package io.lakeseam.flink.parquet.read;

import io.lakeseam.flink.data.column.FlatColumn;
import java.io.IOException;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV1;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV2;
import org.apache.paimon.shade.org.apache.parquet.column.page.DictionaryPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReader;
import org.apache.paimon.shade.org.apache.parquet.io.api.Binary;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;

/**
 * Decodes one flat column of a row group, or one leaf of a nested column. It decodes a whole page
 * when the first of its values is wanted.
 */
final class ColumnDecoder {
    private static final Set<Encoding> ENCODINGS =
            EnumSet.of(
                    Encoding.PLAIN,
                    Encoding.RLE,
                    Encoding.DELTA_BINARY_PACKED,
                    Encoding.DELTA_LENGTH_BYTE_ARRAY,
                    Encoding.DELTA_BYTE_ARRAY);

    private final PrimitiveType type;
    private final PageReader pages;
    private final FlatColumn vector;
    private final boolean text;

    private final @Nullable NestedLevels nested;

    private final PageDecompressor decompressor;
    private final Function<Exception, RuntimeException> failure;
    private @Nullable FlatColumn.Strings dictionaryText;
    private long[] dictionary = new long[0];
    private long[] values = new long[0];
    private long[] levels = new long[0];

    // The rows of the row group that the current page holds.
    private long first;
    private long end;

    ColumnDecoder(
            ColumnTree.Leaf leaf,
            PageReader pages,
            PageDecompressor decompressor,
            Function<Exception, RuntimeException> failure)
            throws IOException {
        this.decompressor = decompressor;
        this.failure = failure;
        this.type = leaf.path.getPrimitiveType();
        this.pages = pages;
        this.vector = leaf.column;
        this.nested = leaf.levels;
        this.text = type.getPrimitiveTypeName().javaType == Binary.class;
        DictionaryPage page = pages.readDictionaryPage();
        if (page != null) {
            PageInput in = new PageInput(page.getBytes());
            dictionary = new long[page.getDictionarySize()];
            readPlain(in, dictionary, dictionary.length);
            dictionaryText = text ? new FlatColumn.Strings(in.bytes, dictionary) : null;
        }
    }

    /**
     * The first row from this one on that a filter has not skipped, or -1. Its page is then the
     * current one.
     */
    long seek(long row) throws IOException {
        while (end <= row) {
            PageDecompressor.PackedPage page = decompressor.readPacked(pages);
            if (page == null) {
                return -1;
            }
            first = page.header.getFirstRowIndex().orElse(end);
            if (nested != null && nested.repeats()) {
                // Only its levels tell how many rows the page has.
                PageInput in = page.unpack();
                nested.read(page.header, in);
                end = first + nested.rows;
                later(() -> decodeNested(page.header, in, nested));
            } else {
                end = first + page.header.getValueCount();
                later(() -> decodePage(page.header, page.unpack()));
            }
        }
        return Math.max(row, first);
    }

    /** Starts the vector at a row of the current page, and returns how many rows it then has. */
    int show(long row) {
        vector.startAt(nested == null ? inPage(row) : nested.firstSlot(inPage(row)));
        return (int) (end - row);
    }

    /** A row's place in the current page. */
    int inPage(long row) {
        return (int) (row - first);
    }

    private void later(ThrowingRunnable<IOException> decoding) {
        vector.setLater(
                () -> {
                    try {
                        decoding.run();
                    } catch (IOException | RuntimeException e) {
                        throw failure.apply(e);
                    }
                });
    }

    private void decodeNested(DataPage page, PageInput in, NestedLevels read) throws IOException {
        values = values.length < read.slots ? new long[read.slots] : values;
        levels = read.present;
        decodeValues(page, in, read.slots, true);
    }

    private void decodePage(DataPage page, PageInput in) throws IOException {
        if (nested != null) {
            nested.read(page, in);
            decodeNested(page, in, nested);
            return;
        }
        int rows = page.getValueCount();
        boolean optional = type.isRepetition(Type.Repetition.OPTIONAL);
        if (values.length < rows) {
            values = new long[rows];
            levels = new long[optional ? rows : 0];
        }
        decodeValues(page, in, rows, optional && readNulls(page, in, rows));
    }

    /** Reads the levels of a flat column, and says whether any row may be null. */
    private boolean readNulls(DataPage page, PageInput in, int rows) throws IOException {
        // Some writers, such as pyarrow, list version 2 pages as version 1 in the footer.
        if (page instanceof DataPageV2) {
            return new PageInput(((DataPageV2) page).getDefinitionLevels())
                    .readBareLevels(levels, rows);
        }
        Encoding encoding = ((DataPageV1) page).getDlEncoding();
        if (encoding != Encoding.RLE) {
            throw new IOException("the nulls of " + type.getName() + " are " + encoding);
        }
        return in.readLevels(levels, rows);
    }

    private void decodeValues(DataPage page, PageInput in, int rows, boolean hasNulls)
            throws IOException {
        Encoding encoding =
                page instanceof DataPageV2
                        ? ((DataPageV2) page).getDataEncoding()
                        : ((DataPageV1) page).getValueEncoding();
        int count = hasNulls ? (int) Arrays.stream(levels, 0, rows).sum() : rows;
        byte[] strings = count == 0 ? in.bytes : readValues(in, encoding, count);
        for (int row = rows - 1, value = count - 1; value >= 0 && value < row; row--) {
            values[row] = values[value];
            value -= (int) levels[row];
        }
        FlatColumn.Strings own = text ? new FlatColumn.Strings(strings, null) : null;
        vector.set(
                values,
                count < rows ? levels : null,
                encoding.usesDictionary() ? dictionaryText : own);
    }

    static boolean knows(Encoding encoding) {
        return encoding.usesDictionary() || ENCODINGS.contains(encoding);
    }

    /** If the values are strings, it returns the array that holds their bytes. */
    private byte[] readValues(PageInput in, Encoding encoding, int count) throws IOException {
        long[] into = values;
        if (encoding == Encoding.PLAIN) {
            readPlain(in, into, count);
        } else if (encoding == Encoding.DELTA_BINARY_PACKED) {
            in.readDeltas(into, count, width());
        } else if (encoding.usesDictionary()) {
            in.readHybrid(into, count, in.readByte());
            if (!text) {
                lookUp(dictionary, into, count);
            }
        } else if (encoding == Encoding.RLE) {
            in.readBooleans(into, count);
        } else if (encoding == Encoding.DELTA_LENGTH_BYTE_ARRAY) {
            in.readStringsAfterLengths(into, count);
        } else if (encoding == Encoding.DELTA_BYTE_ARRAY) {
            return in.readStringsWithPrefixes(into, count);
        } else {
            throw new IOException("the footer does not list the encoding " + encoding);
        }
        return in.bytes;
    }

    private static void lookUp(long[] dictionary, long[] ids, int count) {
        for (int i = 0; i < count; i++) {
            ids[i] = dictionary[(int) ids[i]];
        }
    }

    private void readPlain(PageInput in, long[] into, int count) throws IOException {
        if (text) {
            in.readStrings(into, count, width());
        } else if (type.getPrimitiveTypeName() == PrimitiveTypeName.BOOLEAN) {
            in.readPacked(into, 0, count, 1);
        } else {
            in.readPlain(into, count, width());
        }
    }

    /** The bytes that a plain value takes, or 0 if they vary. */
    private int width() {
        switch (type.getPrimitiveTypeName()) {
            case INT64:
            case DOUBLE:
                return 8;
            case FIXED_LEN_BYTE_ARRAY:
                return type.getTypeLength();
            case INT96:
                return 12;
            case BINARY:
                return 0;
            default:
                return 4;
        }
    }
}
