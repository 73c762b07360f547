package io.lakeseam.flink.join.declared;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.JoinSettings;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.BucketedAlike;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.Filter;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.types.logical.LogicalType;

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
        checkKeys();
        if (left.hasOneBucketCount && right.hasOneBucketCount) {
            checkCounts(Set.of(left.layout().bucketCount()), Set.of(right.layout().bucketCount()));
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

    /** The limit that an option has set for a hash table of that side. */
    public @Nullable Long memory(JoinSide build) {
        return build.of(settings.left, settings.right).memory;
    }

    public void checkOneCut(ReadableConfig flink) {
        left.checkOneCut(flink);
        right.checkOneCut(flink);
    }

    private void checkKeys() {
        if (leftKeys.length != rightKeys.length
                && !left.layout().bucketKey().isEmpty()
                && !right.layout().bucketKey().isEmpty()) {
            throw refusal(
                    "the join keys %s and %s differ in number",
                    keys(JoinSide.LEFT), keys(JoinSide.RIGHT));
        }
        int count = Math.min(leftKeys.length, rightKeys.length);
        int[] inLeft = new int[count];
        int[] inRight = new int[count];
        for (int i = 0; i < count; i++) {
            inLeft[i] = indexOfKey(left, leftKeys[i]);
            inRight[i] = indexOfKey(right, rightKeys[i]);
            // No SQL validator has cast these to one type, and an INT must not match a DATE.
            LogicalType a = left.layout().rowType().getTypeAt(inLeft[i]).copy(true);
            LogicalType b = right.layout().rowType().getTypeAt(inRight[i]).copy(true);
            if (!a.equals(b)) {
                throw refusal(
                        "the key types differ ('%s' is %s, and '%s' is %s)",
                        leftKeys[i], a, rightKeys[i], b);
            }
        }
        Optional<String> obstacle =
                new BucketedAlike(whole(left), inLeft, whole(right), inRight).obstacle();
        if (obstacle.isPresent()) {
            throw refusal("%s", obstacle.get());
        }
    }

    private int indexOfKey(SourceTable table, String key) {
        int index = table.layout().rowType().getFieldIndex(key);
        if (index < 0) {
            throw refusal("%s has no column '%s' to join on", table.location(), key);
        }
        return index;
    }

    private static PlanNode whole(SourceTable table) {
        return new ScanNode(new ScanSpec(table, table.layout().rowType(), Filter.ALL));
    }

    boolean isPair(String leftColumn, String rightColumn) {
        return IntStream.range(0, leftKeys.length)
                .anyMatch(i -> leftKeys[i].equals(leftColumn) && rightKeys[i].equals(rightColumn));
    }

    /** Refuses bucket counts that would leave one reader to join the whole of two spread tables. */
    public void checkCounts(Set<Integer> leftCounts, Set<Integer> rightCounts) {
        Set<Integer> all = new HashSet<>(leftCounts);
        all.addAll(rightCounts);
        boolean single = Set.of(1).containsAll(leftCounts) || Set.of(1).containsAll(rightCounts);
        if (BucketedAlike.groups(all) == 1 && !single) {
            throw refusal(
                    "their bucket counts %s and %s have no common factor",
                    new TreeSet<>(leftCounts), new TreeSet<>(rightCounts));
        }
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
