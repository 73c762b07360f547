package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.plan.BucketedAlike;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import io.lakeseam.flink.table.TableLayout;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.planner.utils.DynamicPartitionPruningUtils;

/** What a session's settings and a table's size allow a fragment to do. */
final class FragmentLimits {
    /** Unless table.optimizer.join.broadcast-threshold is set. */
    private static final long SMALL_SIDE_BYTES = 256 << 20;

    /** A side of this size fits any TaskManager. A larger one may be read again for each split. */
    private static final long SURELY_FITTING_BYTES = 48 << 20;

    /**
     * A side that may not fit is taken only if those reads cost at most this many times the join's
     * own.
     */
    private static final double MAX_REREADS = 8;

    /** A guess at the rows of one split of a large table. */
    private static final double SPLIT_ROWS = 2_000_000;

    /** Reading this many rows takes no longer than starting the tasks of a shuffle. */
    private static final double FEW_ROWS = 1_000_000;

    /** Shuffling a row costs as much as reading this many. */
    private static final double SHUFFLE_COST = 4;

    final boolean takesFilters;
    final boolean takesAggregates;
    private final TableConfig session;
    private final long smallSideBytes;
    private final boolean prunes;

    FragmentLimits(TableConfig session) {
        this.session = session;
        this.takesFilters = isOn("table.optimizer.source.predicate-pushdown-enabled");
        this.takesAggregates =
                isOn("table.optimizer.source.aggregate-pushdown-enabled")
                        && !session.getOptional(RulesConfig.PHASES)
                                .orElse("")
                                .equalsIgnoreCase("ONE_PHASE");
        this.smallSideBytes =
                session.getOptional(OptimizerConfigOptions.TABLE_OPTIMIZER_BROADCAST_JOIN_THRESHOLD)
                        .orElse(SMALL_SIDE_BYTES);
        this.prunes =
                session.get(OptimizerConfigOptions.TABLE_OPTIMIZER_DYNAMIC_FILTERING_ENABLED)
                        && PlannerInternals.canPruneAtRunTime();
    }

    /** Only Flink 1.20 declares these settings. */
    private boolean isOn(String key) {
        return session.get(ConfigOptions.key(key).booleanType().defaultValue(true));
    }

    private int parallelism(PlanNode tree) {
        int ofSql = session.get(ExecutionConfigOptions.TABLE_EXEC_RESOURCE_DEFAULT_PARALLELISM);
        return FragmentTableSource.parallelism(tree)
                .orElse(ofSql > 0 ? ofSql : session.get(CoreOptions.DEFAULT_PARALLELISM));
    }

    /** Refuses a tree whose buckets would leave half of the readers without a split. */
    void checkEnoughBuckets(PlanNode tree) throws Obstacle {
        int groups =
                BucketedAlike.groups(
                        tree.scans().stream()
                                .map(scan -> scan.source.layout().bucketCount())
                                .collect(toList()));
        Obstacle.check(
                2L * groups > parallelism(tree) || !tree.distribution().partitionKey(0).isEmpty(),
                String.format(
                        "its buckets give %s splits, too few for the parallelism %s",
                        groups, parallelism(tree)));
    }

    /**
     * Whether a side fits the heap, and reading it in every TaskManager costs less than a shuffle
     * of both sides. There are taken to be as many TaskManagers as readers.
     *
     * @param bytes what its hash table will take
     */
    boolean isSmall(Fragment side, double bytes, Fragment other) {
        double both = side.storedRows + other.storedRows;
        double shared = SHUFFLE_COST * both / parallelism(other.node);
        return bytes <= smallSideBytes
                && side.storedRows <= (side.isInOneSplit() ? FEW_ROWS : Math.max(FEW_ROWS, shared))
                && (bytes <= SURELY_FITTING_BYTES
                        || splits(other) * side.storedRows <= MAX_REREADS * both);
    }

    /** A guess at a fragment's splits. Nothing is known here of its partitions. */
    private static double splits(Fragment fragment) {
        TableLayout first = fragment.node.scans().get(0).source.layout();
        return first.partitionKey().isEmpty()
                ? Math.max(first.bucketCount(), fragment.storedRows / SPLIT_ROWS)
                : Double.POSITIVE_INFINITY;
    }

    /** Whether one reader may do all the work on that many stored rows. */
    boolean fitOneSplit(double storedRows) {
        return storedRows <= Math.min(FEW_ROWS, (double) smallSideBytes / Long.SIZE);
    }

    /**
     * The names of the keys that a join compares with those of a filtered table, so that Flink may
     * prune partitions by them at run time. Flink too finds those columns by name.
     */
    Set<String> pruningColumns(Join join) {
        Set<String> names = new HashSet<>();
        if (prunes && readsPartitions(join) && DynamicPartitionPruningUtils.isSuitableJoin(join)) {
            for (int side = 0; side < 2; side++) {
                if (DynamicPartitionPruningUtils.isDppDimSide(join.getInput(1 - side))) {
                    List<String> fields = join.getInput(side).getRowType().getFieldNames();
                    join.analyzeCondition()
                            .keys()
                            .get(side)
                            .forEach(key -> names.add(fields.get(key)));
                }
            }
        }
        return names;
    }

    private static boolean readsPartitions(RelNode node) {
        return Plans.source(node, LakeseamTableSource.class)
                        .filter(LakeseamTableSource::isPartitioned)
                        .isPresent()
                || node.getInputs().stream().anyMatch(FragmentLimits::readsPartitions);
    }

    /** Refuses a tree in which Flink could prune a table's partitions by one of these columns. */
    static void checkNotPruned(PlanNode tree, Set<String> pruning) throws Obstacle {
        Obstacle.check(
                tree.tables().stream()
                        .allMatch(
                                table ->
                                        Collections.disjoint(
                                                table.layout().partitionKey(), pruning)),
                "a side's partitions can be pruned at run time");
    }
}
