package io.lakeseam.e2e.stack;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.fluss.flink.utils.FlinkConversions;
import org.apache.fluss.metadata.AggFunctions;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.paimon.flink.LogicalTypeConversion;

/** The columns, keys and options of a table to be made, in either store. */
public final class TableShape {
    private final String columns;
    private final Map<String, String> options = new HashMap<>();
    private List<String> key = List.of();
    private List<String> partitionKey = List.of();
    private List<String> bucketKey = List.of();
    private int buckets = -1;
    private String summed = "";

    private TableShape(String columns) {
        this.columns = columns;
    }

    /** Takes columns as a CREATE TABLE statement has them. */
    public static TableShape of(String columns) {
        return new TableShape(columns);
    }

    public TableShape key(String... names) {
        key = List.of(names);
        return this;
    }

    public TableShape partitionedBy(String... names) {
        partitionKey = List.of(names);
        return this;
    }

    public TableShape buckets(int count, String... names) {
        buckets = count;
        bucketKey = List.of(names);
        return this;
    }

    public TableShape option(String name, String value) {
        options.put(name, value);
        return this;
    }

    public TableShape options(Map<String, String> more) {
        options.putAll(more);
        return this;
    }

    /** Makes a Fluss table that sums one column. */
    public TableShape summing(String column) {
        summed = column;
        return option("table.merge-engine", "aggregation");
    }

    public String columns() {
        return columns;
    }

    public List<String> primaryKey() {
        return key;
    }

    public RowType rowType() {
        return (RowType)
                LogicalTypeParser.parse("ROW<" + columns + ">", TableShape.class.getClassLoader());
    }

    TableDescriptor forFluss() {
        org.apache.fluss.metadata.Schema.Builder schema =
                org.apache.fluss.metadata.Schema.newBuilder();
        FlinkConversions.toFlussRowType(rowType())
                .getFields()
                .forEach(
                        field -> {
                            if (field.getName().equals(summed)) {
                                schema.column(summed, field.getType(), AggFunctions.SUM());
                            } else {
                                schema.column(field.getName(), field.getType());
                            }
                        });
        if (!key.isEmpty()) {
            schema.primaryKey(key);
        }
        TableDescriptor.Builder table =
                TableDescriptor.builder()
                        .schema(schema.build())
                        .partitionedBy(partitionKey)
                        .distributedBy(Math.max(1, buckets), bucketKey)
                        .property("table.datalake.enabled", "true")
                        .property("table.datalake.freshness", Tiering.FRESHNESS.toDays() + "d");
        options.forEach(
                (name, value) -> {
                    if (name.startsWith("table.")) {
                        table.property(name, value);
                    } else {
                        table.customProperty(name, value);
                    }
                });
        return table.build();
    }

    org.apache.paimon.schema.Schema forPaimon() {
        org.apache.paimon.schema.Schema.Builder schema =
                org.apache.paimon.schema.Schema.newBuilder()
                        .primaryKey(key)
                        .partitionKeys(partitionKey)
                        .option("bucket", Integer.toString(buckets))
                        .options(options);
        rowType()
                .getFields()
                .forEach(
                        field ->
                                schema.column(
                                        field.getName(),
                                        LogicalTypeConversion.toDataType(field.getType())));
        if (!bucketKey.isEmpty()) {
            schema.option("bucket-key", String.join(",", bucketKey));
        }
        return schema.build();
    }
}
