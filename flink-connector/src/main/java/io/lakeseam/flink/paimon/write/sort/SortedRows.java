package io.lakeseam.flink.paimon.write.sort;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.memory.MemorySegment;

/**
 * A pass over a key table's rows in key order. A row's bytes stay valid after the pass moves on.
 */
@Internal
public abstract class SortedRows {
    private static final int AHEAD = 64;

    /** The current row. The object is reused. */
    BinaryRow row;

    long sequence;

    /** False only if the row's key is certain to differ from that of the row before. */
    boolean mayRepeatKey = true;

    SortedRows(int arity) {
        this.row = new BinaryRow(arity);
    }

    public abstract boolean next() throws IOException;

    /** Sorts pages whose rows have consecutive sequence numbers. */
    public static SortedRows of(List<RowPage> pages, long firstSequence, KeyOrder order) {
        SortIndex index = new SortIndex(pages, order);
        RowPage[] all = pages.toArray(new RowPage[0]);
        MemorySegment[][] segments = new MemorySegment[all.length][];
        long[] sequences = new long[all.length];
        for (int i = 0; i < all.length; i++) {
            segments[i] = new MemorySegment[] {MemorySegment.wrap(all[i].bytes())};
            sequences[i] = i == 0 ? firstSequence : sequences[i - 1] + all[i - 1].size();
        }
        return new SortedRows(order.arity) {
            private int at = -1;

            /** Without it, the JIT compiler would drop the loads. */
            @SuppressWarnings("UnusedVariable")
            private int touched;

            /**
             * Touches the next rows' bytes, so that the CPU waits for their cache misses all at
             * once.
             */
            private void prefetch() {
                int sum = 0;
                for (int i = at; i < Math.min(at + AHEAD, index.size()); i++) {
                    RowPage page = all[index.page(i)];
                    int start = page.start(index.row(i));
                    int end = page.start(index.row(i) + 1);
                    sum +=
                            page.bytes()[start]
                                    + page.bytes()[(start + end) >>> 1]
                                    + page.bytes()[end - 1];
                }
                touched += sum;
            }

            @Override
            public boolean next() {
                if (++at >= index.size()) {
                    return false;
                }
                if (at % AHEAD == 0) {
                    prefetch();
                }
                int page = index.page(at);
                int inPage = index.row(at);
                row.pointTo(segments[page], all[page].start(inPage), all[page].length(inPage));
                sequence = sequences[page] + inPage;
                mayRepeatKey = index.mayRepeatKey(at);
                return true;
            }
        };
    }

    /** Appends the current row to a page of a run, with its sequence number after it. */
    public final void copyTo(RowPage page) {
        int start = page.usedBytes();
        int end = start + row.getSizeInBytes();
        byte[] bytes = page.reserve(end + 8);
        System.arraycopy(
                row.getSegments()[0].getArray(), row.getOffset(), bytes, start, end - start);
        Bytes.putLong(bytes, end, sequence);
        page.finishRow(end + 8);
    }

    /** Reads pages that {@link #copyTo} filled. */
    public static SortedRows of(BatchReader<RowPage> run, int arity) {
        PaimonPageRow view = new PaimonPageRow(arity);
        return new SortedRows(arity) {
            private @Nullable RowPage page = new RowPage(arity, 0);
            private int at;

            @Override
            public boolean next() throws IOException {
                while (page != null && at == page.size()) {
                    page = run.next();
                    at = 0;
                }
                if (page == null) {
                    return false;
                }
                int length = page.length(at) - 8;
                row = view.at(page.bytes(), page.start(at), length);
                sequence = Bytes.getLong(page.bytes(), page.start(at++) + length);
                return true;
            }
        };
    }

    public static SortedRows merge(List<SortedRows> inputs, KeyOrder order) throws IOException {
        if (inputs.size() == 1) {
            return inputs.get(0);
        }
        Comparator<SortedRows> byRow =
                (a, b) -> {
                    int rows = order.compare(a.row, b.row);
                    return rows != 0 ? rows : Long.compare(a.sequence, b.sequence);
                };
        PriorityQueue<SortedRows> waiting = new PriorityQueue<>(byRow);
        for (SortedRows input : inputs) {
            if (input.next()) {
                waiting.add(input);
            }
        }
        return new SortedRows(order.arity) {
            private @Nullable SortedRows current;

            @Override
            public boolean next() throws IOException {
                // Input that came in key order stays on one run, at one comparison a row.
                if (current == null || !current.next()) {
                    current = waiting.poll();
                } else if (!waiting.isEmpty() && byRow.compare(current, waiting.element()) > 0) {
                    SortedRows passed = current;
                    current = waiting.poll();
                    waiting.add(passed);
                }
                if (current == null) {
                    return false;
                }
                row = current.row;
                sequence = current.sequence;
                return true;
            }
        };
    }

    public final BinaryRow row() {
        return row;
    }

    public final long sequence() {
        return sequence;
    }

    /** Whether the current row has the same key as the one before it, which is given. */
    public final boolean repeatsKey(BinaryRow before, KeyOrder order) {
        return mayRepeatKey && order.sameKey(before, row);
    }
}
