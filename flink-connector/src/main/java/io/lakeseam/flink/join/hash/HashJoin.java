package io.lakeseam.flink.join.hash;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.GeneratedCode;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.join.plan.JoinNode;
import io.lakeseam.flink.join.plan.JoinSide;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;

/**
 * Joins two sequences of rows within a memory budget.
 *
 * <p>If the build side does not fit, both sides are spread over files by hash. A file that still
 * does not fit, such as one of a single key, is built a budget at a time, and its probe rows are
 * read once for each.
 */
@Internal
public final class HashJoin implements BatchReader<RowBatch> {
    private static final int FILES = 32;

    /** The hash table's arrays are indexed by int. */
    private static final long MAX_TABLE_BYTES = 8L << 30;

    private final MatchRules rules;
    private final long budget;
    private final SpillSpace space;
    private final Input builds;
    private final Input probes;
    private final JoinedRow view;
    private @Nullable HashProbe probe;
    private @Nullable Bitmap matched;
    private int file = -1;

    public HashJoin(
            JoinNode.Pair pair,
            JoinSide build,
            long memory,
            Function<JoinSide, BatchReader<?>> rows,
            SpillSpace space,
            ClassLoader userCode) {

        this.budget = Math.min(memory, MAX_TABLE_BYTES);
        this.space = space;
        this.builds = new Input(pair.input(build), rows.apply(build));
        this.probes = new Input(pair.input(build.other()), rows.apply(build.other()));
        this.view = new JoinedRow(pair.input(build.other()).positions, pair.input(build).positions);
        this.rules =
                new MatchRules(
                        pair.joinType,
                        build,
                        pair.condition == null
                                ? null
                                : GeneratedCode.open(pair.condition, userCode));
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (probe == null && file < 0) {
            start();
        }
        while (true) {
            RowBatch batch = probe == null ? null : probe.next();
            if (batch != null || builds.files.isEmpty() || !nextSpilledTable()) {
                return batch;
            }
        }
    }

    private void start() throws IOException {
        BuildTable table = load();
        if (!builds.hasNext()) {
            probe = new HashProbe(rules, table, probes.source, probes.keys, view, null, true);
            return;
        }
        builds.spill(RowBatch.of(table.size(), table::row));
        probes.spill(new RowPage(0, 0));
    }

    private BuildTable load() throws IOException {
        BuildTable table = new BuildTable(builds.encoder, builds.keys);
        while ((table.size() == 0 || table.bytes() < budget) && builds.hasNext()) {
            table.add(builds.next());
        }
        return table;
    }

    private boolean nextSpilledTable() throws IOException {
        probe = null;
        if (!builds.hasNext()) {
            if (file == FILES - 1) {
                return false;
            }
            builds.restart(builds.files.get(++file).read());
            matched = new Bitmap();
        }
        BuildTable table = load();
        BatchReader<?> rows = probes.files.get(file).read();
        probe = new HashProbe(rules, table, rows, probes.keys, view, matched, !builds.hasNext());
        return true;
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(builds.files);
        IOUtils.closeAllQuietly(probes.files);
    }

    /** One side, a row at a time. */
    private final class Input {
        final RowEncoder encoder;
        final JoinKeys keys;
        final List<PageStore> files = new ArrayList<>();
        BatchReader<?> source;
        private @Nullable RowBatch batch = new RowPage(0, 0);
        private int index;

        Input(JoinNode.Input side, BatchReader<?> source) {
            this.encoder = new RowEncoder(side.node.type());
            this.keys = new JoinKeys(side.node.type(), side.keys);
            this.source = source;
        }

        void restart(BatchReader<?> rows) {
            source = rows;
            batch = new RowPage(0, 0);
            index = 0;
        }

        boolean hasNext() throws IOException {
            while (batch != null && index == batch.size()) {
                Failures.checkInterrupted();
                batch = source.next();
                index = 0;
            }
            return batch != null;
        }

        RowData next() {
            return requireNonNull(batch).row(index++);
        }

        /** Spreads the rows that were taken already, and all that are left, over files. */
        void spill(RowBatch taken) throws IOException {
            RowPage[] pages = new RowPage[FILES];
            for (int i = 0; i < FILES; i++) {
                files.add(new PageStore(space, 0));
                pages[i] = encoder.newPage();
            }
            for (int i = 0; i < taken.size(); i++) {
                spill(taken.row(i), pages);
            }
            while (hasNext()) {
                spill(next(), pages);
            }
            for (int i = 0; i < FILES; i++) {
                files.get(i).add(pages[i]);
            }
        }

        private void spill(RowData row, RowPage[] pages) throws IOException {
            int to = keys.take(row) ? (int) keys.hash() & (FILES - 1) : 0;
            encoder.append(row, pages[to]);
            if (pages[to].isFull()) {
                files.get(to).add(pages[to]);
                pages[to] = encoder.newPage();
            }
        }
    }
}
