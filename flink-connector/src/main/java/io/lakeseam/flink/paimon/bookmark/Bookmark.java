package io.lakeseam.flink.paimon.bookmark;

import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.util.RawValue;

/** How far a table has had the changes of one source, under one name. */
@Internal
public final class Bookmark implements Serializable {
    private static final long serialVersionUID = 1L;

    public final String name;

    /** As {@code database.table}. */
    public final String source;

    /** When the source was created. */
    public final long createdMillis;

    /** The id of the context. */
    public final String id;

    /** The read context up to which the source was read, as JSON. */
    public final String context;

    /** The highest id of a partition, live or dropped, that the source had then, or -1. */
    public final long lastPartitionId;

    private final TreeMap<String, String> address;

    /**
     * @param address the option that says where the source's store is. It holds no secret.
     */
    public Bookmark(
            String name,
            String source,
            long createdMillis,
            String id,
            String context,
            long lastPartitionId,
            Map<String, String> address) {
        this.name = name;
        this.source = source;
        this.createdMillis = createdMillis;
        this.id = id;
        this.context = context;
        this.lastPartitionId = lastPartitionId;
        this.address = new TreeMap<>(address);
    }

    public Map<String, String> address() {
        return Collections.unmodifiableMap(address);
    }

    ObjectNode toJson() {
        ObjectNode node = JsonNodeFactory.instance.objectNode().put("name", name);
        address.forEach(node.putObject("address")::put);
        return node.put("source_created", createdMillis)
                .put("last_partition_id", lastPartitionId)
                .putRawValue("context", new RawValue(context));
    }

    static Bookmark fromJson(JsonNode node) {
        Map<String, String> address = new HashMap<>();
        node.required("address")
                .fields()
                .forEachRemaining(field -> address.put(field.getKey(), field.getValue().asText()));
        JsonNode context = node.required("context");
        JsonNode table = context.required("table");
        return new Bookmark(
                node.required("name").asText(),
                new TableName(table.required("database").asText(), table.required("name").asText())
                        .toString(),
                node.required("source_created").asLong(),
                context.required("id").asText(),
                context.toString(),
                node.required("last_partition_id").asLong(),
                address);
    }
}
