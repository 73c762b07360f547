package io.lakeseam.flink.parquet.write;

import java.util.Arrays;

/**
 * What one leaf of a nested column has gathered: the levels of the open page, and where the values
 * of the staged rows lie.
 */
final class LeafEntries {
    final int maxRepetition;
    final int maxDefinition;
    long[] repetitions = new long[0];
    long[] definitions = new long[0];
    int size;
    int nulls;

    // For each value, its slot and the start of the row or array that has the slot.
    int[] slots = new int[0];
    int[] owners = new int[0];
    int values;

    LeafEntries(int maxRepetition, int maxDefinition) {
        this.maxRepetition = maxRepetition;
        this.maxDefinition = maxDefinition;
    }

    /** Adds a null, or an empty array, at the depth that the definition level tells. */
    void addMissing(int repetition, int definition) {
        addLevels(repetition, definition);
        nulls++;
    }

    void addValue(int repetition, int owner, int slot) {
        addLevels(repetition, maxDefinition);
        if (values == slots.length) {
            slots = Arrays.copyOf(slots, 2 * values + 16);
            owners = Arrays.copyOf(owners, slots.length);
        }
        slots[values] = slot;
        owners[values++] = owner;
    }

    private void addLevels(int repetition, int definition) {
        if (size == repetitions.length) {
            repetitions = Arrays.copyOf(repetitions, 2 * size + 16);
            definitions = Arrays.copyOf(definitions, repetitions.length);
        }
        repetitions[size] = repetition;
        definitions[size++] = definition;
    }

    /** Starts the next page. */
    void clear() {
        size = 0;
        nulls = 0;
    }
}
