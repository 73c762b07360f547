package io.lakeseam.e2e.support;

import io.lakeseam.e2e.stack.PlainSource;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.streaming.api.checkpoint.ListCheckpointed;
import org.apache.flink.table.data.RowData;

/** Gives a stream its rows in slices, with a checkpoint between each two, and perhaps one crash. */
public final class SlicedSource implements AutoCloseable {
    private static final Map<String, SlicedSource> ALL = new ConcurrentHashMap<>();

    private final String id = UUID.randomUUID().toString();
    private final List<RowData> rows;
    private final int slices;
    private final AtomicInteger crashAfter;

    /**
     * @param crashAfter the slice, counted from 1, after whose rows the task fails once
     */
    public SlicedSource(List<RowData> rows, int slices, int crashAfter) {
        this.rows = rows;
        this.slices = slices;
        this.crashAfter = new AtomicInteger(crashAfter);
        ALL.put(id, this);
    }

    public PlainSource<RowData> function() {
        return new Emitter(id);
    }

    @Override
    public void close() {
        ALL.remove(id);
    }

    /** The part that runs in the job. Its state is the number of slices that it has emitted. */
    @SuppressWarnings("deprecation")
    static final class Emitter implements PlainSource<RowData>, ListCheckpointed<Integer> {
        private static final long serialVersionUID = 1L;
        private final String id;
        private int emitted;
        private transient Object lock;
        private volatile boolean cancelled;

        Emitter(String id) {
            this.id = id;
        }

        @Override
        public void run(SourceContext<RowData> out) throws InterruptedException {
            SlicedSource source = ALL.get(id);
            int size = source.rows.size();
            synchronized (out.getCheckpointLock()) {
                while (!cancelled && emitted < source.slices) {
                    source.rows
                            .subList(
                                    size * emitted / source.slices,
                                    size * ++emitted / source.slices)
                            .forEach(out::collect);
                    if (source.crashAfter.compareAndSet(emitted, -1)) {
                        throw new FaultyFiles.Crash();
                    }
                    if (emitted < source.slices) {
                        lock = out.getCheckpointLock();
                        lock.wait();
                    }
                }
            }
        }

        @Override
        public List<Integer> snapshotState(long checkpoint, long time) {
            if (lock != null) {
                lock.notifyAll();
            }
            return List.of(emitted);
        }

        @Override
        public void restoreState(List<Integer> state) {
            state.forEach(count -> emitted = count);
        }

        @Override
        public void cancel() {
            cancelled = true;
        }
    }
}
