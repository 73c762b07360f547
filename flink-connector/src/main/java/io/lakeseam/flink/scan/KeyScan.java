package io.lakeseam.flink.scan;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.RowTypes;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** A scan for the rows of one key, which runs on the caller's thread and outside any source. */
final class KeyScan implements Closeable {
    final TableScanner scanner;
    private final ScanPlanner planner;
    private final RowType keyType;
    private final Object[] key;

    /**
     * @param spec its columns include the key's, and the key passes its filter
     */
    KeyScan(ScanSpec spec, RowType keyType, RowData key) {
        this.keyType = keyType;
        this.key = fields(key, keyType, keyType);
        String job = UUID.randomUUID().toString();
        this.planner = new ScanPlanner(spec, job, job);
        this.scanner =
                new TableScanner(
                        spec,
                        new String[] {System.getProperty("java.io.tmpdir")},
                        TaskMemory.READERS,
                        new ScanCounters(new UnregisteredMetricsGroup(), new SimpleCounter()));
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
        return planner.plan(partition -> true);
    }

    /** Copies of the key's rows in a bucket. */
    List<RowData> rows(BucketWork work) throws IOException {
        RowType columns = scanner.spec.columns;
        RowDataSerializer copier = new RowDataSerializer(columns);
        List<RowData> found = new ArrayList<>();
        try (WorkReader reader = scanner.read(work, 0)) {
            for (RowBatch batch = reader.next(); batch != null; batch = reader.next()) {
                for (int i = 0; i < batch.size(); i++) {
                    if (Arrays.deepEquals(fields(batch.row(i), columns, keyType), key)) {
                        found.add(copier.toBinaryRow(batch.row(i)).copy());
                    }
                }
            }
        }
        return found;
    }

    @Override
    public void close() throws IOException {
        try (planner) {
            scanner.close();
        }
    }
}
