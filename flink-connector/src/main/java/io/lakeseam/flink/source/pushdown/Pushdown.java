package io.lakeseam.flink.source.pushdown;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;

/** What a query has handed to its source. Each change gives a copy. */
@Internal
public final class Pushdown implements Serializable {
    private static final long serialVersionUID = 1L;

    private OutputShape shape;
    private Filter filter = Filter.ALL;
    private long limit = Long.MAX_VALUE;
    private boolean counts;
    private boolean splitsUpdates;
    private boolean timed;
    private boolean normalized;
    private String[][] dynamicKeys = new String[0][];

    private Step[] steps = new Step[0];

    private Pushdown(OutputShape shape) {
        this.shape = shape;
    }

    public static Pushdown of(RowType columns) {
        return new Pushdown(OutputShape.of(columns));
    }

    private Pushdown with(Consumer<Pushdown> change) {
        Pushdown copy = new Pushdown(shape);
        copy.filter = filter;
        copy.limit = limit;
        copy.counts = counts;
        copy.splitsUpdates = splitsUpdates;
        copy.timed = timed;
        copy.normalized = normalized;
        copy.dynamicKeys = dynamicKeys;
        copy.steps = steps;
        change.accept(copy);
        return copy;
    }

    public Pushdown withShape(OutputShape shape) {
        return with(copy -> copy.shape = shape);
    }

    /** Adds to the filter so far. */
    public Pushdown withFilter(Filter more) {
        return with(copy -> copy.filter = Filter.and(List.of(filter, more)));
    }

    /** Each reader may stop after that many rows. The query still has to cut the total. */
    public Pushdown withLimit(long limit) {
        return with(copy -> copy.limit = limit);
    }

    /** Gives one row for each split, with the number of its rows, in place of the rows. */
    public Pushdown counting() {
        return with(copy -> copy.counts = true);
    }

    /** Gives each update as a deletion and an insert. */
    public Pushdown withoutUpdates() {
        return with(copy -> copy.splitsUpdates = true);
    }

    /** The lists of partition columns for one of which another part of the job will send values. */
    public Pushdown withDynamicKeys(List<List<String>> lists) {
        String[][] keys =
                lists.stream().map(list -> list.toArray(new String[0])).toArray(String[][]::new);
        return with(copy -> copy.dynamicKeys = keys);
    }

    /**
     * For a SQL table of which Flink keeps each key's last row, and retracts it when the key comes
     * again.
     */
    public Pushdown normalized() {
        return with(copy -> copy.normalized = true);
    }

    /** For a SQL table with a watermark. */
    public Pushdown withEventTime() {
        return with(copy -> copy.timed = true);
    }

    /** Has each reader compute these on its rows, once they have their shape. */
    public Pushdown withSteps(List<Step> steps) {
        return with(copy -> copy.steps = steps.toArray(new Step[0]));
    }

    public List<Step> steps() {
        return List.of(steps);
    }

    /** Whether the source gives all of its rows as they are, so that steps or a join can follow. */
    public boolean isPlain() {
        return limit == Long.MAX_VALUE && !counts && steps.length == 0;
    }

    public boolean isNormalized() {
        return normalized;
    }

    public boolean hasEventTime() {
        return timed;
    }

    public OutputShape shape() {
        return shape;
    }

    public Filter filter() {
        return filter;
    }

    public long limit() {
        return limit;
    }

    public boolean counts() {
        return counts;
    }

    public boolean splitsUpdates() {
        return splitsUpdates;
    }

    public List<List<String>> dynamicKeys() {
        return Stream.of(dynamicKeys).map(List::of).collect(toList());
    }

    public RowType columns() {
        return counts ? new RowType(List.of()) : shape.columns();
    }

    public RowType outputType() {
        return counts
                ? RowType.of(new BigIntType(false))
                : Step.typeAfter(steps(), shape.outputType());
    }

    public ScanSpec scanOf(SourceTable table) {
        return new ScanSpec(table, columns(), filter);
    }

    /**
     * Whether the query reads the origin of rows that come from the lake and are retracted by the
     * log.
     */
    public boolean originChanges(SourceTable table) {
        return table.changes() != ChangeMode.INSERT
                && !table.settings.isLogOnly()
                && shape.has(MetadataColumn.ORIGIN);
    }
}
