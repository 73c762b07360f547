package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/**
 * The hash table of a join's small side, of which a TaskManager has one for all of a job's readers.
 *
 * <p>The side comes in parts. Each reader that needs the table reads parts until none is left, and
 * then waits for the others. A reader that fails puts its part back, so nobody waits for a reader
 * that has gone. If the rows outgrow the budget, the table is given up. Once it is whole, it keeps
 * its memory, since every later split would have to read the side again.
 */
@Internal
public final class SharedTable implements Closeable {
    private static final Map<String, SharedTable> OPEN = new HashMap<>();

    private final String id;
    private final TaskMemory.Budget budget;
    private final Deque<Integer> unread = new ArrayDeque<>();
    private final List<RowPage> pages = new ArrayList<>();
    private int unfinished;
    private long bytes;
    private boolean givenUp;
    private @Nullable BuildTable table;
    private int users;

    private SharedTable(String id, int parts, TaskMemory.Budget budget) {
        this.id = id;
        this.budget = budget;
        this.unfinished = parts;
        IntStream.range(0, parts).forEach(unread::add);
    }

    /**
     * The table with that id, which the caller must close once.
     *
     * @param budget is used only if the table is new
     */
    public static SharedTable open(String id, int parts, TaskMemory.Budget budget) {
        synchronized (OPEN) {
            SharedTable shared =
                    OPEN.computeIfAbsent(id, absent -> new SharedTable(id, parts, budget));
            shared.users++;
            return shared;
        }
    }

    /**
     * Helps to read the parts, and gives the table for the calling thread. Null if it was given up.
     */
    @Nullable
    BuildTable load(JoinInput side, IntFunction<BatchReader<?>> parts) throws IOException {
        for (Integer part = takePart(); part != null; part = takePart()) {
            List<RowPage> own = new ArrayList<>();
            try (BatchReader<?> rows = parts.apply(part)) {
                read(rows, side, own);
            } catch (IOException | RuntimeException | Error e) {
                putBack(part, own, side);
                throw e;
            }
            finish(own);
        }
        return indexed(side);
    }

    /** Null once all parts have been read, or the table was given up. */
    private synchronized @Nullable Integer takePart() {
        try {
            while (!givenUp && unread.isEmpty() && unfinished > 0) {
                wait();
            }
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
        return givenUp ? null : unread.poll();
    }

    private void read(BatchReader<?> rows, JoinInput side, List<RowPage> into) throws IOException {
        RowPage page = new RowPage(side.arity, 1024);
        for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
            Failures.checkInterrupted();
            for (int i = 0; i < batch.size(); i++) {
                side.encoder.append(batch.row(i), page);
                if (page.isFull()) {
                    if (!keep(page, side, into)) {
                        return;
                    }
                    page = side.encoder.newPage();
                }
            }
        }
        keep(page, side, into);
    }

    private synchronized boolean keep(RowPage page, JoinInput side, List<RowPage> into) {
        into.add(page.trim());
        bytes += weight(page, side);
        if (!givenUp && !budget.allows(bytes)) {
            giveUp();
        }
        return !givenUp;
    }

    /** The page, and its rows' share of the index. */
    private static long weight(RowPage page, JoinInput side) {
        return page.heapBytes() + (side.keys.isNumber() ? 48L : 192L) * page.size();
    }

    private synchronized void putBack(int part, List<RowPage> own, JoinInput side) {
        own.forEach(page -> bytes -= weight(page, side));
        unread.add(part);
        notifyAll();
    }

    private synchronized void finish(List<RowPage> own) {
        pages.addAll(givenUp ? List.of() : own);
        unfinished--;
        notifyAll();
    }

    private synchronized @Nullable BuildTable indexed(JoinInput side) {

        if (!givenUp && table == null) {
            table = BuildTable.of(pages, side);
            pages.clear();
        }
        return table == null ? null : table.share();
    }

    private synchronized void giveUp() {
        givenUp = true;
        table = null;
        pages.clear();
        budget.release();
        notifyAll();
    }

    @Override
    public void close() {
        synchronized (OPEN) {
            if (--users > 0) {
                return;
            }
            OPEN.remove(id);
        }
        giveUp();
    }
}
