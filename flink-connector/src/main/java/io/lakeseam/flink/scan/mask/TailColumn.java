package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.types.logical.LogicalType;

/** One column of a tail's first rows. It never changes, and a longer one shares its full chunks. */
final class TailColumn {
    static final int CHUNK_ROWS = 1024;

    final List<Vector> chunks;
    final LogMark end;
    final long bytes;

    private TailColumn(List<Vector> chunks, LogMark end, long bytes) {
        this.chunks = chunks;
        this.end = end;
        this.bytes = bytes;
    }

    /** Adds rows to the first rows of another column. */
    static final class Builder {
        private final LogicalType type;
        private final long maxRows;
        private final List<Vector> chunks = new ArrayList<>();
        private Vector last;
        private int rows;
        private long fullBytes;

        /**
         * @param kept how many rows to take of the chunks
         * @param more at least as many rows as will be added
         */
        Builder(LogicalType type, List<Vector> before, int kept, long more) {
            this.type = type;
            this.maxRows = kept + more;
            this.last = new Vector(type);
            for (Vector full : before.subList(0, kept / CHUNK_ROWS)) {
                chunks.add(full);
                fullBytes += full.heapBytes();
                rows += CHUNK_ROWS;
            }
            while (rows < kept) {
                int index = nextIndex();
                last.copy(index, before.get(kept / CHUNK_ROWS), index);
            }
        }

        /** Counts one more row, and returns its index in the last chunk. */
        private int nextIndex() {
            if (rows % CHUNK_ROWS == 0) {
                fullBytes += last.seal().heapBytes();
                last = new Vector(type).reset((int) Math.min(CHUNK_ROWS, maxRows - rows));
                chunks.add(last);
            }
            return rows++ % CHUNK_ROWS;
        }

        void add(RowPage page, int field) {
            for (int row = 0; row < page.size(); row++) {
                int index = nextIndex();
                page.copy(row, field, last, index);
            }
        }

        long bytes() {
            return fullBytes + last.heapBytes();
        }

        TailColumn build(LogMark end) {
            last.seal();
            return new TailColumn(List.copyOf(chunks), end, bytes());
        }
    }
}
