package io.lakeseam.flink.join.hash;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/**
 * Joins two sequences of rows within a memory budget.
 *
 * <p>If the build side does not fit, both sides are spread over files by hash. A file that still
 * does not fit, such as one of a single key, is built a budget at a time, and its probe rows are
 * read once for each. If the join is asked to give its memory back while it probes, it spreads its
 * hash table and the remaining probe rows over files in the same way.
 */
@Internal
public final class HashJoin implements BatchReader<RowBatch> {
    private final MatchRules rules;
    private final TaskMemory.Budget budget;
    private final SpillSpace space;
    private final JoinInput builds;
    private final JoinInput probes;
    private final JoinedRow view;
    private boolean started;
    private @Nullable HashProbe probe;

    /** The probe rows of the current file that its earlier tables have matched. */
    private @Nullable Bitmap matched;

    private int file = -1;

    public HashJoin(
            MatchRules rules,
            JoinInput left,
            JoinInput right,
            TaskMemory.Budget budget,
            SpillSpace space) {
        this.rules = rules;
        this.budget = budget;
        this.space = space;
        this.builds = rules.build.of(left, right);
        this.probes = rules.build.of(right, left);
        this.view = new JoinedRow(probes.positions, builds.positions);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (!started) {
            started = true;
            BuildTable table = load(Long.MAX_VALUE);
            if (!builds.hasNext()) {
                probes.restrict(table, rules);
            }
            probe = new HashProbe(rules, table, probes, view, null, true);
        }
        if (builds.files.isEmpty() && probe != null && mustSpill(probe)) {
            spill();
        }
        while (true) {
            RowBatch batch = probe == null ? null : probe.next();
            if (batch != null || !nextSpilledTable()) {
                return batch;
            }
        }
    }

    private BuildTable load(long limit) throws IOException {
        BuildTable table = new BuildTable(builds.encoder, builds.keys);
        while ((table.size() == 0 || (table.bytes() < limit && budget.allows(table.bytes() + 1)))
                && builds.hasNext()) {
            table.add(builds.next());
        }
        return table;
    }

    private boolean mustSpill(HashProbe running) throws IOException {
        return builds.hasNext()
                || (running.isBetweenBatches() && budget.mustGiveBack(running.table.bytes()));
    }

    private void spill() throws IOException {
        builds.startSpilling(space, budget.safeLimit());
        requireNonNull(probe).table.spillTo(builds);
        dropTable();
        builds.spillTheRest();
        probes.startSpilling(space, budget.safeLimit());
        probes.spillTheRest();
    }

    private void dropTable() {
        probe = null;
        budget.release();
    }

    private boolean nextSpilledTable() throws IOException {
        dropTable();
        if (!builds.hasNext()) {
            if (file == builds.files.size() - 1) {
                return false;
            }
            builds.readFile(++file);
            matched = new Bitmap();
        }
        // The table of a file cannot be given back, so it takes no more than is safe.
        BuildTable table = load(budget.safeLimit());
        probes.readFile(file);
        probe = new HashProbe(rules, table, probes, view, matched, !builds.hasNext());
        return true;
    }

    @Override
    public void close() {
        dropTable();
        IOUtils.closeAllQuietly(builds.files);
        IOUtils.closeAllQuietly(probes.files);
    }
}
