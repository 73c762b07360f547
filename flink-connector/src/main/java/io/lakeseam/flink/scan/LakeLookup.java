package io.lakeseam.flink.scan;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds the rows of a key that Fluss lacks although its table has them: those of a partition that
 * was tiered and then dropped. Each such key costs a scan of its bucket.
 */
@Internal
public final class LakeLookup implements AutoCloseable {
    /** How long Fluss's partitions are taken to stay as they are. */
    private static final Duration TRUST = Duration.ofSeconds(1);

    private final SourceTable table;
    private final RowType key;
    private final RowType columns;
    private final StoredTable store;
    private final RecreatedPartitions.Watch partitions;
    private Deadline nextLook = Deadline.after(Duration.ZERO);

    /**
     * @param key the columns that a lookup has values for, which include the partition's
     * @param columns the columns of the rows, which include those
     */
    public LakeLookup(SourceTable table, RowType key, RowType columns) {
        this.table = table;
        this.key = key;
        this.columns = columns;
        this.store = StoredTable.open(table.location());
        this.partitions = new RecreatedPartitions.Watch(store);
    }

    /** The rows of a key for which Fluss has none. */
    public List<RowData> find(RowData values) throws IOException {
        List<Object> wanted = Arrays.asList(KeyScan.fields(values, key, key));
        if (wanted.contains(null) || !mayBeInLake(values)) {
            return List.of();
        }
        List<RowData> found = new ArrayList<>();
        try (KeyScan scan =
                new KeyScan(new ScanSpec(table, columns, filter(wanted)), key, values)) {
            for (BucketWork work : scan.plan()) {
                if (!work.parts().isEmpty()) {
                    found.addAll(scan.rows(work));
                }
            }
        }
        return found;
    }

    private boolean mayBeInLake(RowData values) {
        if (nextLook.expired()) {
            partitions.look();
            nextLook = Deadline.after(TRUST);
        }
        RowType type = table.layout().partitionType();
        RowData partition = GenericRowData.of(KeyScan.fields(values, key, type));
        return partitions.mayHaveLakeOnlyRows(
                PartitionNames.name(PartitionNames.parts(partition, type)));
    }

    /** A filter that the key passes. It skips partitions, buckets and pages. */
    private Filter filter(List<Object> values) {
        List<Filter> tests = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            LogicalType type = key.getTypeAt(i);
            Object value = values.get(i);
            if (type.is(LogicalTypeFamily.INTEGER_NUMERIC)
                    || type.isAnyOf(LogicalTypeRoot.DATE, LogicalTypeRoot.VARCHAR)) {
                Serializable literal =
                        value instanceof Number
                                ? (Serializable) ((Number) value).longValue()
                                : value.toString();
                tests.add(Filter.of(Filter.Op.IN, key.getFieldNames().get(i), List.of(literal)));
            }
        }
        return Filter.and(tests);
    }

    @Override
    public void close() {
        store.close();
    }
}
