package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.plan.JoinNode;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * The pairs of columns that a join compares, and what follows from them for buckets and partitions.
 */
final class Equalities {
    private final BucketedRows left;
    private final BucketedRows right;
    private final int[] leftKeys;
    private final int[] rightKeys;

    Equalities(
            BucketedRows left,
            List<Integer> leftKeys,
            BucketedRows right,
            List<Integer> rightKeys) {
        this.left = left;
        this.right = right;
        this.leftKeys = leftKeys.stream().mapToInt(i -> i).toArray();
        this.rightKeys = rightKeys.stream().mapToInt(i -> i).toArray();
    }

    /**
     * Each row of a side lies in the buckets of every scan that has contributed to it. A scan that
     * has not has null keys there, which match nothing. So it is enough that one scan of each side
     * is joined on its bucket key.
     */
    void checkBucketedAlike() throws JoinTranslator.Obstacle {
        for (int i = 0; i < leftKeys.length; i++) {
            ValueType key = new ValueType(left.node.type().getTypeAt(leftKeys[i]));
            JoinTranslator.check(
                    key.storage != Storage.NESTED
                            && key.isHeldAs(
                                    new ValueType(right.node.type().getTypeAt(rightKeys[i]))),
                    "a key is nested, or has two types");
        }
        String obstacle = "it is not on the bucket keys";
        for (int a = 0; a < left.scans.size(); a++) {
            for (int b = 0; b < right.scans.size(); b++) {
                if (coverBucketKeys(a, b)) {
                    if (left.layout(a).bucketFunction().equals(right.layout(b).bucketFunction())
                            && left.layout(a).bucketTypes().equals(right.layout(b).bucketTypes())) {
                        return;
                    }
                    obstacle = "the bucket keys are hashed differently";
                }
            }
        }
        throw new JoinTranslator.Obstacle(obstacle);
    }

    private boolean coverBucketKeys(int leftScan, int rightScan) {
        List<String> a = left.layout(leftScan).bucketKey();
        List<String> b = right.layout(rightScan).bucketKey();
        return !a.isEmpty()
                && a.size() == b.size()
                && IntStream.range(0, a.size())
                        .allMatch(i -> areEqual(leftScan, a.get(i), rightScan, b.get(i)));
    }

    private boolean areEqual(int leftScan, String leftColumn, int rightScan, String rightColumn) {
        return IntStream.range(0, leftKeys.length)
                .anyMatch(
                        i ->
                                left.comesFrom(leftKeys[i], leftScan, leftColumn)
                                        && right.comesFrom(rightKeys[i], rightScan, rightColumn));
    }

    /**
     * Whether two partition keys are joined. Their types must be equal, since partitions are paired
     * by name.
     */
    private boolean areEqual(List<String> leftKey, List<String> rightKey) {
        return IntStream.range(0, leftKey.size())
                .anyMatch(
                        a ->
                                IntStream.range(0, rightKey.size())
                                        .anyMatch(
                                                b ->
                                                        areEqual(
                                                                        a,
                                                                        leftKey.get(a),
                                                                        b,
                                                                        rightKey.get(b))
                                                                && typeOf(left, a, leftKey.get(a))
                                                                        .equals(
                                                                                typeOf(
                                                                                        right,
                                                                                        b,
                                                                                        rightKey
                                                                                                .get(
                                                                                                        b)))));
    }

    private static LogicalType typeOf(BucketedRows rows, int scan, String column) {
        return RowTypes.field(rows.layout(scan).rowType(), column).getType().copy(true);
    }

    /**
     * @param result the left side's fields, and then the right's if the join gives those
     */
    BucketedRows joined(
            JoinType type,
            @Nullable GeneratedJoinCondition condition,
            RowType result,
            String description) {
        int border = left.origins.size();
        int fields = result.getFieldCount();
        JoinNode node =
                new JoinNode.Pair(
                        type,
                        new JoinNode.Input(
                                left.node,
                                leftKeys,
                                IntStream.range(0, fields).map(i -> i < border ? i : -1).toArray()),
                        new JoinNode.Input(
                                right.node,
                                rightKeys,
                                IntStream.range(0, fields)
                                        .map(i -> i < border ? -1 : i - border)
                                        .toArray()),
                        condition,
                        result);
        List<Optional<BucketedRows.Origin>> origins = new ArrayList<>(left.origins);
        right.origins.forEach(
                field ->
                        origins.add(
                                field.map(
                                        origin ->
                                                new BucketedRows.Origin(
                                                        left.scans.size() + origin.scan,
                                                        origin.column))));
        List<List<String>> partitionKeys = new ArrayList<>();
        for (List<String> a : left.partitionKeys) {
            right.partitionKeys.stream()
                    .filter(b -> areEqual(a, b))
                    .forEach(b -> partitionKeys.add(concat(a, b)));
        }
        return new BucketedRows(
                node,
                concat(left.scans, right.scans),
                origins.subList(0, fields),
                partitionKeys,
                description);
    }

    private static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).collect(toList());
    }
}
