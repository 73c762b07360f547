package io.lakeseam.flink.join;

import io.lakeseam.flink.common.StateSerializer;
import io.lakeseam.flink.scan.BucketWork;
import io.lakeseam.flink.source.PulledSplit;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * One bucket group of both sides. Its rows come in an order that its fields alone decide, so it
 * resumes by counting them.
 */
@Internal
public final class JoinSplit implements PulledSplit {
    private final String id;
    private final List<BucketWork> left;
    private final List<BucketWork> right;
    private final Side build;
    private final long memory;
    private final long emitted;

    JoinSplit(
            String id,
            List<BucketWork> left,
            List<BucketWork> right,
            Side build,
            long memory,
            long emitted) {
        this.id = id;
        this.left = List.copyOf(left);
        this.right = List.copyOf(right);
        this.build = build;
        this.memory = memory;
        this.emitted = emitted;
    }

    @Override
    public String splitId() {
        return id;
    }

    @Override
    public long bytes() {
        return Stream.concat(left.stream(), right.stream()).mapToLong(BucketWork::bytes).sum();
    }

    List<BucketWork> works(Side side) {
        return side.of(left, right);
    }

    Side build() {
        return build;
    }

    long memory() {
        return memory;
    }

    long emitted() {
        return emitted;
    }

    JoinSplit at(long rows) {
        return new JoinSplit(id, left, right, build, memory, rows);
    }

    @Override
    public String toString() {
        return id;
    }

    /**
     * Version 1: the id, each side's works, whether the left is built, the memory budget and the
     * rows emitted.
     */
    public static final class Serializer extends StateSerializer<JoinSplit> {
        public Serializer() {
            super("a join split", 1);
        }

        @Override
        protected void write(JoinSplit split, DataOutputView out) throws IOException {
            out.writeUTF(split.id);
            for (Side side : Side.values()) {
                out.writeInt(split.works(side).size());
                for (BucketWork work : split.works(side)) {
                    work.writeTo(out);
                }
            }
            out.writeBoolean(split.build == Side.LEFT);
            out.writeLong(split.memory);
            out.writeLong(split.emitted);
        }

        @Override
        protected JoinSplit read(DataInputView in) throws IOException {
            return new JoinSplit(
                    in.readUTF(),
                    readWorks(in),
                    readWorks(in),
                    in.readBoolean() ? Side.LEFT : Side.RIGHT,
                    in.readLong(),
                    in.readLong());
        }

        private static List<BucketWork> readWorks(DataInputView in) throws IOException {
            List<BucketWork> works = new ArrayList<>();
            for (int count = in.readInt(); count > 0; count--) {
                works.add(BucketWork.readFrom(in));
            }
            return works;
        }
    }
}
