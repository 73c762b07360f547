package io.lakeseam.flink.paimon.backfill;

import static org.apache.flink.util.Preconditions.checkArgument;

import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.utils.JsonSerdeUtil;

/**
 * What one backfill has done to a lake. Its rows are in no log, so every read that goes by offsets
 * or stamps must know of it, also after its snapshot has expired.
 */
@Internal
public final class Backfill {
    private static final int VERSION = 1;

    public final long snapshotId;

    /** The commit user, which is unique to the statement. */
    public final String user;

    /** When the statement was planned. Its rows have this stamp. */
    public final long stampMillis;

    public final long committedMillis;
    public final boolean overwrites;

    /** By each partition's name, which is "" in a table without partitions. */
    public final Map<String, RowCounts> partitions;

    public Backfill(Snapshot snapshot, long stampMillis, Map<String, RowCounts> partitions) {
        this.snapshotId = snapshot.id();
        this.user = snapshot.commitUser();
        this.stampMillis = stampMillis;
        this.committedMillis = snapshot.timeMillis();
        this.overwrites = snapshot.commitKind() == Snapshot.CommitKind.OVERWRITE;
        this.partitions = new TreeMap<>(partitions);
    }

    private Backfill(JsonNode json) {
        checkArgument(json.required("version").asInt() == VERSION, "a later release wrote it");
        this.snapshotId = json.required("snapshot").asLong();
        this.user = json.required("user").asText();
        this.stampMillis = json.required("stamp").asLong();
        this.committedMillis = json.required("committed").asLong();
        this.overwrites = json.required("overwrites").asBoolean();
        this.partitions = new TreeMap<>();
        for (JsonNode partition : json.required("partitions")) {
            partitions.put(
                    partition.required("name").asText(),
                    new RowCounts(
                            partition.required("before").asLong(),
                            partition.required("after").asLong()));
        }
    }

    static Backfill fromJson(String text) {
        return new Backfill(JsonSerdeUtil.fromJson(text, JsonNode.class));
    }

    String toJson() {
        ObjectNode json =
                JsonNodeFactory.instance
                        .objectNode()
                        .put("version", VERSION)
                        .put("snapshot", snapshotId)
                        .put("user", user)
                        .put("stamp", stampMillis)
                        .put("committed", committedMillis)
                        .put("overwrites", overwrites);
        json.putArray("partitions");
        partitions.forEach(
                (name, rows) ->
                        json.withArray("partitions")
                                .addObject()
                                .put("name", name)
                                .put("before", rows.before)
                                .put("after", rows.after));
        return json.toString();
    }

    /** The first of its partitions that a read selects. */
    public Optional<String> firstOf(Predicate<String> selected) {
        return partitions.keySet().stream()
                .filter(name -> name.isEmpty() || selected.test(name))
                .findFirst();
    }

    /** Whether it has taken rows out of a partition. */
    public boolean hasReplaced(String partition) {
        RowCounts rows = partitions.get(partition);
        return overwrites && rows != null && rows.before > 0;
    }

    /** Names it in a message, with a partition that {@link #firstOf} has given. */
    public String describe(String partition) {
        return (partition.isEmpty() ? "it" : "its partition " + partition)
                + " was backfilled at "
                + Instant.ofEpochMilli(committedMillis);
    }

    /** How many rows the files of a partition had before and after a backfill. */
    public static final class RowCounts {
        public final long before;
        public final long after;

        public RowCounts(long before, long after) {
            this.before = before;
            this.after = after;
        }
    }
}
