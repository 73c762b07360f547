package io.lakeseam.flink.paimon.write;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.table.TableName;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypeFamily;

/**
 * Stops a row that would never show. Paimon's compaction of postponed buckets finds a partition by
 * its name, and a blank value has the name of the NULL partition.
 */
@Internal
public final class PostponedPartitions implements RowGuard {
    private static final long serialVersionUID = 1L;
    private static final String WRITES_REAL_BUCKETS = "postpone.batch-write-fixed-bucket";

    private final String name;
    private final String nameOfNull;
    private final int[] fields;

    private PostponedPartitions(String name, String nameOfNull, int[] fields) {
        this.name = name;
        this.nameOfNull = nameOfNull;
        this.fields = fields;
    }

    /** Empty unless a batch job's rows are postponed, and have a string as a partition value. */
    public static Optional<RowGuard> of(TableName name, FileStoreTable table) {
        int[] fields =
                table.partitionKeys().stream()
                        .filter(
                                column ->
                                        table.rowType()
                                                .getField(column)
                                                .type()
                                                .is(DataTypeFamily.CHARACTER_STRING))
                        .mapToInt(table.rowType()::getFieldIndex)
                        .toArray();
        boolean direct =
                PaimonKeys.tableOptions().contains(WRITES_REAL_BUCKETS)
                        && !"false".equalsIgnoreCase(table.options().get(WRITES_REAL_BUCKETS));
        return table.bucketMode() != BucketMode.POSTPONE_MODE || direct || fields.length == 0
                ? Optional.empty()
                : Optional.of(
                        new PostponedPartitions(
                                name.toString(),
                                table.coreOptions().partitionDefaultName(),
                                fields));
    }

    @Override
    public RowData pass(RowData row) {
        for (int field : fields) {
            String value = row.isNullAt(field) ? null : row.getString(field).toString();
            if (value != null && (value.isBlank() || value.equals(nameOfNull))) {
                throw refuse(
                        "Cannot write a row to %s: its partition value is '%s', and Paimon never compacts the postponed buckets of such a partition, so the row would never show. Give it another value.",
                        name, value);
            }
        }
        return row;
    }
}
