package io.lakeseam.flink.join.plan;

import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * The buckets of all joined tables that can hold the same keys. The order of its rows depends only
 * on its fields, so it resumes by skipping the number of rows that it has emitted.
 */
@Internal
public final class JoinSplit implements LakeseamSplit {
    private final String id;

    /** The works of each of the plan's scans. */
    public final List<List<BucketWork>> works;

    /** The side that each of the plan's joins builds, from left to right. */
    public final List<JoinSide> builds;

    /** The budget of each hash table. */
    public final long memory;

    public final long emitted;

    JoinSplit(
            String id,
            List<List<BucketWork>> works,
            List<JoinSide> builds,
            long memory,
            long emitted) {
        this.id = id;
        this.works = List.copyOf(works);
        this.builds = List.copyOf(builds);
        this.memory = memory;
        this.emitted = emitted;
    }

    @Override
    public String splitId() {
        return id;
    }

    @Override
    public long bytes() {
        return works.stream().flatMap(List::stream).mapToLong(BucketWork::bytes).sum();
    }

    public JoinSplit at(long rows) {
        return new JoinSplit(id, works, builds, memory, rows);
    }

    @Override
    public String toString() {
        return id;
    }

    /**
     * The id, each scan's works, whether each join builds its left, the memory budget and the rows
     * emitted. Version 2 adds a flag to each lake part and tail. Version 3 has the number of scans
     * after the id; before, there were two.
     */
    public static final class Serializer extends StateSerializer<JoinSplit> {
        public Serializer() {
            super("a join split", 3);
        }

        @Override
        protected void write(JoinSplit split, DataOutputView out) throws IOException {
            out.writeUTF(split.id);
            out.writeInt(split.works.size());
            for (List<BucketWork> works : split.works) {
                out.writeInt(works.size());
                for (BucketWork work : works) {
                    work.writeTo(out);
                }
            }
            for (JoinSide build : split.builds) {
                out.writeBoolean(build == JoinSide.LEFT);
            }
            out.writeLong(split.memory);
            out.writeLong(split.emitted);
        }

        @Override
        protected JoinSplit read(int stored, DataInputView in) throws IOException {
            String id = in.readUTF();
            List<List<BucketWork>> works = new ArrayList<>();
            for (int scans = stored < 3 ? 2 : in.readInt(); scans > 0; scans--) {
                works.add(readWorks(stored, in));
            }
            List<JoinSide> builds = new ArrayList<>();
            while (builds.size() < works.size() - 1) {
                builds.add(in.readBoolean() ? JoinSide.LEFT : JoinSide.RIGHT);
            }
            long memory = in.readLong();
            long emitted = in.readLong();
            if (stored == 1 && emitted > 0) {
                works.forEach(
                        ofScan -> ofScan.replaceAll(work -> work.begunWithSkips(part -> true)));
            }
            return new JoinSplit(id, works, builds, memory, emitted);
        }

        private static List<BucketWork> readWorks(int stored, DataInputView in) throws IOException {
            List<BucketWork> works = new ArrayList<>();
            for (int count = in.readInt(); count > 0; count--) {
                works.add(BucketWork.readFrom(stored, in));
            }
            return works;
        }
    }
}
