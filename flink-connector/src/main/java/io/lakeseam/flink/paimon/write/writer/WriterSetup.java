package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.paimon.write.NewUser;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.spill.TaskMemory;
import java.time.Duration;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.memory.MemoryManager;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.metrics.FlinkMetricRegistry;
import org.apache.paimon.metrics.MetricGroupImpl;
import org.apache.paimon.metrics.MetricRegistry;
import org.apache.paimon.options.ConfigOption;
import org.apache.paimon.options.MemorySize;
import org.apache.paimon.options.Options;

/** What a task gives its {@link TableWriter}. */
@Internal
public final class WriterSetup {
    final SinkTable table;
    final String user;
    private final Options options;
    NewUser newUser;
    boolean columnar;
    boolean overwrite;

    long checkpointMillis;
    int index;
    int parallelism = 1;

    /** The managed memory, if the writer has any. */
    long memory;

    long sequenceGap;
    Duration commitWait = Duration.ZERO;
    @Nullable MemoryManager managed;
    String[] spillDirectories = {System.getProperty("java.io.tmpdir")};
    LongConsumer spilled = bytes -> {};

    /** Where Paimon's metrics go. By default nobody sees them. */
    MetricRegistry metrics = MetricGroupImpl::new;

    /** The default suits the writers that a committer runs beside those of the tasks. */
    LongSupplier heapShare = () -> TaskMemory.HEAP / 16;

    public WriterSetup(SinkTable table, String user) {
        this.table = table;
        this.user = user;
        this.newUser = new NewUser(table, user, false);
        this.options = table.unwrap().coreOptions().toConfiguration();
    }

    public WriterSetup columnar(boolean columnar) {
        this.columnar = columnar;
        return this;
    }

    /** Says whether this job has made the user up, and not restored it. */
    public WriterSetup madeUpUser(boolean madeUp) {
        this.newUser = new NewUser(table, user, madeUp);
        return this;
    }

    public WriterSetup overwrite(boolean overwrite) {
        this.overwrite = overwrite;
        return this;
    }

    /** The interval of the job's checkpoints, or 0 if it takes none. */
    public WriterSetup checkpointed(long millis) {

        this.checkpointMillis = millis;
        return this;
    }

    /** Leaves that many sequence numbers of each bucket to other jobs, on the columnar engine. */
    public WriterSetup sequenceGap(long gap) {
        this.sequenceGap = gap;
        return this;
    }

    /**
     * How long to wait for a pending commit before a stale bucket is loaded again. One that is
     * loaded too early is only found stale once more.
     */
    public WriterSetup commitWait(Duration wait) {
        this.commitWait = wait;
        return this;
    }

    public WriterSetup task(int index, int parallelism) {
        this.index = index;
        this.parallelism = parallelism;
        return this;
    }

    /** Takes the budget from Flink's managed memory, in place of the table's write-buffer-size. */
    public WriterSetup managed(MemoryManager manager, long bytes) {
        this.managed = manager;
        this.memory = bytes;
        return this;
    }

    /**
     * Limits each buffer and cache whose size no option sets. The share falls when more writers
     * start in the slot.
     */
    public WriterSetup heapShare(LongSupplier bytes) {
        this.heapShare = bytes;
        return this;
    }

    public WriterSetup spill(String[] directories, LongConsumer spilled) {
        this.spillDirectories = directories.clone();
        this.spilled = spilled;
        return this;
    }

    public WriterSetup metrics(MetricGroup operator) {
        this.metrics = new FlinkMetricRegistry(operator);
        return this;
    }

    /** The part of the budget for open row groups. Append tables stream into many at once. */
    long rowGroupMemory() {
        return heapMemory() / (table.layout().hasPrimaryKey() ? 4 : 2);
    }

    /** The part for rows that wait on the heap, and for their sort index. */
    long bufferMemory() {
        return heapMemory() - rowGroupMemory();
    }

    /**
     * Managed memory lies off the heap. It holds sorted runs, which are made in a smaller heap
     * buffer.
     */
    long heapMemory() {
        return managed == null
                ? fitted(CoreOptions.WRITE_BUFFER_SIZE, 1)
                : Math.min(memory / 2, fitted(CoreOptions.SORT_SPILL_BUFFER_SIZE, 1));
    }

    /** An option's value, or if it is not set, its default cut to a part of the heap share. */
    long fitted(ConfigOption<MemorySize> size, int parts) {
        long fallback = Math.min(size.defaultValue().getBytes(), heapShare.getAsLong() / parts);
        return options.getOptional(size).map(MemorySize::getBytes).orElse(fallback);
    }
}
