package io.lakeseam.flink.compat;

import java.io.IOException;
import java.util.Objects;
import org.apache.paimon.fs.SeekableInputStream;

/**
 * Buffers the small reads of a local file. Paimon's stream makes a system call for each read, and
 * Parquet's page indexes and Avro's headers are read one byte at a time.
 */
final class BufferedFile extends SeekableInputStream {
    private static final int BUFFER_BYTES = 8 << 10;

    /** The JDK copies each read through native memory of its size. */
    private static final int LARGEST_READ = 64 << 10;

    private final SeekableInputStream file;
    private final byte[] buffer = new byte[BUFFER_BYTES];

    /** Where the buffer's bytes start in the file. The file's own position is at their end. */
    private long start;

    private int length;

    /** The next byte's place in the buffer. */
    private int next;

    /**
     * @param file must be at its start
     */
    BufferedFile(SeekableInputStream file) {
        this.file = file;
    }

    @Override
    public long getPos() {
        return start + next;
    }

    @Override
    public void seek(long position) throws IOException {
        if (position >= start && position <= start + length) {
            next = (int) (position - start);
        } else {
            file.seek(position);
            emptyAt(position);
        }
    }

    private void emptyAt(long position) {
        start = position;
        length = 0;
        next = 0;
    }

    /** False at the end of the file. */
    private boolean fill() throws IOException {
        if (next == length) {
            emptyAt(getPos());
            length = Math.max(0, file.read(buffer, 0, BUFFER_BYTES));
        }
        return next < length;
    }

    @Override
    public int read() throws IOException {
        return fill() ? buffer[next++] & 0xFF : -1;
    }

    /** As with the file's own stream, only the end of the file cuts a read short. */
    @Override
    public int read(byte[] into, int offset, int wanted) throws IOException {
        Objects.checkFromIndexSize(offset, wanted, into.length);
        int done = 0;
        while (done < wanted) {
            int count = readSome(into, offset + done, wanted - done);
            if (count < 0) {
                return done == 0 ? -1 : done;
            }
            done += count;
        }
        return done;
    }

    private int readSome(byte[] into, int offset, int wanted) throws IOException {
        if (next == length && wanted >= BUFFER_BYTES) {
            int count = file.read(into, offset, Math.min(wanted, LARGEST_READ));
            emptyAt(getPos() + Math.max(0, count));
            return count;
        }
        if (!fill()) {
            return -1;
        }
        int count = Math.min(wanted, length - next);
        System.arraycopy(buffer, next, into, offset, count);
        next += count;
        return count;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
