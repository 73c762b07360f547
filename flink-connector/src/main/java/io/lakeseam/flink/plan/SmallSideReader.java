package io.lakeseam.flink.plan;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.join.hash.SharedJoin;
import io.lakeseam.flink.join.hash.SharedTable;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.Supplier;
import javax.annotation.Nullable;
import org.apache.flink.util.IOUtils;

/** One reader's way to a join's small side: the shared table, and the tree that gives its rows. */
final class SmallSideReader implements SharedJoin.SmallSide, Closeable {
    private final SmallSideWork work;
    private final Supplier<RunContext> contexts;
    private final SharedTable table;
    private @Nullable RunContext context;

    /**
     * @param contexts makes a context for the side's tree
     */
    SmallSideReader(SmallSideWork work, Supplier<RunContext> contexts, TaskMemory.Budget budget) {
        this.work = work;
        this.contexts = contexts;
        this.table = SharedTable.open(work.id, work.parts.size(), budget);
    }

    @Override
    public SharedTable table() {
        return table;
    }

    @Override
    public BatchReader<?> read(int part) {
        RunContext run = context == null ? contexts.get() : context;
        context = run;
        BatchReader<?> rows = run.start(work.parts.get(part).withSmallSides(work.smallSides));
        return new BatchReader<RowBatch>() {
            @Override
            public @Nullable RowBatch next() throws IOException {
                return rows.next();
            }

            @Override
            public void close() {
                run.end();
            }
        };
    }

    /** The rows of all parts. None is opened before the first batch is read. */
    BatchReader<RowBatch> readAll() {
        return new BatchReader<>() {
            private int nextPart;
            private @Nullable BatchReader<?> part;

            @Override
            public @Nullable RowBatch next() throws IOException {
                while (true) {
                    RowBatch batch = part == null ? null : part.next();
                    if (batch != null) {
                        return batch;
                    }
                    close();
                    if (nextPart == work.parts.size()) {
                        return null;
                    }
                    part = read(nextPart++);
                }
            }

            @Override
            public void close() {
                IOUtils.closeQuietly(part);
                part = null;
            }
        };
    }

    @Override
    public void loaded() {
        IOUtils.closeQuietly(context);
        context = null;
    }

    @Override
    public void close() {
        loaded();
        table.close();
    }
}
