package io.lakeseam.flink.plan;

import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** What one split gives a tree to run on, and how far the run has come. It is immutable. */
@Internal
public final class SplitWork {
    /**
     * In place of the {@link #memory}, until the reader that starts the split has chosen a limit.
     * The order of a join's rows depends on where it spills, so a split that can be resumed must
     * keep its limit.
     */
    public static final long READERS_CHOICE = -2;

    /** The works of each of the tree's scans. */
    public final List<List<BucketWork>> works;

    /** The side that each of the tree's joins builds, from left to right. */
    public final List<JoinSide> builds;

    /**
     * The limit of each hash table and of each aggregate, {@link TaskMemory#FLEXIBLE} or {@link
     * #READERS_CHOICE}.
     */
    public final long memory;

    /** The position from which the scan reads on. It is 0 in a tree with a join. */
    public final long position;

    /** How many of the tree's rows to skip. A tree with a join starts again, and resumes so. */
    public final long emitted;

    /**
     * The work of the tree's small sides. Only a reader's first split must have it, since it is the
     * same for all.
     */
    public final List<SmallSideWork> smallSides;

    public SplitWork(
            List<List<BucketWork>> works,
            List<JoinSide> builds,
            long memory,
            long position,
            long emitted,
            List<SmallSideWork> smallSides) {
        this.smallSides = List.copyOf(smallSides);
        this.works = List.copyOf(works);
        this.builds = List.copyOf(builds);
        this.memory = memory;
        this.position = position;
        this.emitted = emitted;
    }

    /** For a tree with one scan. */
    public static SplitWork of(BucketWork work, long position) {
        return new SplitWork(
                List.of(List.of(work)), List.of(), TaskMemory.FLEXIBLE, position, 0, List.of());
    }

    /** Chooses the side that each join builds. Empty if these works certainly give no row. */
    public static Optional<SplitWork> plan(PlanNode root, List<List<BucketWork>> works) {
        List<JoinSide> builds = new ArrayList<>();
        return root.estimateRows(works.iterator(), builds).isPresent()
                ? Optional.of(new SplitWork(works, builds, TaskMemory.FLEXIBLE, 0, 0, List.of()))
                : Optional.empty();
    }

    public SplitWork withMemory(long limit) {
        return new SplitWork(works, builds, limit, position, emitted, smallSides);
    }

    public SplitWork withSmallSides(List<SmallSideWork> sides) {
        return new SplitWork(works, builds, memory, position, emitted, sides);
    }

    public SplitWork at(long scanPosition, long rows) {
        return new SplitWork(works, builds, memory, scanPosition, rows, smallSides);
    }
}
