package io.lakeseam.flink.source.split;

import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.SmallSideWork;
import io.lakeseam.flink.plan.SplitWork;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * The buckets of all joined tables that can hold the same keys. The order of its rows depends only
 * on its works, its build sides and its memory limit, so it resumes by skipping the number of rows
 * that it has emitted.
 */
@Internal
public final class JoinSplit implements PlanSplit<JoinSplit> {
    private final String id;
    private final SplitWork input;

    public JoinSplit(String id, SplitWork input) {
        this.id = id;
        this.input = input;
    }

    @Override
    public String splitId() {
        return id;
    }

    @Override
    public SplitWork input() {
        return input;
    }

    @Override
    public long bytes() {
        return input.works.stream().flatMap(List::stream).mapToLong(BucketWork::bytes).sum();
    }

    @Override
    public JoinSplit at(SplitWork reached) {
        return new JoinSplit(id, reached);
    }

    @Override
    public String toString() {
        return id;
    }

    /**
     * The id, each scan's works, whether each join builds its left, the memory budget and the rows
     * emitted. Version 3 adds the number of scans after the id, which was always two, and a flag to
     * each lake part and tail. Version 4 adds the small sides.
     */
    public static final class Serializer extends StateSerializer<JoinSplit> {
        public Serializer() {
            super("a join split", 1, 3, 4);
        }

        @Override
        protected void write(JoinSplit split, DataOutputView out) throws IOException {
            out.writeUTF(split.id);
            write(split.input, out);
        }

        private static void write(SplitWork input, DataOutputView out) throws IOException {
            out.writeInt(input.works.size());
            for (List<BucketWork> works : input.works) {
                out.writeInt(works.size());
                for (BucketWork work : works) {
                    work.writeTo(out);
                }
            }
            for (JoinSide build : input.builds) {
                out.writeBoolean(build == JoinSide.LEFT);
            }
            out.writeLong(input.memory);
            out.writeLong(input.emitted);
            write(input.smallSides, out);
        }

        private static void write(List<SmallSideWork> sides, DataOutputView out)
                throws IOException {
            out.writeInt(sides.size());
            for (SmallSideWork side : sides) {
                out.writeUTF(side.id);
                out.writeInt(side.parts.size());
                for (SplitWork part : side.parts) {
                    write(part, out);
                }
                write(side.smallSides, out);
            }
        }

        @Override
        protected JoinSplit read(int stored, DataInputView in) throws IOException {
            return new JoinSplit(in.readUTF(), readInput(stored, in));
        }

        private static SplitWork readInput(int stored, DataInputView in) throws IOException {
            List<List<BucketWork>> works = new ArrayList<>();
            for (int scans = stored == 1 ? 2 : in.readInt(); scans > 0; scans--) {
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
            return new SplitWork(works, builds, memory, 0, emitted, readSmallSides(stored, in));
        }

        private static List<SmallSideWork> readSmallSides(int stored, DataInputView in)
                throws IOException {
            List<SmallSideWork> sides = new ArrayList<>();
            for (int count = stored < 4 ? 0 : in.readInt(); count > 0; count--) {
                String id = in.readUTF();
                List<SplitWork> parts = new ArrayList<>();
                for (int left = in.readInt(); left > 0; left--) {
                    parts.add(readInput(stored, in));
                }
                sides.add(new SmallSideWork(id, parts, readSmallSides(stored, in)));
            }
            return sides;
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
