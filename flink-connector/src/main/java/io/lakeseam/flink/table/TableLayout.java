package io.lakeseam.flink.table;

import static java.util.stream.Collectors.toList;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** A table's columns, keys and bucketing, in the same terms for both stores. */
@Internal
public final class TableLayout implements Serializable {
    private static final long serialVersionUID = 1L;

    private final long schemaId;
    private final RowType rowType;
    private final String[] primaryKey;
    private final String[] partitionKey;
    private final String[] bucketKey;
    private final int bucketCount;
    private final String bucketFunction;

    public TableLayout(
            long schemaId,
            RowType rowType,
            List<String> primaryKey,
            List<String> partitionKey,
            List<String> bucketKey,
            int bucketCount,
            String bucketFunction) {
        this.schemaId = schemaId;
        this.rowType = rowType;
        this.primaryKey = primaryKey.toArray(new String[0]);
        this.partitionKey = partitionKey.toArray(new String[0]);
        this.bucketKey = bucketKey.toArray(new String[0]);
        this.bucketCount = bucketCount;
        this.bucketFunction = bucketFunction;
    }

    public long schemaId() {
        return schemaId;
    }

    public RowType rowType() {
        return rowType;
    }

    /** With its partition columns. Empty for a log or append table. */
    public List<String> primaryKey() {
        return List.of(primaryKey);
    }

    public RowType primaryKeyType() {
        return RowTypes.select(rowType, primaryKey());
    }

    public boolean hasPrimaryKey() {
        return primaryKey.length > 0;
    }

    /**
     * The one primary key that a filter allows, in the key's order. Empty if it may allow others.
     */
    public Optional<RowData> onlyKey(Filter filter) {
        List<RowData> keys = hasPrimaryKey() ? filter.listedRows(primaryKeyType(), 1) : null;
        return keys == null ? Optional.empty() : keys.stream().findFirst();
    }

    /** The columns that identify a row within its partition. */
    public List<String> keyInPartition() {
        List<String> key = new ArrayList<>(primaryKey());
        key.removeAll(partitionKey());
        return key;
    }

    public List<String> partitionKey() {
        return List.of(partitionKey);
    }

    public RowType partitionType() {
        return RowTypes.select(rowType, partitionKey());
    }

    /** Empty unless a row's bucket is a function of these columns. */
    public List<String> bucketKey() {
        return List.of(bucketKey);
    }

    /** The count for new data. Below 1 for a Paimon table without fixed buckets. */
    public int bucketCount() {
        return bucketCount;
    }

    /** {@code paimon}, {@code mod}, {@code fluss} or {@code iceberg}. */
    public String bucketFunction() {
        return bucketFunction;
    }

    /** Whether a key lies in the same bucket under both layouts, given the same count. */
    public boolean hashesAs(TableLayout other) {
        return bucketFunction.equals(other.bucketFunction)
                && bucketKey().equals(other.bucketKey())
                && bucketTypes().equals(other.bucketTypes());
    }

    /** The types of the bucket key, as far as its hash depends on them. */
    public List<LogicalType> bucketTypes() {
        return RowTypes.select(rowType, bucketKey()).getChildren().stream()
                .map(type -> type.copy(true))
                .collect(toList());
    }
}
