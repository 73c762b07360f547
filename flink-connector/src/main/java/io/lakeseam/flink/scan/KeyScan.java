package io.lakeseam.flink.scan;

import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.table.RowTypes;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** A {@link LocalScan} for the rows of one key. */
final class KeyScan implements Closeable {
    final TableScanner scanner;
    private final LocalScan scan;
    private final RowType keyType;
    private final Object[] key;

    /**
     * @param spec its columns include the key's, and the key passes its filter
     */
    KeyScan(ScanSpec spec, RowType keyType, RowData key) {
        this.keyType = keyType;
        this.key = fields(key, keyType, keyType);
        this.scan = new LocalScan(spec);
        this.scanner = scan.scanner;
    }

    /** The values that a row has in some of its columns. */
    static Object[] fields(RowData row, RowType type, RowType some) {
        return Arrays.stream(RowTypes.indexes(type, some.getFieldNames()))
                .mapToObj(i -> RowData.createFieldGetter(type.getTypeAt(i).copy(true), i))
                .map(getter -> getter.getFieldOrNull(row))
                .toArray();
    }

    /** The work of each bucket that may have the key. */
    List<BucketWork> plan() {
        return scan.plan();
    }

    /** Copies of the key's rows in a bucket. */
    List<RowData> rows(BucketWork work) throws IOException {
        RowType columns = scanner.spec.columns;
        RowDataSerializer copier = new RowDataSerializer(columns);
        List<RowData> found = new ArrayList<>();
        scan.forEach(
                work,
                row -> {
                    if (Arrays.deepEquals(fields(row, columns, keyType), key)) {
                        found.add(copier.toBinaryRow(row).copy());
                    }
                });
        return found;
    }

    @Override
    public void close() throws IOException {
        scan.close();
    }
}
