package io.lakeseam.flink.parquet.write;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import java.io.IOException;
import java.util.BitSet;
import javax.annotation.Nullable;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.page.DictionaryPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageWriter;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;

/**
 * Encodes one column of one row group. This class cuts the pages and writes their nulls, and its
 * subclasses write the values.
 */
abstract class ColumnEncoder {
    /** The name that version 1 pages use, as Paimon's own writer does. */
    @SuppressWarnings("deprecation")
    static final Encoding DICTIONARY = Encoding.PLAIN_DICTIONARY;

    final Chunk chunk;
    private final boolean optional;
    private final BitSet nulls = new BitSet();

    /** The levels of the page, if this is a leaf within a nested column. */
    private @Nullable LeafEntries leaf;

    private int rows;
    private int nullCount;
    private int[] present = new int[0];

    ColumnEncoder(Chunk chunk) {
        this.chunk = chunk;
        this.optional = chunk.type.isRepetition(Type.Repetition.OPTIONAL);
    }

    static ColumnEncoder create(Storage storage, Chunk chunk) {
        switch (chunk.type.getPrimitiveTypeName()) {
            case BINARY:
                return new StringEncoder(chunk);
            case FIXED_LEN_BYTE_ARRAY:
            case INT96:
                return new FixedEncoder(chunk);
            default:
                return new NumberEncoder(storage, chunk);
        }
    }

    /**
     * Takes values that are not null. The slot of each is at {@code starts[i] + slot}.
     *
     * @param owners for each, the start of its row or array, from which the offset in a slot counts
     */
    abstract void addValues(byte[] bytes, int[] starts, int count, int slot, int[] owners);

    /** The plain size of the values taken since the last page. */
    abstract int pendingBytes();

    /** Appends the pending values to the page, notes their extremes, and forgets them. */
    abstract Encoding encodeValues(PageBuffer page, Statistics<?> statistics);

    /** The chunk's dictionary, if it has one. */
    abstract @Nullable PageDictionary dictionary();

    /** Whether the page must end before it takes that many more rows. */
    final boolean isPageFull(int more) {
        return rows + more > chunk.settings.pageRows
                || pendingBytes() + pendingLevels() >= chunk.settings.pageBytes;
    }

    /**
     * Whether its pages must end wherever another column's do, so that no reader {@link
     * PaimonReaderFaults skips} within them.
     */
    final boolean endsWithEveryPage() {
        return chunk.type.getPrimitiveTypeName() == PrimitiveTypeName.INT96;
    }

    final void add(RowPage staged, int field) {
        int count = staged.size();

        if (present.length < count) {
            present = new int[count];
        }
        byte[] bytes = staged.bytes();
        int[] starts = staged.starts();
        int values = 0;
        for (int i = 0; i < count; i++) {
            if (BinaryLayout.isNull(bytes, starts[i], field)) {
                nulls.set(rows + i);
            } else {
                present[values++] = starts[i];
            }
        }
        if (values < count && !optional) {
            throw refuse(
                    "Cannot write NULL to the NOT NULL column '%s' of %s. A merge engine that retracts can give one; make the column nullable.",
                    chunk.type.getName(), chunk.settings.table);
        }
        rows += count;
        nullCount += count - values;
        addValues(bytes, present, values, BinaryLayout.slot(staged.arity(), field), present);
    }

    /**
     * Takes the values that a leaf has gathered from some rows. Its levels stay there until the
     * page ends.
     */
    final void add(RowPage staged, LeafEntries entries) {
        leaf = entries;
        rows += staged.size();
        addValues(staged.bytes(), entries.slots, entries.values, 0, entries.owners);
        entries.values = 0;
    }

    private int pendingLevels() {
        return leaf == null ? 0 : leaf.size;
    }

    final long heldBytes() {
        PageDictionary dictionary = dictionary();
        return chunk.pages.getMemSize()
                + pendingBytes()
                + 16L * pendingLevels()
                + (dictionary == null ? 0 : dictionary.plainBytes());
    }

    final void endPage() throws IOException {
        if (rows == 0) {
            return;
        }
        PageBuffer page = chunk.page;
        page.clear();
        boolean version2 = chunk.settings.version2;
        int entries = leaf == null ? rows : leaf.size;
        if (leaf != null) {
            nullCount = leaf.nulls;
            page.putLevels(leaf.repetitions, entries, leaf.maxRepetition, !version2);
        }
        int repetitionsEnd = page.size();
        if (leaf != null) {
            page.putLevels(leaf.definitions, entries, leaf.maxDefinition, !version2);
            leaf.clear();
        } else if (optional) {
            page.putLevels(nulls, rows, !version2);
        }
        int levelsEnd = page.size();
        Statistics<?> statistics = Statistics.createStats(chunk.type);
        statistics.incrementNumNulls(nullCount);
        Encoding encoding = encodeValues(page, statistics);
        if (version2) {
            chunk.pages.writePageV2(
                    rows,
                    nullCount,
                    entries,
                    page.slice(0, repetitionsEnd),
                    page.slice(repetitionsEnd, levelsEnd),
                    encoding == DICTIONARY ? Encoding.RLE_DICTIONARY : encoding,
                    page.slice(levelsEnd, page.size()),
                    statistics);
        } else {
            chunk.pages.writePage(
                    page.asInput(),
                    entries,
                    rows,
                    statistics,
                    Encoding.RLE,
                    Encoding.RLE,
                    encoding);
        }
        nulls.clear();
        nullCount = 0;
        rows = 0;
    }

    final void finish() throws IOException {
        endPage();
        PageDictionary dictionary = dictionary();
        if (dictionary != null && dictionary.used() > 0) {
            chunk.page.clear();
            dictionary.writeUsed(chunk.page);
            chunk.pages.writeDictionaryPage(
                    new DictionaryPage(
                            chunk.page.asInput(),
                            dictionary.used(),
                            chunk.settings.version2 ? Encoding.PLAIN : DICTIONARY));
        }
    }

    /** Where a column's pages go. The page buffer is shared by all columns of a file. */
    static final class Chunk {
        final PrimitiveType type;
        final PageWriter pages;
        final EncoderSettings settings;
        final PageBuffer page;

        Chunk(PrimitiveType type, PageWriter pages, EncoderSettings settings, PageBuffer page) {
            this.type = type;
            this.pages = pages;
            this.settings = settings;
            this.page = page;
        }
    }
}
