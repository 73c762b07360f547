package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.split.FlussSplitSerializer;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.fluss.metadata.TableBucket;

/** What the enumerator of Fluss's source checkpoints: the buckets that it has given to readers. */
final class FlussAssignments {
    final Set<TableBucket> buckets = new LinkedHashSet<>();

    /** Their partitions' names. One that only the lake has gets a negative id. */
    final Map<Long, String> partitions = new TreeMap<>();

    /**
     * Whether the source has planned the lake. If not, a source with a lake plans it on a restore.
     */
    boolean plannedLake;

    /** How many splits of that plan no reader has yet. */
    int waitingSplits;

    /**
     * @param withLease false for the format of Fluss 0.8 and before, which may end before the lake
     */
    static FlussAssignments readFrom(DataInputDeserializer in, boolean withLease)
            throws IOException {
        FlussAssignments state = new FlussAssignments();
        for (int count = readCount(in); count > 0; count--) {
            long table = in.readLong();
            Long partition = in.readBoolean() ? in.readLong() : null;
            state.buckets.add(new TableBucket(table, partition, in.readInt()));
        }
        for (int count = readCount(in); count > 0; count--) {
            state.partitions.put(in.readLong(), in.readUTF());
        }
        state.plannedLake = (withLease || in.available() > 0) && in.readBoolean();
        if (state.plannedLake) {
            state.waitingSplits = readCount(in);
            in.readInt(); // The version of the splits.
            for (int i = 0; i < state.waitingSplits; i++) {
                in.skipBytesToRead(readCount(in));
            }
        }
        if (withLease) {
            in.readUTF();
        }
        return state;
    }

    private static int readCount(DataInput in) throws IOException {
        int count = in.readInt();
        if (count < 0) {
            throw new IOException("A count is negative.");
        }
        return count;
    }

    /** Writes the format with a lease, and with no waiting split. */
    void writeTo(DataOutput out) throws IOException {
        out.writeInt(buckets.size());
        for (TableBucket bucket : buckets) {
            out.writeLong(bucket.getTableId());
            out.writeBoolean(bucket.getPartitionId() != null);
            if (bucket.getPartitionId() != null) {
                out.writeLong(bucket.getPartitionId());
            }
            out.writeInt(bucket.getBucket());
        }
        out.writeInt(partitions.size());
        for (Map.Entry<Long, String> partition : partitions.entrySet()) {
            out.writeLong(partition.getKey());
            out.writeUTF(partition.getValue());
        }
        out.writeBoolean(plannedLake);
        if (plannedLake) {
            out.writeInt(0); // No splits,
            out.writeInt(0); // of version 0.
        }
        out.writeUTF(UUID.randomUUID().toString());
    }

    /** Whether these can be the assignments of that table. Without a bucket, they can be of any. */
    boolean mayBeOf(long tableId) {
        return buckets.stream().allMatch(bucket -> bucket.getTableId() == tableId);
    }

    /** Refuses if a part of the table that Fluss's source has begun is in no reader's state. */
    void checkComplete(SourceTable table) {
        if (waitingSplits > 0) {
            throw FlussSplitSerializer.inHistory(
                    table.location(), "no reader has " + waitingSplits + " of its splits yet");
        }
        // Lake rows that have no bucket count as bucket -1.
        Map<Long, Long> assigned =
                buckets.stream()
                        .filter(bucket -> bucket.getBucket() >= 0)
                        .collect(
                                groupingBy(
                                        bucket -> requireNonNullElse(bucket.getPartitionId(), 0L),
                                        counting()));
        assigned.keySet().removeIf(partition -> partition < 0);
        int count = table.layout().bucketCount();
        if ((assigned.isEmpty() && table.layout().partitionKey().isEmpty())
                || assigned.values().stream().anyMatch(found -> found != count)) {
            throw FlussSplitSerializer.inHistory(table.location(), "it has not begun every bucket");
        }
    }
}
