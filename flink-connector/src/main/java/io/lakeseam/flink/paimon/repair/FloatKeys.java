package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.error.Failures;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.CloseableIterator;

/**
 * Refuses the FLOAT and DOUBLE keys with which a write would lose a row or keep a key twice. Paimon
 * takes NaN for equal to every number. Paimon 1.3 also takes -0.0 and 0.0 for one key, but hashes
 * them to different buckets, where neither replaces the other.
 */
@Internal
public final class FloatKeys {
    private final FileStoreTable table;
    private final RowType type;
    private final int[] ordered;
    private final int[] hashed;

    /** The columns in which the table has been searched for -0.0. */
    private final Set<Integer> searched = new HashSet<>();

    private FloatKeys(FileStoreTable table) {
        this.table = table;
        this.type = table.rowType();
        this.ordered =
                floats(
                        Stream.concat(
                                table.primaryKeys().stream(),
                                table.coreOptions().sequenceField().stream()));
        List<String> bucketKey =
                table.schema().numBuckets() > 0 ? table.schema().bucketKeys() : table.primaryKeys();
        this.hashed =
                floats(
                        PaimonCalls.EQUATES_ZEROS && table.schema().numBuckets() != 1
                                ? bucketKey.stream()
                                : Stream.empty());
    }

    /** Null if the table has no such key. */
    public static @Nullable FloatKeys of(FileStoreTable table) {
        FloatKeys keys = new FloatKeys(table);
        return table.primaryKeys().isEmpty() || keys.ordered.length == 0 ? null : keys;
    }

    private int[] floats(Stream<String> columns) {
        return columns.mapToInt(type::getFieldIndex)
                .filter(i -> type.getTypeAt(i).is(DataTypeFamily.APPROXIMATE_NUMERIC))
                .toArray();
    }

    /**
     * Checks one row of the table.
     *
     * @param overwrites whether the write replaces the rows that the table has
     */
    public void check(InternalRow row, boolean overwrites) {
        for (int column : ordered) {
            if (Double.isNaN(value(row, column, column))) {
                throw refuse(
                        "Cannot write a row to %s: its column '%s' is NaN, and is part of the primary key or of sequence.field. Paimon takes NaN for equal to every number, and would lose other rows. Filter such rows out, or give them a number.",
                        table.fullName(), name(column));
            }
        }
        for (int column : hashed) {
            double key = value(row, column, column);
            // Lakeseam's sink has made it 0.0 by now. A stored -0.0 may still be deleted.
            if (isNegativeZero(key) && row.getRowKind().isAdd()) {
                throw refuse(
                        "Cannot write a row to %s: its key '%s' is -0.0, which Paimon's sink would put into another bucket than 0.0, so the table could have that key twice. Write 0.0 for it. If the table holds such keys, first run INSERT OVERWRITE of the table from itself.",
                        table.fullName(), name(column));
            }
            if (key == 0
                    && !isNegativeZero(key)
                    && !overwrites
                    && searched.add(column)
                    && holdsNegativeZero(column)) {
                throw refuse(
                        "Cannot write a row to %s: its key '%s' is 0.0, and another writer has stored that key as -0.0 in another bucket, where this row would not replace it. Run INSERT OVERWRITE of the table from itself, which moves such rows.",
                        table.fullName(), name(column));
            }
        }
    }

    private boolean holdsNegativeZero(int column) {
        // The range skips files by their statistics, whichever zero those give as a bound.
        boolean wide = type.getTypeAt(column).is(DataTypeRoot.DOUBLE);
        Predicate range =
                new PredicateBuilder(type)
                        .between(
                                column,
                                wide ? (Object) (-Double.MIN_VALUE) : (Object) (-Float.MIN_VALUE),
                                wide ? (Object) Double.MIN_VALUE : (Object) Float.MIN_VALUE);
        // A scan would go by the options that choose a snapshot, and could leave level 0 out.
        List<Split> splits = table.newSnapshotReader().withFilter(range).read().splits();
        try (CloseableIterator<InternalRow> rows =
                table.newRead()
                        .withReadType(type.project(new int[] {column}))
                        .withFilter(range)
                        .createReader(splits)
                        .toCloseableIterator()) {
            while (rows.hasNext()) {
                if (isNegativeZero(value(rows.next(), 0, column))) {
                    return true;
                }
            }
            return false;
        } catch (Exception e) {
            throw Failures.unavailable(
                    e,
                    "Cannot search the keys of %s for -0.0: %s. Check that the storage is reachable.",
                    table.fullName(),
                    Failures.reason(e));
        }
    }

    private static boolean isNegativeZero(double value) {
        return Double.compare(value, -0d) == 0;
    }

    private double value(InternalRow row, int position, int column) {
        if (row.isNullAt(position)) {
            return 0;
        }
        return type.getTypeAt(column).is(DataTypeRoot.DOUBLE)
                ? row.getDouble(position)
                : row.getFloat(position);
    }

    private String name(int column) {
        return type.getFieldNames().get(column);
    }
}
