package io.lakeseam.flink.plan;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/**
 * What a tree runs with in one reader: its memory, its spill space, its class loader and its open
 * tables. It runs one split at a time.
 */
@Internal
public final class RunContext implements Closeable {
    final ClassLoader userCode;
    final SpillSpace space;

    private final PlanNode root;
    private final TaskMemory memory;
    private final List<ScanReader> scans = new ArrayList<>();
    private final List<SmallSideReader> smallSides = new ArrayList<>();
    private final Function<PlanNode, RunContext> contexts;
    private final List<Closeable> ofSplit = new ArrayList<>();
    private @Nullable SplitWork split;
    private int scansOpened;
    private int joinsOpened;
    private int smallSidesOpened;

    public RunContext(
            PlanNode root,
            TaskMemory memory,
            String[] spillDirectories,
            ScanCounters counters,
            ClassLoader userCode) {
        this.root = root;
        this.memory = memory;
        this.userCode = userCode;
        this.contexts = tree -> new RunContext(tree, memory, spillDirectories, counters, userCode);
        this.space =
                new SpillSpace(root, spillDirectories, Long.MAX_VALUE, counters.bytesSpilled::inc);
        // Any other tree has filter nodes of its own, and never resumes by counting its rows.
        boolean filtersInFlink = root instanceof ScanNode || root instanceof JoinNode;
        for (ScanSpec scan : root.scans()) {
            TableScanner scanner = new TableScanner(scan, spillDirectories, memory, counters);
            scans.add(new ScanReader(scan, filtersInFlink ? scanner : scanner.onlySkipping()));
        }
    }

    /** Opens the tree on a split. The caller must skip the rows that the split has emitted. */
    public BatchReader<?> start(SplitWork work) {
        split =
                work.memory == SplitWork.READERS_CHOICE
                        ? work.withMemory(memory.safeLimit())
                        : work;
        scansOpened = 0;
        joinsOpened = 0;
        smallSidesOpened = 0;
        for (int i = smallSides.size(); i < work.smallSides.size(); i++) {
            PlanNode tree = root.smallSides().get(i);
            smallSides.add(
                    new SmallSideReader(
                            work.smallSides.get(i), () -> contexts.apply(tree), newBudget()));
        }
        return root.open(this);
    }

    /** The split as it stands once the tree has given that many rows. */
    public SplitWork reached(long rows) {
        return requireNonNull(split).at(scans.size() == 1 ? firstScan().position() : 0, rows);
    }

    /**
     * Whether a run can resume in the middle of a batch. A tree with one scan resumes at the scan's
     * position, which says nothing of a row that another node has made. Only batch jobs have such
     * trees, and they take no checkpoints.
     */
    public boolean resumesWithinBatches() {
        return scans.size() > 1 || root instanceof ScanNode;
    }

    /**
     * The split as it stands before a row of the tree's last batch.
     *
     * @param rows how many rows the tree had given before that batch
     */
    public SplitWork reachedWithin(long rows, int index) {
        long position = scans.size() == 1 ? firstScan().positionOf(index) : 0;
        return requireNonNull(split).at(position, rows + index);
    }

    /** Frees what the split held. */
    public void end() {
        IOUtils.closeAllQuietly(ofSplit);
        ofSplit.clear();
    }

    public ScanReader firstScan() {
        return scans.get(0);
    }

    FilterableRows nextScan() {
        SplitWork work = requireNonNull(split);
        int index = scansOpened++;
        return closeAtEnd(
                scans.get(index)
                        .start(
                                work.works.get(index),
                                work.position,
                                work.memory == TaskMemory.FLEXIBLE));
    }

    JoinSide nextBuild() {
        return requireNonNull(split).builds.get(joinsOpened++);
    }

    SmallSideReader nextSmallSide() {
        return smallSides.get(smallSidesOpened++);
    }

    TaskMemory.Budget newBudget() {
        return memory.newBudget(requireNonNull(split).memory);
    }

    <R extends Closeable> R closeAtEnd(R resource) {
        ofSplit.add(resource);
        return resource;
    }

    @Override
    public void close() throws IOException {
        end();
        IOUtils.closeAllQuietly(smallSides);
        scans.forEach(scan -> IOUtils.closeQuietly(scan.scanner));
        space.close();
    }
}
