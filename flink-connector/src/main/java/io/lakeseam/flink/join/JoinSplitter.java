package io.lakeseam.flink.join;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.concurrent.Calls;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.SmallSideWork;
import io.lakeseam.flink.plan.SplitWork;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.QuerySignature;
import io.lakeseam.flink.source.enumerator.Splitter;
import io.lakeseam.flink.source.split.JoinSplit;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.table.connector.source.DynamicFilteringData;

/** Makes the splits of a tree that joins or groups, and holds the leases of all its scans. */
final class JoinSplitter implements Splitter<JoinSplit> {
    private final PlanNode root;
    private final @Nullable DeclaredJoin declared;
    private final List<ScanPlanner> planners = new ArrayList<>();
    private final TreeSplitter tree;
    private final String leaseId;
    private List<SmallSideWork> smallSides = List.of();

    JoinSplitter(PlanNode root, @Nullable DeclaredJoin declared, String jobId, String leaseId) {
        this.root = root;
        this.declared = declared;
        this.leaseId = leaseId;
        this.tree = new TreeSplitter(root, declared, scan -> newPlanner(scan, jobId));
    }

    private ScanPlanner newPlanner(ScanSpec scan, String jobId) {
        // A restored job finds its leases by these names.
        int index = planners.size();
        String name =
                index < 2
                        ? (index == 0 ? JoinSide.LEFT : JoinSide.RIGHT).label()
                        : Integer.toString(index);
        planners.add(new ScanPlanner(scan, jobId, leaseId + "-" + name));
        return planners.get(index);
    }

    @Override
    public EnumeratorState<JoinSplit> split(
            int readers, @Nullable DynamicFilteringData dynamicFilter) {
        Function<ScanPlanner, List<BucketWork>> planned = plan(planners);
        tree.cut(planned, readers);
        smallSides = tree.cutSmallSides(planned, readers);
        boolean leased = false;
        for (TreeSplitter each : tree.all().collect(toList())) {
            for (int scan = 0; scan < each.planners.size(); scan++) {
                List<BucketWork> works = new ArrayList<>();
                for (SplitWork split : each.splits.values()) {
                    works.addAll(split.works.get(scan));
                }
                leased |= each.planners.get(scan).lease(works);
            }
        }
        List<JoinSplit> splits = new ArrayList<>();
        tree.splits.forEach((id, work) -> splits.add(new JoinSplit(id, work)));
        return new EnumeratorState<>(splits, -1, Set.of(), leased ? leaseId : "");
    }

    /** Plans scans from the job's cut, all at once, since each mostly waits for its store. */
    private static Function<ScanPlanner, List<BucketWork>> plan(List<ScanPlanner> scans) {
        List<List<BucketWork>> works = Calls.forEach(scans, scan -> scan.plan(values -> true));
        return scan -> works.get(scans.indexOf(scan));
    }

    int countSplits(int readers) {
        tree.cut(plan(tree.planners), readers);
        return tree.splits.size();
    }

    @Override
    public JoinSplit asFirst(JoinSplit split) {
        return split.at(split.input().withSmallSides(smallSides));
    }

    @Override
    public QuerySignature signature() {
        return QuerySignature.of(
                declared == null ? List.of(root) : declared.signature(), List.of());
    }

    @Override
    public Object table() {
        return declared == null ? root : declared.tables;
    }

    @Override
    public int fallbacks() {
        return planners.stream().mapToInt(ScanPlanner::fallbacks).sum();
    }

    @Override
    public void release() {
        planners.forEach(ScanPlanner::release);
    }

    @Override
    public void close() {
        planners.forEach(ScanPlanner::close);
    }
}
