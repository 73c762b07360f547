package io.lakeseam.flink.source.split;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.plan.SplitWork;
import io.lakeseam.flink.scan.WorkReader;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * One bucket's work, or a share of it. It is either in its {@link History} or following its {@link
 * Log}.
 */
@Internal
public abstract class ScanSplit implements LakeseamSplit {
    /** What a checkpoint has in place of the offset to follow from, for a split that ends. */
    private static final long BOUNDED = -1;

    private final String id;
    private final BucketWork work;

    private ScanSplit(String id, BucketWork work) {
        this.id = id;
        this.work = work;
    }

    public static History bounded(String id, BucketWork work) {
        return new History(id, work, 0, null);
    }

    /** A recreated partition has the old one's name, so the split's id has the partition's. */
    public static ScanSplit following(BucketWork work) {
        Long partition = requireNonNull(work.tail()).bucket().getPartitionId();
        return following(work.name() + "@" + requireNonNullElse(partition, 0L), work);
    }

    /**
     * A key table's tail is part of its history, so that none of it can be late. Any other tail is
     * just the start of the log.
     */
    public static ScanSplit following(String id, BucketWork work) {
        Tail tail = requireNonNull(work.tail());
        return work.use() != BucketWork.TailUse.REPLAY
                ? following(id, work, 0, tail.stop())
                : following(id, work.with(work.parts(), tail.none(), work.use()), 0, tail.start());
    }

    private static ScanSplit following(String id, BucketWork work, long position, long offset) {
        // The log's split has no files, so that its restore needs no snapshot that may have
        // expired.
        Log log =
                new Log(
                        id,
                        work.with(List.of(), requireNonNull(work.tail()).none(), work.use()),
                        offset);
        return work.isEmpty() ? log : new History(id, work, position, log);
    }

    @Override
    public String splitId() {
        return id;
    }

    public BucketWork work() {
        return work;
    }

    @Override
    public long bytes() {
        return work.bytes();
    }

    @Override
    public String toString() {
        return id;
    }

    /** Rows that are in no time order: lake files and a tail. */
    public static final class History extends ScanSplit implements PlanSplit<History> {
        /** How far the work has been read, as {@link WorkReader#position} counts. */
        public final long position;

        /** What the split becomes once its history has been read, or null if it ends. */
        public final @Nullable Log then;

        private History(String id, BucketWork work, long position, @Nullable Log then) {
            super(id, work);
            this.position = position;
            this.then = then;
        }

        @Override
        public SplitWork input() {
            return SplitWork.of(work(), position);
        }

        @Override
        public History at(SplitWork reached) {
            return new History(splitId(), work(), reached.position, then);
        }

        @Override
        public boolean follows() {
            return then != null;
        }
    }

    /** A bucket's log from an offset on, for ever. */
    public static final class Log extends ScanSplit {
        public final long offset;

        private Log(String id, BucketWork work, long offset) {
            super(id, work);
            this.offset = offset;
        }

        /** Once the server has answered for the log, offsets that expire would leave a gap. */
        public Log fetchedTo(long next) {
            return new Log(splitId(), work().startingAtEarliest(false), next);
        }

        @Override
        public boolean hasHistory() {
            return false;
        }

        @Override
        public boolean follows() {
            return true;
        }
    }

    /**
     * A split of Fluss's source that may still have history. That source notes the end of a history
     * only at the bucket's first log record, which an idle bucket never has. A reader turns this
     * split into its log before any checkpoint.
     */
    public static final class Unconfirmed extends ScanSplit {
        /** How many rows of the work Fluss's source has emitted. */
        public final long emitted;

        public final Log then;

        Unconfirmed(BucketWork history, long emitted, Log then) {
            super(then.splitId(), history);
            this.emitted = emitted;
            this.then = then;
        }
    }

    /**
     * The id, the work, the position and the offset to follow from. Version 3 adds a flag to each
     * lake part and tail. Since then a columnar part may have several files, which are merged, a
     * part may end at a time, a tail may be replayed after its KV snapshot or reduced to its net
     * changes, and parts may stand for records of the log.
     */
    public static final class Serializer extends StateSerializer<ScanSplit> {
        public Serializer() {
            super("a scan split", 1, 3);
        }

        @Override
        protected void write(ScanSplit split, DataOutputView out) throws IOException {
            out.writeUTF(split.id);
            split.work.writeTo(out);
            Log log = split.hasHistory() ? ((History) split).then : (Log) split;
            out.writeLong(split.hasHistory() ? ((History) split).position : 0);
            out.writeLong(log == null ? BOUNDED : log.offset);
        }

        @Override
        protected ScanSplit read(int stored, DataInputView in) throws IOException {
            String id = in.readUTF();
            BucketWork work = BucketWork.readFrom(stored, in);
            long position = in.readLong();
            // A columnar part's positions are places in its file, whatever was skipped.
            BucketWork marked =
                    work.begunWithSkips(
                            part ->
                                    stored == 1
                                            && !work.parts().get(part).isColumnar()
                                            && WorkReader.isWithin(position, part));
            long offset = in.readLong();
            return offset == BOUNDED
                    ? new History(id, marked, position, null)
                    : following(id, marked, position, offset);
        }
    }
}
