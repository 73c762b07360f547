package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.paimon.read.LakePart;
import java.util.List;

/**
 * One bit for each row of a bucket, set if the row is dead. The lake parts' rows are numbered
 * first, and then the tail's in offset order, so the tail counts as the part after the last.
 */
final class DeadRows {
    /** The numbers of the dead rows. */
    final Bitmap numbers = new Bitmap();

    private final long[] firstNumbers;

    DeadRows(List<LakePart> parts) {
        this.firstNumbers = new long[parts.size() + 1];
        for (int i = 0; i < parts.size(); i++) {
            firstNumbers[i + 1] = firstNumbers[i] + parts.get(i).rows();
        }
    }

    /** The number of a part's first row. */
    long first(int part) {
        return firstNumbers[part];
    }

    /** Drops the dead rows from some rows of a part. */
    void drop(int part, Selection rows) {
        rows.dropMarked(numbers, firstNumbers[part]);
    }

    /** The same for rows of the tail, whose batch begins with the tail's row {@code first}. */
    void dropFromTail(long first, Selection rows) {
        rows.dropMarkedIndexes(numbers, firstNumbers[firstNumbers.length - 1] + first);
    }

    boolean contains(int part, long position) {
        return numbers.get(firstNumbers[part] + position);
    }
}
