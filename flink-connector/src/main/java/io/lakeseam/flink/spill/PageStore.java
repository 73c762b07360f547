package io.lakeseam.flink.spill;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** Pages in the order they were added: in memory while a budget allows, and then in a file. */
@Internal
public final class PageStore implements Closeable {
    private final SpillSpace space;
    private final @Nullable TaskMemory.Budget budget;
    private final List<RowPage> held = new ArrayList<>();
    private long heldBytes;
    private @Nullable SpillFile file;
    private int spilledPages;

    /**
     * @param budget null to hold no page in memory
     */
    public PageStore(SpillSpace space, @Nullable TaskMemory.Budget budget) {
        this.space = space;
        this.budget = budget;
    }

    /** Keeps the page itself, unless the store has no budget. */
    public void add(RowPage page) throws IOException {
        if (page.size() == 0) {
            return;
        }
        if (file == null && budget != null && budget.allows(heldBytes + page.heapBytes())) {
            held.add(page.trim());
            heldBytes += page.heapBytes();
        } else {
            held.add(page);
            spill();
        }
    }

    /** Moves the pages to the file if others need their memory. Call it before {@link #read}. */
    public void giveBackIfAsked() throws IOException {
        if (budget != null && budget.mustGiveBack(heldBytes)) {
            spill();
        }
    }

    private void spill() throws IOException {
        file = file == null ? space.newFile() : file;
        for (RowPage page : held) {
            page.writeTo(file.out());
            spilledPages++;
        }
        release();
    }

    private void release() {
        held.clear();
        heldBytes = 0;
        if (budget != null) {
            budget.release();
        }
    }

    /** Reads from the first page. Nothing may be added after this. */
    public BatchReader<RowPage> read() throws IOException {
        if (file == null) {
            Iterator<RowPage> pages = held.iterator();
            return () -> pages.hasNext() ? pages.next() : null;
        }
        DataInputStream in = file.read();
        return new BatchReader<>() {
            private int left = spilledPages;

            @Override
            public @Nullable RowPage next() throws IOException {
                if (left == 0) {
                    in.close();
                    return null;
                }
                left--;
                return RowPage.readFrom(in);
            }
        };
    }

    @Override
    public void close() throws IOException {
        release();
        if (file != null) {
            file.close();
        }
    }
}
