package io.lakeseam.flink.source.split;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** A split that is only its name, its size and its kind. */
public final class FakeSplit implements LakeseamSplit {
    public static final SplitTransport<FakeSplit> TRANSPORT =
            new SplitTransport<>(FakeSplit.class, new Serializer());

    public final int position;
    private final String id;
    private final long bytes;
    private final boolean history;
    private final boolean follows;

    private FakeSplit(String id, long bytes, boolean history, boolean follows, int position) {
        this.id = id;
        this.bytes = bytes;
        this.history = history;
        this.follows = follows;
        this.position = position;
    }

    public static FakeSplit bounded(String id, long bytes) {
        return new FakeSplit(id, bytes, true, false, 0);
    }

    public static FakeSplit log(String id) {
        return new FakeSplit(id, 0, false, true, 0);
    }

    public FakeSplit at(int reached) {
        return new FakeSplit(id, bytes, history, follows, reached);
    }

    @Override
    public String splitId() {
        return id;
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public boolean hasHistory() {
        return history;
    }

    @Override
    public boolean follows() {
        return follows;
    }

    @Override
    public String toString() {
        return id;
    }

    /** Writes as many bytes as the split's size says, besides its fields. */
    private static final class Serializer extends StateSerializer<FakeSplit> {
        Serializer() {
            super("a fake split", 1);
        }

        @Override
        protected void write(FakeSplit split, DataOutputView out) throws IOException {
            out.writeUTF(split.id);
            Bytes.write(new byte[(int) split.bytes], out);
            out.writeBoolean(split.history);
            out.writeBoolean(split.follows);
            out.writeInt(split.position);
        }

        @Override
        protected FakeSplit read(int stored, DataInputView in) throws IOException {
            return new FakeSplit(
                    in.readUTF(),
                    Bytes.read(in).length,
                    in.readBoolean(),
                    in.readBoolean(),
                    in.readInt());
        }
    }
}
