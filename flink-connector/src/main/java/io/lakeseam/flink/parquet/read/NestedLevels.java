package io.lakeseam.flink.parquet.read;

import java.io.IOException;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV1;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV2;

/**
 * The repetition and definition levels of one page of a leaf within a nested column. An entry is a
 * value, a null at any depth, or an empty array. The leaf has a slot for each entry, except where
 * an array or a map above it is null or empty.
 */
final class NestedLevels {
    long[] repetitions = new long[0];
    long[] definitions = new long[0];

    /** For each slot, 1 if it has a value. */
    long[] present = new long[0];

    int slots;
    int rows;

    private final ColumnDescriptor leaf;
    private final int slotLevel;
    private int[] firstEntries = new int[0];
    private int[] firstSlots = new int[0];

    /** An entry has a slot if its definition level is at least {@code slotLevel}. */
    NestedLevels(ColumnDescriptor leaf, int slotLevel) {
        this.leaf = leaf;
        this.slotLevel = slotLevel;
    }

    boolean repeats() {
        return leaf.getMaxRepetitionLevel() > 0;
    }

    /** Reads the levels, and leaves the input at the page's values. */
    void read(DataPage page, PageInput in) throws IOException {
        int entries = page.getValueCount();
        if (firstEntries.length <= entries) {
            repetitions = new long[entries];
            definitions = new long[entries];
            present = new long[entries];
            firstEntries = new int[entries + 1];
            firstSlots = new int[entries + 1];
        }
        int maxRepetition = leaf.getMaxRepetitionLevel();
        int maxDefinition = leaf.getMaxDefinitionLevel();
        if (page instanceof DataPageV2) {
            new PageInput(((DataPageV2) page).getRepetitionLevels())
                    .readBareLevels(repetitions, entries, maxRepetition);
            new PageInput(((DataPageV2) page).getDefinitionLevels())
                    .readBareLevels(definitions, entries, maxDefinition);
        } else {
            DataPageV1 v1 = (DataPageV1) page;
            if ((maxRepetition > 0 && v1.getRlEncoding() != Encoding.RLE)
                    || (maxDefinition > 0 && v1.getDlEncoding() != Encoding.RLE)) {
                throw new IOException("the levels of " + leaf + " are not RLE");
            }
            in.readLevels(repetitions, entries, maxRepetition);
            in.readLevels(definitions, entries, maxDefinition);
        }
        if (entries > 0 && repetitions[0] != 0) {
            throw new IOException("a page of " + leaf + " starts within a row");
        }
        index(entries, maxDefinition);
    }

    private void index(int entries, int maxDefinition) {
        int row = 0;
        int slot = 0;
        for (int i = 0; i < entries; i++) {
            firstEntries[row] = i;
            firstSlots[row] = slot;
            row += repetitions[i] == 0 ? 1 : 0;
            present[slot] = definitions[i] == maxDefinition ? 1 : 0;
            slot += definitions[i] >= slotLevel ? 1 : 0;
        }
        firstEntries[row] = entries;
        rows = row;
        slots = slot;
    }

    /** A row's first entry, or the page's end for the row after the last. */
    int firstEntry(int row) {
        return firstEntries[row];
    }

    /** A row's first slot. Unless the leaf {@link #repeats}, the levels need not be read yet. */
    int firstSlot(int row) {
        return repeats() ? firstSlots[row] : row;
    }
}
