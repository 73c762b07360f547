package io.lakeseam.flink.context;

import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.table.types.logical.RowType;

/**
 * Writes the context format, which docs/read-contexts.md specifies, in the lowest version that says
 * all of a context.
 */
final class ContextWriter {
    static final int VERSION = 2;

    private ContextWriter() {}

    static String write(ReadContext context) {
        FrozenTable frozen = context.frozen();
        ObjectNode root = JsonNodeFactory.instance.objectNode();
        FrozenLake lake = frozen.lake();
        root.put("version", lake != null && lake.until().isPresent() ? VERSION : 1)
                .put("kind", frozen.flussId() == null ? "paimon" : "fluss")
                .put("id", context.id())
                .put("captured_at", context.capturedAt().toString());
        if (!context.asOf().equals(context.capturedAt())) {
            root.put("as_of", context.asOf().toString());
        }
        context.retainedUntil().ifPresent(until -> root.put("retained_until", until.toString()));
        ObjectNode table = name(root.putObject("table"), frozen.name());
        if (frozen.flussId() != null) {
            table.put("id", frozen.flussId());
        }
        schema(root.putObject("schema"), frozen.layout());
        if (lake != null) {
            ObjectNode node =
                    name(root.putObject("lake"), lake.table())
                            .put("snapshot_id", lake.snapshotId())
                            .put("snapshot_time", lake.snapshotTime());
            lake.until().ifPresent(millis -> node.put("until", millis));
        }
        if (!context.scope().specs().isEmpty()) {
            ObjectNode scope = root.putObject("scope");
            ArrayNode specs = scope.putArray("partitions");
            context.scope().specs().forEach(spec -> spec.forEach(specs.addObject()::put));
            context.scope().outside().forEach(scope.putArray("outside")::add);
        }
        ArrayNode partitions = root.putArray("partitions");
        context.partitions().forEach(partition -> partition(partitions.addObject(), partition));
        return root.toPrettyString() + "\n";
    }

    private static ObjectNode name(ObjectNode node, TableName name) {
        return node.put("database", name.database()).put("name", name.table());
    }

    private static void schema(ObjectNode node, TableLayout layout) {
        node.put("id", layout.schemaId());
        ArrayNode columns = node.putArray("columns");
        for (RowType.RowField field : layout.rowType().getFields()) {
            String type = field.getType().asSerializableString();
            columns.addObject().put("name", field.getName()).put("type", type);
        }
        layout.primaryKey().forEach(node.putArray("primary_key")::add);
        layout.partitionKey().forEach(node.putArray("partition_key")::add);
        layout.bucketKey().forEach(node.putArray("bucket_key")::add);
        node.put("bucket_count", layout.bucketCount())
                .put("bucket_function", layout.bucketFunction());
    }

    private static void partition(ObjectNode node, PartitionRanges partition) {
        if (partition.name() != null) {
            node.put("name", partition.name()).put("id", partition.id());
        }
        ArrayNode buckets =
                node.put("bucket_count", partition.buckets().size()).putArray("buckets");
        for (BucketRange range : partition.buckets()) {
            ObjectNode bucket =
                    buckets.addObject()
                            .put("bucket", range.bucket())
                            .put("baseline", range.baseline().wireName());
            range.kvSnapshotId().ifPresent(id -> bucket.put("kv_snapshot_id", id));
            bucket.put("start", range.start())
                    .put("stop", range.stop())
                    .put("earliest", range.earliest());
        }
    }
}
