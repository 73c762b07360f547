package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * One node of the tree that a reader runs on each split. It holds no state, and travels in the job
 * graph. A plain scan is a tree of one.
 */
@Internal
public abstract class PlanNode implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowType type;
    private final PlanNode[] children;

    PlanNode(RowType type, PlanNode... children) {
        this.type = type;
        this.children = children;
    }

    /** The type of the rows that it gives. */
    public final RowType type() {
        return type;
    }

    final PlanNode child(int index) {
        return children[index];
    }

    /** How its rows are spread over the splits. */
    public abstract Distribution distribution();

    /**
     * Starts on the context's split, and opens its children from left to right. In a tree with one
     * scan, a node that gives a batch must hold back none of the rows that it has read: the scan's
     * position goes into checkpoints, and those rows would not be read again.
     */
    abstract FilterableRows open(RunContext context);

    /**
     * Guesses at the rows of one split. Empty only if there are certainly none.
     *
     * @param works each scan takes the next element, which is its works in the split
     * @param builds each join inserts the side that it should build, in order from left to right
     */
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        return child(0).estimateRows(works, builds);
    }

    /** Whether it has one scan, and each of its fields is the number of that scan's rows. */
    public boolean countsScannedRows() {
        return false;
    }

    /** The scans that each split has a share of, from left to right. */
    public List<ScanSpec> scans() {
        return Stream.of(children).flatMap(child -> child.scans().stream()).collect(toList());
    }

    /**
     * The trees that its joins read whole, in the order in which they are opened. Each has scans
     * and perhaps small sides of its own.
     */
    public List<PlanNode> smallSides() {
        return Stream.of(children).flatMap(child -> child.smallSides().stream()).collect(toList());
    }

    /** The table of each scan, and then those of the small sides. */
    public final List<SourceTable> tables() {
        return Stream.concat(
                        scans().stream().map(scan -> scan.source),
                        smallSides().stream().flatMap(side -> side.tables().stream()))
                .collect(toList());
    }

    /** The least scan.memory that one of its tables sets. */
    public final Optional<Long> memory() {
        return tables().stream()
                .map(table -> table.settings.memory)
                .filter(Objects::nonNull)
                .min(Long::compare);
    }

    /** Names its tables, for errors and for the job's graph. */
    @Override
    public final String toString() {
        return tables().stream()
                .map(table -> table.location().toString())
                .collect(joining(" JOIN "));
    }
}
