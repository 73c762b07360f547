package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.RowType;

/**
 * Stops a row that would never show. Paimon's compaction of postponed buckets finds a partition by
 * its name, and a blank value has the name of the NULL partition.
 */
final class PostponedPartitions {
    private PostponedPartitions() {}

    /** Null unless the writer postpones its rows, and they have a string as a partition value. */
    static @Nullable Consumer<InternalRow> rowGuard(FileStoreTable table) {
        RowType type = table.rowType();
        int[] fields =
                IntStream.of(type.getFieldIndices(table.partitionKeys()))
                        .filter(field -> type.getTypeAt(field).is(DataTypeFamily.CHARACTER_STRING))
                        .toArray();
        if (table.bucketMode() != BucketMode.POSTPONE_MODE || fields.length == 0) {
            return null;
        }
        String nameOfNull = table.coreOptions().partitionDefaultName();
        return row -> {
            for (int field : fields) {
                String value = row.isNullAt(field) ? null : row.getString(field).toString();
                if (value != null && (value.isBlank() || value.equals(nameOfNull))) {
                    throw refuse(
                            "Cannot write a row to %s: its partition value is '%s', and Paimon never compacts the postponed buckets of such a partition, so the row would never show. Give it another value.",
                            table.fullName(), value);
                }
            }
        };
    }
}
