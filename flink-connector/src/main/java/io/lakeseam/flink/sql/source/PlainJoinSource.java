package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.plan.JoinPlan;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.planner.ComputingSource;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;

/** The source that stands in for a plain JOIN, once a planner rule has made it a bucket join. */
@Internal
public final class PlainJoinSource implements ComputingSource {
    private final JoinPlan plan;
    private final List<Step> steps;

    public PlainJoinSource(JoinPlan plan) {
        this(plan, List.of());
    }

    private PlainJoinSource(JoinPlan plan, List<Step> steps) {
        this.plan = plan;
        this.steps = steps;
    }

    /** The parallelism that options have set for some tables: the greatest, if they differ. */
    public static Optional<Integer> parallelism(List<SourceTable> tables) {
        return tables.stream()
                .map(table -> table.splitSettings.parallelism)
                .filter(Objects::nonNull)
                .max(Integer::compare);
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return new ScanProvider(
                () -> new BucketJoinSource(plan, steps),
                true,
                WatermarkStrategy.noWatermarks(),
                asSummaryString(),
                parallelism(plan.tables()).orElse(null),
                null,
                null,
                true);
    }

    @Override
    public boolean takesSteps() {
        return steps.isEmpty();
    }

    @Override
    public boolean takesAggregates() {
        return plan.tables().stream().allMatch(table -> table.settings.sql.allowsAggregates());
    }

    @Override
    public ComputingSource withSteps(List<Step> added) {
        return new PlainJoinSource(plan, added);
    }

    @Override
    public DynamicTableSource copy() {
        return new PlainJoinSource(plan, steps);
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + plan;
    }
}
