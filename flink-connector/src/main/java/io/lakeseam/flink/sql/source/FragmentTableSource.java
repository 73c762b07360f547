package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.plan.PlanNode;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;

/**
 * The table source of a fragment: a part of a batch query that a planner rule has moved into the
 * readers. Flink can push nothing more into it.
 */
@Internal
public final class FragmentTableSource implements PlannedSource {
    public final PlanNode root;

    /** False if {@code scan.push-aggregates} forbids them. */
    public final boolean takesAggregates;

    private final String name;
    private final Function<PlanNode, DataStreamScanProvider> runner;
    private final @Nullable GroupMerge merge;

    /**
     * @param runner makes the provider for this tree, or for one with more nodes on top
     */
    FragmentTableSource(
            PlanNode root,
            boolean takesAggregates,
            String name,
            Function<PlanNode, DataStreamScanProvider> runner) {
        this(root, takesAggregates, name, runner, null);
    }

    private FragmentTableSource(
            PlanNode root,
            boolean takesAggregates,
            String name,
            Function<PlanNode, DataStreamScanProvider> runner,
            @Nullable GroupMerge merge) {
        this.merge = merge;
        this.root = root;
        this.takesAggregates = takesAggregates;
        this.name = name;
        this.runner = runner;
    }

    /** For a tree that joins, or that groups by a bucket key. */
    public static FragmentTableSource ofJoin(PlanNode join) {
        String name = "Lakeseam " + join;
        Integer parallelism = parallelism(join).orElse(null);
        return new FragmentTableSource(
                join,
                join.tables().stream().allMatch(table -> table.settings.sql.pushesAggregates),
                name,
                tree -> ScanProvider.ofJoin(tree, null, name, parallelism));
    }

    /** The parallelism that options have set for a tree's tables: the greatest, if they differ. */
    public static Optional<Integer> parallelism(PlanNode tree) {
        return tree.tables().stream()
                .map(table -> table.splitSettings.parallelism)
                .filter(Objects::nonNull)
                .max(Integer::compare);
    }

    /** The fragment with a tree that was built on top of its own. */
    public FragmentTableSource with(PlanNode tree) {
        return new FragmentTableSource(tree, takesAggregates, name, runner);
    }

    /**
     * The fragment with the global phase of the aggregate at its root. Nothing can be added to
     * that.
     */
    public FragmentTableSource mergedBy(GroupMerge merge) {
        return new FragmentTableSource(root, takesAggregates, name, runner, merge);
    }

    @Override
    public Optional<FragmentTableSource> asFragment() {
        return merge == null ? Optional.of(this) : Optional.empty();
    }

    @Override
    public boolean hasBookmark() {
        return root.tables().stream().anyMatch(table -> table.settings.bookmark != null);
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return merge == null ? runner.apply(root) : merge.after(runner.apply(root), name);
    }

    @Override
    public DynamicTableSource copy() {
        return new FragmentTableSource(root, takesAggregates, name, runner, merge);
    }

    @Override
    public String asSummaryString() {
        return name;
    }
}
