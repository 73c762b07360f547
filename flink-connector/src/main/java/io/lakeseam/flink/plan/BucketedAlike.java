package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.Distribution.Grain;
import io.lakeseam.flink.plan.Distribution.StoredColumn;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Says whether two nodes can be joined split by split, because rows with equal join keys lie in
 * matching buckets. It is the one check for a plain JOIN and for a declared one.
 */
@Internal
public final class BucketedAlike {
    private final RowType leftType;
    private final RowType rightType;
    private final Distribution left;
    private final Distribution right;
    private final int[] leftKeys;
    private final int[] rightKeys;

    public BucketedAlike(PlanNode left, int[] leftKeys, PlanNode right, int[] rightKeys) {
        this.leftType = left.type();
        this.rightType = right.type();
        this.left = left.distribution();
        this.right = right.distribution();
        this.leftKeys = leftKeys.clone();
        this.rightKeys = rightKeys.clone();
    }

    /**
     * The number of groups into which buckets of these counts fall, such that equal keys are in the
     * same group. A bucket's group is its number modulo that. A count below 1 stands for files that
     * no key was hashed into, which leaves one group.
     */
    public static int groups(Collection<Integer> counts) {
        return counts.stream()
                .map(count -> BigInteger.valueOf(Math.max(1, count)))
                .reduce(BigInteger::gcd)
                .orElse(BigInteger.ONE)
                .intValue();
    }

    /**
     * Why they are not bucketed alike, or empty if they are.
     *
     * <p>A side that is a join itself has several scans, and it is enough that one scan of each
     * side is joined on its bucket key. In (a JOIN b) JOIN c, a joined row lies in the same group
     * as its row of a and its row of b, so c may be joined on the key of either. If an outer join
     * has padded that key with null, the row matches nothing anyway.
     */
    public Optional<String> obstacle() {
        if (keyObstacle().isPresent()) {
            return keyObstacle();
        }
        List<Optional<String>> ofPairs = new ArrayList<>();
        for (int a = 0; a < left.tables.size(); a++) {
            for (int b = 0; b < right.tables.size(); b++) {
                ofPairs.add(obstacle(a, b));
            }
        }
        return ofPairs.contains(Optional.<String>empty()) ? Optional.empty() : ofPairs.get(0);
    }

    /** Why no hash join of a reader can take these keys, or empty if one can. */
    public Optional<String> keyObstacle() {
        for (int i = 0; i < leftKeys.length; i++) {
            RowType.RowField a = leftType.getFields().get(leftKeys[i]);
            RowType.RowField b = rightType.getFields().get(rightKeys[i]);
            if (Storage.of(a.getType()) == Storage.NESTED) {
                return reason("the join key '%s' is nested", a.getName());
            }
            if (!new ValueType(a.getType()).isHeldAs(new ValueType(b.getType()))) {
                return differ(a.getType().copy(true), b.getType().copy(true));
            }
        }
        return Optional.empty();
    }

    private Optional<String> obstacle(int leftScan, int rightScan) {
        TableLayout a = left.layout(leftScan);
        TableLayout b = right.layout(rightScan);
        if (a.bucketKey().isEmpty() || b.bucketKey().isEmpty()) {
            SourceTable table =
                    a.bucketKey().isEmpty()
                            ? left.tables.get(leftScan)
                            : right.tables.get(rightScan);
            return reason("%s has no fixed bucket key", table.location());
        }
        IntPredicate isJoined =
                i -> areJoined(leftScan, a.bucketKey().get(i), rightScan, b.bucketKey().get(i));
        if (a.bucketKey().size() != b.bucketKey().size()
                || !IntStream.range(0, a.bucketKey().size()).allMatch(isJoined)) {
            return reason(
                    "the join keys do not cover the bucket keys %s and %s in the same order",
                    a.bucketKey(), b.bucketKey());
        }
        if (!a.bucketFunction().equals(b.bucketFunction())) {
            return reason(
                    "the bucket functions differ ('%s' and '%s')",
                    a.bucketFunction(), b.bucketFunction());
        }
        return a.bucketTypes().equals(b.bucketTypes())
                ? Optional.empty()
                : differ(a.bucketTypes(), b.bucketTypes());
    }

    private static Optional<String> differ(Object leftTypes, Object rightTypes) {
        return reason("the key types differ (%s and %s)", leftTypes, rightTypes);
    }

    private static Optional<String> reason(String format, Object... args) {
        return Optional.of(String.format(Locale.ROOT, format, args));
    }

    private boolean areJoined(int leftScan, String leftColumn, int rightScan, String rightColumn) {
        return IntStream.range(0, leftKeys.length)
                .anyMatch(
                        i ->
                                left.comesFrom(leftKeys[i], leftScan, leftColumn)
                                        && right.comesFrom(rightKeys[i], rightScan, rightColumn));
    }

    /** Partitions are paired by name, so their columns must also have the same type. */
    private boolean areJoined(List<String> leftKey, List<String> rightKey) {
        for (int a = 0; a < leftKey.size(); a++) {
            for (int b = 0; b < rightKey.size(); b++) {
                if (areJoined(a, leftKey.get(a), b, rightKey.get(b))
                        && typeOf(left, a, leftKey.get(a))
                                .equals(typeOf(right, b, rightKey.get(b)))) {
                    return true;
                }
            }
        }
        return false;
    }

    private static LogicalType typeOf(Distribution rows, int scan, String column) {
        return RowTypes.field(rows.layout(scan).rowType(), column).getType().copy(true);
    }

    /** The distribution of the join's result, given where each of its fields is on either side. */
    Distribution joined(JoinType type, int[] inLeft, int[] inRight) {
        UnaryOperator<StoredColumn> ofLeft =
                column -> column.joined(0, JoinSide.RIGHT.keepsUnmatched(type));
        UnaryOperator<StoredColumn> renumbered =
                column -> column.joined(left.tables.size(), JoinSide.LEFT.keepsUnmatched(type));
        List<Optional<StoredColumn>> fields = new ArrayList<>();
        for (int i = 0; i < inLeft.length; i++) {
            // A key that both sides share as one column may have either side's value.
            boolean shared = inLeft[i] >= 0 && inRight[i] >= 0;
            Optional<StoredColumn> ofRight = right.field(inRight[i]).map(renumbered);
            fields.add(
                    shared
                            ? Optional.empty()
                            : left.field(inLeft[i]).map(ofLeft).or(() -> ofRight));
        }
        List<List<String>> partitionKeys = new ArrayList<>();
        for (List<String> a : left.partitionKeys) {
            right.partitionKeys.stream()
                    .filter(b -> areJoined(a, b))
                    .forEach(b -> partitionKeys.add(concat(a, b)));
        }
        Grain grain = Collections.max(List.of(Grain.BUCKETS, left.grain, right.grain));
        return new Distribution(grain, concat(left.tables, right.tables), fields, partitionKeys);
    }

    private static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).collect(toList());
    }
}
