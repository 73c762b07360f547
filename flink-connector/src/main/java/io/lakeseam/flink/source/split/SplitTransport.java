package io.lakeseam.flink.source.split;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.source.split.SplitPiece.Next;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.paimon.utils.BinPacking;

/**
 * Carries splits of any size to a reader. Flink sends each assignment as one message, of at most 10
 * MB by default, and a split takes some hundred bytes for each of its files.
 *
 * <p>So a large assignment travels as several, whose splits are pieces. The enumerator sends them
 * in one step, and a checkpoint therefore finds all of them at the reader, or none.
 */
@Internal
public final class SplitTransport<S extends LakeseamSplit>
        implements SimpleVersionedSerializer<LakeseamSplit> {
    private static final int MESSAGE_BYTES = 512 << 10;

    /** Begins a piece. A whole split begins with its id's length, or with a kind of Fluss's. */
    private static final short PIECE = Short.MAX_VALUE;

    private final Class<S> type;
    private final SimpleVersionedSerializer<S> splits;

    public SplitTransport(Class<S> type, SimpleVersionedSerializer<S> splits) {
        this.type = type;
        this.splits = splits;
    }

    /** The assignments that carry these splits. */
    public List<List<LakeseamSplit>> pack(List<S> assigned) {
        List<byte[]> encoded =
                assigned.stream()
                        .map(FunctionUtils.uncheckedFunction(splits::serialize))
                        .collect(toList());
        if (encoded.stream().mapToLong(bytes -> bytes.length).sum() <= MESSAGE_BYTES) {
            return List.of(List.copyOf(assigned));
        }
        List<SplitPiece> pieces = new ArrayList<>();
        for (int i = 0; i < assigned.size(); i++) {
            byte[] bytes = encoded.get(i);
            Next afterSplit = i + 1 < assigned.size() ? Next.ANOTHER_SPLIT : Next.NOTHING;
            for (int from = 0; from < bytes.length; from += MESSAGE_BYTES) {
                int to = Math.min(bytes.length, from + MESSAGE_BYTES);
                Next next = to < bytes.length ? Next.MORE_OF_THE_SPLIT : afterSplit;
                pieces.add(
                        new SplitPiece(
                                assigned.get(i).splitId(),
                                Arrays.copyOfRange(bytes, from, to),
                                next));
            }
        }
        return BinPacking.<LakeseamSplit>packForOrdered(
                List.copyOf(pieces), LakeseamSplit::bytes, MESSAGE_BYTES);
    }

    public Receiver receiver() {
        return new Receiver();
    }

    @Override
    public int getVersion() {
        return splits.getVersion();
    }

    @Override
    public byte[] serialize(LakeseamSplit split) throws IOException {
        if (!(split instanceof SplitPiece)) {
            return splits.serialize(type.cast(split));
        }
        SplitPiece piece = (SplitPiece) split;
        DataOutputSerializer out = new DataOutputSerializer(piece.bytes.length + 256);
        out.writeShort(PIECE);
        out.writeUTF(piece.splitId());
        Bytes.write(piece.bytes, out);
        out.writeUTF(piece.next.name());
        return out.getCopyOfBuffer();
    }

    @Override
    public LakeseamSplit deserialize(int version, byte[] bytes) throws IOException {
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        return bytes.length > Short.BYTES && in.readShort() == PIECE
                ? new SplitPiece(in.readUTF(), Bytes.read(in), Next.valueOf(in.readUTF()))
                : splits.deserialize(version, bytes);
    }

    /** Puts assignments together again, in the order in which they were sent. */
    public final class Receiver {
        private final List<S> unfinishedAssignment = new ArrayList<>();
        private ByteArrayOutputStream unfinishedSplit = new ByteArrayOutputStream();

        /** Gives the splits of the assignments that these complete. */
        public List<S> unpack(List<? extends LakeseamSplit> arrived) {
            List<S> whole = new ArrayList<>();
            for (LakeseamSplit split : arrived) {
                if (split instanceof SplitPiece) {
                    add((SplitPiece) split, whole);
                } else {
                    whole.add(type.cast(split));
                }
            }
            return whole;
        }

        private void add(SplitPiece piece, List<S> whole) {
            unfinishedSplit.writeBytes(piece.bytes);
            if (piece.next == Next.MORE_OF_THE_SPLIT) {
                return;
            }
            try {
                unfinishedAssignment.add(
                        splits.deserialize(getVersion(), unfinishedSplit.toByteArray()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            unfinishedSplit = new ByteArrayOutputStream();
            if (piece.next == Next.NOTHING) {
                whole.addAll(unfinishedAssignment);
                unfinishedAssignment.clear();
            }
        }
    }
}
