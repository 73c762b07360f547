package io.lakeseam.flink.join;

import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.join.hash.HashJoin;
import io.lakeseam.flink.join.plan.JoinNode;
import io.lakeseam.flink.join.plan.JoinPlan;
import io.lakeseam.flink.join.plan.JoinSide;
import io.lakeseam.flink.join.plan.JoinSplit;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkReader;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.source.pushdown.OutputShape;
import io.lakeseam.flink.source.reader.BlockingReader;
import io.lakeseam.flink.source.reader.SplitBatch;
import io.lakeseam.flink.spill.SpillSpace;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.util.IOUtils;

/**
 * Joins each split in turn. A restored split is joined again from its start, and the rows that it
 * had emitted are skipped.
 */
final class JoinSplitReader implements BlockingReader<JoinSplit> {
    private final JoinPlan plan;
    private final List<Step> steps;
    private final ClassLoader userCode;
    private final SpillSpace space;
    private final List<Scan> scans = new ArrayList<>();
    private final Deque<JoinSplit> splits = new ArrayDeque<>();
    private final List<HashJoin> joins = new ArrayList<>();
    private @Nullable BatchReader<?> output;
    private long produced;

    JoinSplitReader(JoinPlan plan, List<Step> steps, SourceReaderContext context) {
        String[] directories = ConfigurationUtils.parseTempDirectories(context.getConfiguration());
        ScanCounters counters =
                new ScanCounters(
                        context.metricGroup(),
                        context.metricGroup().getIOMetricGroup().getNumBytesInCounter());
        this.plan = plan;
        this.steps = steps;
        this.userCode = context.getUserCodeClassLoader().asClassLoader();
        this.space = new SpillSpace(plan, directories, Long.MAX_VALUE, counters.bytesSpilled::inc);
        for (JoinNode.Scan scan : plan.root.scans()) {
            scans.add(
                    new Scan(
                            new TableScanner(
                                    scan.pushdown.scanOf(scan.table), directories, counters),
                            scan.pushdown.shape().shaper()));
        }
    }

    @Override
    public void add(JoinSplit split) {
        splits.add(split);
    }

    @Override
    public SplitBatch<JoinSplit> next() throws IOException {
        JoinSplit split = splits.element();
        if (output == null) {
            BatchReader<?> joined = open(plan.root, split, 0);
            output = Step.openAll(steps, () -> nextUnemitted(joined, split), userCode);
            produced = 0;
        }
        for (RowBatch rows = output.next(); rows != null; rows = output.next()) {
            if (rows.size() > 0) {
                return SplitBatch.lent(rows, split.at(produced));
            }
        }
        joins.forEach(HashJoin::close);
        joins.clear();
        output = null;
        return SplitBatch.end(splits.remove());
    }

    /**
     * @param first the index of the node's first scan among the plan's
     */
    private BatchReader<?> open(JoinNode node, JoinSplit split, int first) {
        if (node instanceof JoinNode.Scan) {
            return scans.get(first).of(split.works.get(first));
        }
        if (node instanceof JoinNode.Computed) {
            JoinNode.Computed computed = (JoinNode.Computed) node;
            return computed.step.open(open(computed.input, split, first), userCode);
        }
        JoinNode.Pair pair = (JoinNode.Pair) node;
        int firstOfRight = first + pair.input(JoinSide.LEFT).node.scans().size();
        HashJoin join =
                new HashJoin(
                        pair,
                        split.builds.get(firstOfRight - 1),
                        split.memory,
                        side -> open(pair.input(side).node, split, side.of(first, firstOfRight)),
                        space,
                        userCode);
        joins.add(join);
        return join;
    }

    private @Nullable RowBatch nextUnemitted(BatchReader<?> from, JoinSplit split)
            throws IOException {
        for (RowBatch batch = from.next(); batch != null; batch = from.next()) {
            RowBatch rows = batch;
            int skipped = (int) Math.min(rows.size(), Math.max(0, split.emitted - produced));
            produced += rows.size();
            Failures.checkInterrupted();
            if (skipped < rows.size()) {
                return skipped == 0
                        ? rows
                        : RowBatch.of(rows.size() - skipped, index -> rows.row(skipped + index));
            }
        }
        return null;
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeAllQuietly(joins);
        IOUtils.closeAllQuietly(scans);
        space.close();
    }

    /** One table's works, one after another. */
    private static final class Scan implements BatchReader<RowBatch> {
        private final TableScanner scanner;
        private final OutputShape.Shaper shaper;
        private final Deque<BucketWork> works = new ArrayDeque<>();
        private @Nullable WorkReader reader;

        Scan(TableScanner scanner, OutputShape.Shaper shaper) {
            this.scanner = scanner;
            this.shaper = shaper;
        }

        Scan of(List<BucketWork> next) {
            works.addAll(next);
            return this;
        }

        @Override
        public @Nullable RowBatch next() throws IOException {
            for (; !works.isEmpty(); works.remove()) {
                if (reader == null) {
                    reader = scanner.read(works.element(), 0);
                }
                RowBatch batch = reader.next();
                if (batch != null) {
                    return shaper.shape(batch, works.element(), reader.origin());
                }
                reader.close();
                reader = null;
            }
            return null;
        }

        @Override
        public void close() throws IOException {
            IOUtils.closeQuietly(reader);
            scanner.close();
        }
    }
}
