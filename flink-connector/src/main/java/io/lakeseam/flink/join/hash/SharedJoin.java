package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/**
 * Joins one split's rows with a {@link SharedTable}. If that was given up, the split reads the
 * small side by itself, into a join that spills.
 */
@Internal
public final class SharedJoin implements BatchReader<RowBatch> {
    private final MatchRules rules;
    private final JoinInput builds;
    private final JoinInput probes;
    private final SmallSide small;
    private final HashJoin alone;
    private @Nullable BatchReader<RowBatch> rows;

    /** The rules' build side is the small one. The result must have none of its rows alone. */
    public SharedJoin(
            MatchRules rules,
            JoinInput left,
            JoinInput right,
            SmallSide small,
            TaskMemory.Budget budget,
            SpillSpace space) {
        this.rules = rules;
        this.builds = rules.build.of(left, right);
        this.probes = rules.build.of(right, left);
        this.small = small;
        this.alone = new HashJoin(rules, left, right, budget, space);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (rows == null) {
            BuildTable table = small.table().load(builds, small::read);
            if (table == null) {
                rows = alone;
            } else {
                small.loaded();
                probes.restrict(table, rules);
                rows =
                        new HashProbe(
                                rules,
                                table,
                                probes,
                                new JoinedRow(probes.positions, builds.positions),
                                null,
                                true);
            }
        }
        return rows.next();
    }

    @Override
    public void close() {
        alone.close();
    }

    /** A small side, as one reader has it. */
    public interface SmallSide {
        SharedTable table();

        /** Opens one part. It is closed before the next is opened. */
        BatchReader<?> read(int part);

        /** Says that the table is whole, so that what the parts were read with can be freed. */
        void loaded();
    }
}
