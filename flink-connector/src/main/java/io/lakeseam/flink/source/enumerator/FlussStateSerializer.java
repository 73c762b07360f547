package io.lakeseam.flink.source.enumerator;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.split.ScanSplit;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.fluss.metadata.TableBucket;
import org.slf4j.LoggerFactory;

/**
 * Reads the state of a stream's enumerator in Lakeseam's format and in that of Fluss's source, and
 * writes either. Fluss ignores what follows its own state, so Lakeseam's whole state is put there.
 */
@Internal
public final class FlussStateSerializer
        implements SimpleVersionedSerializer<EnumeratorState<ScanSplit>> {
    /** The versions that releases of Fluss have written. No release of Lakeseam has used them. */
    private static final int BEFORE_0_9 = 0;

    private static final int VERSION = 2;

    private final SourceTable table;
    private final Downstream downstream;
    private final SimpleVersionedSerializer<EnumeratorState<ScanSplit>> own =
            new EnumeratorState.Serializer<>(new ScanSplit.Serializer());

    public FlussStateSerializer(SourceTable table, Downstream downstream) {
        this.table = table;
        this.downstream = downstream;
    }

    /**
     * Whether a savepoint's reads of a table all have Fluss's format, and there is one.
     *
     * @param states those of all of its enumerators, by version
     */
    public static boolean allOfFluss(SourceTable table, List<Map.Entry<Integer, byte[]>> states) {

        long id = table.log().tableId;
        boolean found = false;
        for (Map.Entry<Integer, byte[]> state : states) {
            try {
                if (isFluss(state.getKey())) {
                    DataInputDeserializer in = new DataInputDeserializer(state.getValue());
                    found |= FlussAssignments.readFrom(in, state.getKey() == VERSION).mayBeOf(id);
                } else if (EnumeratorState.Serializer.tableIdIn(state.getValue()) == id) {
                    return false;
                }
            } catch (IOException | RuntimeException e) {
                LoggerFactory.getLogger(FlussStateSerializer.class)
                        .debug("A source of another connector has this state.", e);
            }
        }
        return found;
    }

    private static boolean isFluss(int version) {
        return version == BEFORE_0_9 || version == VERSION;
    }

    @Override
    public int getVersion() {
        return downstream.isFlussCompatible(table) ? VERSION : own.getVersion();
    }

    @Override
    public byte[] serialize(EnumeratorState<ScanSplit> state) throws IOException {
        if (!downstream.isFlussCompatible(table)) {
            return own.serialize(state);
        }
        DataOutputSerializer out = new DataOutputSerializer(256);
        assignments(state).writeTo(out);
        SimpleVersionedSerialization.writeVersionAndSerialize(own, state, out);
        return out.getCopyOfBuffer();
    }

    /** The splits that wait are of new partitions. Fluss's source finds those again. */
    private FlussAssignments assignments(EnumeratorState<ScanSplit> state) {
        FlussAssignments fluss = new FlussAssignments();
        // Fluss's source fails on a plan of the lake if it has no lake.
        fluss.plannedLake =
                downstream.isSql() && table.log().isTiered && !table.settings.isLogOnly();
        Map<Long, String> names = requireNonNullElse(state.partitionNames, Map.of());
        for (int bucket = 0; bucket < table.layout().bucketCount(); bucket++) {
            if (table.layout().partitionKey().isEmpty()) {
                fluss.buckets.add(new TableBucket(state.tableId, bucket));
            }
            for (Long partition : state.partitions) {
                fluss.buckets.add(new TableBucket(state.tableId, partition, bucket));
                fluss.partitions.put(partition, names.getOrDefault(partition, ""));
            }
        }
        for (ScanSplit split : state.pending) {
            TableBucket bucket = requireNonNull(split.work().tail()).bucket();
            fluss.buckets.remove(bucket);
            fluss.partitions
                    .keySet()
                    .removeIf(partition -> partition.equals(bucket.getPartitionId()));
        }
        return fluss;
    }

    @Override
    public EnumeratorState<ScanSplit> deserialize(int version, byte[] bytes) throws IOException {
        if (!isFluss(version)) {
            EnumeratorState<ScanSplit> state = own.deserialize(version, bytes);
            return downstream.isFlussCompatible(table) && !state.signature.isAfterHistory()
                    ? EnumeratorState.refused(hasHistory(table))
                    : state;
        }
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        FlussAssignments fluss = FlussAssignments.readFrom(in, version == VERSION);
        return in.available() > 0
                ? SimpleVersionedSerialization.readVersionAndDeSerialize(own, in)
                : EnumeratorState.deferred(splitter -> ((ScanSplitter) splitter).takeOver(fluss));
    }

    /** Fluss's format has no place for Lakeseam's history, and its plan would make that late. */
    static LakeseamException hasHistory(SourceTable table) {
        return refuse(
                "Cannot read %s as Fluss's source would: only a stream that is restored after its history can have that source's plan and state. Set scan.fluss-compatible to 'false' for this read, until it has a savepoint after its history.",
                table.location());
    }
}
