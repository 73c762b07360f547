package io.lakeseam.flink.join.plan;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.JoinSettings;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.slf4j.LoggerFactory;

/** Two tables and their join keys, checked to be bucketed alike. */
@Internal
public final class JoinedTables implements Serializable {
    private static final long serialVersionUID = 1L;

    private final SourceTable left;
    private final SourceTable right;
    private final String[] leftKeys;
    private final String[] rightKeys;
    private final JoinSettings settings;

    /** Looks both tables up, and checks them. The contexts are those that the builder was given. */
    public JoinedTables(JoinSettings settings, Map<String, ReadContext> contexts) {
        this.settings = settings;
        this.left = new SourceTable(settings.left.scan, contexts);
        this.right = new SourceTable(settings.right.scan, contexts);
        this.leftKeys = settings.left.keys(left.layout()).toArray(new String[0]);
        this.rightKeys = settings.right.keys(right.layout()).toArray(new String[0]);
        check(left.layout(), right.layout());
        if (left.hasOneBucketCount && right.hasOneBucketCount) {
            groups(Set.of(left.layout().bucketCount()), Set.of(right.layout().bucketCount()));
        }
    }

    public JoinSettings settings() {
        return settings;
    }

    public SourceTable table(JoinSide side) {
        return side.of(left, right);
    }

    public List<String> keys(JoinSide side) {
        return List.of(side.of(leftKeys, rightKeys));
    }

    public JoinType type() {
        return settings.type;
    }

    /** The budget of a hash table of that side. */
    long memory(JoinSide build) {
        return build.of(settings.left, settings.right).memory;
    }

    public void checkOneCut(ReadableConfig flink) {
        left.checkOneCut(flink);
        right.checkOneCut(flink);
    }

    /** Refuses layouts under which equal keys could lie in unrelated buckets. */
    void check(TableLayout leftLayout, TableLayout rightLayout) {
        for (JoinSide side : JoinSide.values()) {
            if (side.of(leftLayout, rightLayout).bucketKey().isEmpty()) {
                throw refusal("%s has no fixed bucket key", table(side).location());
            }
        }
        if (leftKeys.length != rightKeys.length) {
            throw refusal(
                    "the join keys %s and %s differ in number",
                    keys(JoinSide.LEFT), keys(JoinSide.RIGHT));
        }
        for (int i = 0; i < leftKeys.length; i++) {
            checkKey(leftLayout.rowType(), leftKeys[i], rightLayout.rowType(), rightKeys[i]);
        }
        List<String> leftBuckets = leftLayout.bucketKey();
        List<String> rightBuckets = rightLayout.bucketKey();
        if (leftBuckets.size() != rightBuckets.size()
                || !IntStream.range(0, leftBuckets.size())
                        .allMatch(i -> isPair(leftBuckets.get(i), rightBuckets.get(i)))) {
            throw refusal(
                    "the join keys %s and %s do not cover the bucket keys %s and %s in the same order",
                    keys(JoinSide.LEFT), keys(JoinSide.RIGHT), leftBuckets, rightBuckets);
        }
        if (!leftLayout.bucketFunction().equals(rightLayout.bucketFunction())) {
            throw refusal(
                    "their bucket functions differ ('%s' and '%s')",
                    leftLayout.bucketFunction(), rightLayout.bucketFunction());
        }
    }

    private void checkKey(RowType leftType, String leftKey, RowType rightType, String rightKey) {
        if (leftType.getFieldIndex(leftKey) < 0 || rightType.getFieldIndex(rightKey) < 0) {
            JoinSide side = leftType.getFieldIndex(leftKey) < 0 ? JoinSide.LEFT : JoinSide.RIGHT;
            throw refusal(
                    "%s has no column '%s' to join on",
                    table(side).location(), side.of(leftKey, rightKey));
        }
        LogicalType a = RowTypes.field(leftType, leftKey).getType().copy(true);
        LogicalType b = RowTypes.field(rightType, rightKey).getType().copy(true);
        if (!a.equals(b)) {
            throw refusal(
                    "the key types differ ('%s' is %s, and '%s' is %s)", leftKey, a, rightKey, b);
        }
        if (Storage.of(a) == Storage.NESTED) {
            throw refusal("the join key '%s' is nested", leftKey);
        }
    }

    boolean isPair(String leftColumn, String rightColumn) {
        return IntStream.range(0, leftKeys.length)
                .anyMatch(i -> leftKeys[i].equals(leftColumn) && rightKeys[i].equals(rightColumn));
    }

    /**
     * The number of groups into which the buckets of both sides fall, such that equal keys are in
     * the same group. A bucket's group is its number modulo that.
     */
    int groups(Set<Integer> leftCounts, Set<Integer> rightCounts) {
        if (leftCounts.contains(LakeBucket.UNHASHED) || rightCounts.contains(LakeBucket.UNHASHED)) {
            LoggerFactory.getLogger(JoinedTables.class)
                    .warn(
                            "Joining {} in one split for each partition, because a bucket key's type has changed.",
                            this);
            return 1;
        }
        int groups =
                JoinPlan.commonFactor(Stream.concat(leftCounts.stream(), rightCounts.stream()));
        boolean single = Set.of(1).containsAll(leftCounts) || Set.of(1).containsAll(rightCounts);
        if ((groups == 1 && !single)
                || Stream.concat(leftCounts.stream(), rightCounts.stream())
                        .anyMatch(count -> count < 1)) {
            throw refusal(
                    "their bucket counts %s and %s have no common factor",
                    new TreeSet<>(leftCounts), new TreeSet<>(rightCounts));
        }
        return groups;
    }

    LakeseamException refusal(String difference, Object... args) {
        return refuse(
                "Cannot join %s and %s by bucket: %s. Correct that, or use a plain JOIN.",
                left.location(), right.location(), String.format(Locale.ROOT, difference, args));
    }

    @Override
    public String toString() {
        return left.location() + " " + type() + " JOIN " + right.location();
    }
}
