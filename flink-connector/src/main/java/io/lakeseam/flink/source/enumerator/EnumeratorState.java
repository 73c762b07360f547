package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.state.ForeignState;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** What an enumerator checkpoints. The splits hold the job's cut, so a restore captures nothing. */
@Internal
public final class EnumeratorState<S> {
    final List<S> pending;
    final long tableId;
    final Set<Long> partitions;
    final String leaseId;
    final QuerySignature signature;
    final @Nullable Map<Long, String> partitionNames;

    /** The lake snapshot up to which a stream has every backfill. */
    long lakeSnapshot;

    /** Gives the real state, if this one only stands in for it. */
    private @Nullable Function<Splitter<S>, EnumeratorState<S>> deferred;

    /**
     * @param tableId with {@code partitions}, what a search for new partitions compares against
     * @param leaseId empty if no KV snapshot is leased
     */
    public EnumeratorState(List<S> pending, long tableId, Set<Long> partitions, String leaseId) {
        this(pending, tableId, partitions, leaseId, QuerySignature.UNKNOWN, null);
    }

    EnumeratorState(
            List<S> pending,
            long tableId,
            Set<Long> partitions,
            String leaseId,
            QuerySignature signature,
            @Nullable Map<Long, String> partitionNames) {
        this.partitionNames = partitionNames;
        this.signature = signature;
        this.pending = List.copyOf(pending);
        this.tableId = tableId;
        this.partitions = Set.copyOf(partitions);
        this.leaseId = leaseId;
    }

    /**
     * Stands in for state that is made or refused when the enumerator starts. Flink only logs an
     * error that comes sooner in a restore, and the job hangs.
     */
    static <S> EnumeratorState<S> deferred(Function<Splitter<S>, EnumeratorState<S>> real) {
        EnumeratorState<S> state = new EnumeratorState<>(List.of(), -1, Set.of(), "");
        state.deferred = real;
        return state;
    }

    static <S> EnumeratorState<S> refused(LakeseamException refusal) {
        return deferred(
                splitter -> {
                    throw refusal;
                });
    }

    /** A serializer whose errors come only when the enumerator starts, and name the table. */
    public static <S> SimpleVersionedSerializer<EnumeratorState<S>> refusingForeign(
            SimpleVersionedSerializer<EnumeratorState<S>> own, Object table) {
        return ForeignState.handling(own, error -> refused(ForeignState.refusal(table, error)));
    }

    EnumeratorState<S> withBackfillsUpTo(long snapshotId) {
        lakeSnapshot = snapshotId;
        return this;
    }

    EnumeratorState<S> resolve(Splitter<S> splitter) {
        return deferred == null ? this : deferred.apply(splitter);
    }

    /**
     * The splits, after their own version, the table and partition ids, and the lease. Version 3
     * adds the query's signature. Version 4 adds the partitions' names, and version 5 the lake
     * snapshot.
     */
    public static final class Serializer<S> extends StateSerializer<EnumeratorState<S>> {
        private final SimpleVersionedSerializer<S> splits;

        public Serializer(SimpleVersionedSerializer<S> splits) {
            super("a source's enumerator", 1, 3, 4, 5);
            this.splits = splits;
        }

        /** Reads no split, so it is safe on the state of any source. */
        static long tableIdIn(byte[] state) throws IOException {
            DataInputDeserializer in = new DataInputDeserializer(state);
            in.readInt(); // The splits' version.
            for (int count = in.readInt(); count > 0; count--) {
                in.skipBytesToRead(Math.max(0, in.readInt()));
            }
            return in.readLong();
        }

        @Override
        protected void write(EnumeratorState<S> state, DataOutputView out) throws IOException {
            SimpleVersionedSerialization.writeVersionAndSerializeList(splits, state.pending, out);
            out.writeLong(state.tableId);
            out.writeInt(state.partitions.size());
            for (long id : new TreeSet<>(state.partitions)) {
                out.writeLong(id);
            }
            out.writeUTF(state.leaseId);
            state.signature.writeTo(out);
            Map<Long, String> names = state.partitionNames;
            out.writeInt(names == null ? -1 : names.size());
            for (Map.Entry<Long, String> name :
                    new TreeMap<>(requireNonNullElse(names, Map.of())).entrySet()) {
                out.writeLong(name.getKey());
                out.writeUTF(name.getValue());
            }
            out.writeLong(state.lakeSnapshot);
        }

        @Override
        protected EnumeratorState<S> read(int stored, DataInputView in) throws IOException {
            List<S> pending =
                    SimpleVersionedSerialization.readVersionAndDeserializeList(splits, in);
            long tableId = in.readLong();
            Set<Long> partitions = new HashSet<>();
            for (int count = in.readInt(); count > 0; count--) {
                partitions.add(in.readLong());
            }
            String leaseId = in.readUTF();
            QuerySignature query =
                    stored == 1 ? QuerySignature.UNKNOWN : QuerySignature.readFrom(in);
            int named = stored < 4 ? -1 : in.readInt();
            Map<Long, String> names = new HashMap<>();
            for (int i = 0; i < named; i++) {
                names.put(in.readLong(), in.readUTF());
            }
            return new EnumeratorState<>(
                            pending, tableId, partitions, leaseId, query, named < 0 ? null : names)
                    .withBackfillsUpTo(stored < 5 ? 0 : in.readLong());
        }
    }
}
