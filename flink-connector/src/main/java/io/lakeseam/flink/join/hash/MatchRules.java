package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.join.JoinType;
import java.io.IOException;
import java.util.function.BiPredicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** Which rows of a hash join match, besides their keys, and which of them the result has. */
@Internal
public final class MatchRules {
    final JoinType type;
    final JoinSide build;
    private final @Nullable BiPredicate<RowData, RowData> condition;

    /**
     * @param condition tests a left and a right row whose keys are equal
     */
    public MatchRules(
            JoinType type, JoinSide build, @Nullable BiPredicate<RowData, RowData> condition) {
        this.type = type;
        this.build = build;
        this.condition = condition;
    }

    boolean hasCondition() {
        return condition != null;
    }

    /**
     * The first build row that meets the condition with a probe row, going back from one with an
     * equal key.
     */
    int firstMatch(RowBatch probes, int probe, BuildTable table, int candidate) throws IOException {
        int row = candidate;
        while (condition != null && row != KeyIndex.NONE) {
            RowData built = table.row(row);
            RowData probed = probes.row(probe);
            if (condition.test(build.of(built, probed), build.of(probed, built))) {
                break;
            }
            Failures.checkInterrupted();
            row = table.index().earlier(row);
        }
        return row;
    }
}
