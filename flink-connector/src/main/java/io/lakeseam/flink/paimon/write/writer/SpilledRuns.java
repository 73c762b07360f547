package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.spill.SpillFile;
import io.lakeseam.flink.spill.SpillSpace;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.runtime.io.disk.RandomAccessInputView;
import org.apache.flink.runtime.io.disk.SimpleCollectingOutputView;
import org.apache.flink.runtime.memory.ListMemorySegmentSource;
import org.apache.flink.runtime.memory.MemoryAllocationException;
import org.apache.flink.runtime.memory.MemoryManager;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.compression.BlockCompressionFactory;
import org.apache.paimon.compression.BlockCompressor;

/**
 * Holds the rows that a writer has no heap for, as runs of pages: in managed memory while there is
 * some, and then on disk.
 */
final class SpilledRuns implements Closeable {
    private final SpillSpace space;
    private final boolean spillable;
    private final int maxRuns;
    private final @Nullable BlockCompressionFactory codec;
    private final @Nullable MemoryManager managed;
    private long freeSegments;

    SpilledRuns(WriterSetup setup) {
        CoreOptions options = setup.table.unwrap().coreOptions();
        long cap = options.writeBufferSpillDiskSize().getBytes();
        this.space = new SpillSpace(setup.table, setup.spillDirectories, cap, setup.spilled);
        this.spillable = options.writeBufferSpillable();
        // Merging holds a page of each run.
        long fitting = Math.max(2, setup.heapMemory() / (4 * RowPage.TARGET_BYTES));
        this.maxRuns = (int) Math.min(options.localSortMaxNumFileHandles(), fitting);
        // Compression costs more than it saves on a local disk, so it is on only if asked for.
        this.codec =
                options.toConfiguration().contains(CoreOptions.SPILL_COMPRESSION)
                        ? BlockCompressionFactory.create(options.spillCompressOptions())
                        : null;
        this.managed = setup.managed;
        this.freeSegments =
                managed == null ? 0 : (setup.memory - setup.heapMemory()) / managed.getPageSize();
    }

    /** A run for up to that many bytes, or null if the bucket must be written out instead. */
    @Nullable
    Run open(long bytes, int runsSoFar) throws IOException {
        if (runsSoFar >= maxRuns) {
            return null;
        }
        if (managed != null && bytes / managed.getPageSize() + 2 <= freeSegments) {
            try {
                return new InMemory(
                        managed,
                        managed.allocatePages(this, (int) (bytes / managed.getPageSize()) + 2));
            } catch (MemoryAllocationException e) {
                throw new IOException(
                        "Flink did not give the sink its share of managed memory.", e);
            }
        }
        return spillable ? new OnDisk() : null;
    }

    @Override
    public void close() throws IOException {
        if (managed != null) {
            managed.releaseAll(this);
        }
        space.close();
    }

    /** Pages that are written once, and then read once. */
    abstract static class Run implements Closeable {
        private int pages;

        abstract void write(RowPage page) throws IOException;

        abstract BatchReader<RowPage> reader() throws IOException;

        void finish() throws IOException {}

        final void add(RowPage page) throws IOException {
            write(page);
            pages++;
        }

        final BatchReader<RowPage> read() throws IOException {
            BatchReader<RowPage> reader = reader();
            return () -> pages-- > 0 ? reader.next() : null;
        }
    }

    private final class InMemory extends Run {
        private final MemoryManager manager;
        private final List<MemorySegment> segments;
        private final ArrayList<MemorySegment> filled = new ArrayList<>();
        private final SimpleCollectingOutputView out;

        InMemory(MemoryManager manager, List<MemorySegment> segments) {
            this.manager = manager;
            this.segments = segments;
            this.out =
                    new SimpleCollectingOutputView(
                            filled,
                            new ListMemorySegmentSource(new ArrayList<>(segments)),
                            manager.getPageSize());
            freeSegments -= segments.size();
        }

        @Override
        void write(RowPage page) throws IOException {
            page.writeTo(out);
        }

        @Override
        BatchReader<RowPage> reader() {
            RandomAccessInputView in = new RandomAccessInputView(filled, manager.getPageSize());
            return () -> RowPage.readFrom(in);
        }

        @Override
        public void close() {
            freeSegments += segments.size();
            manager.release(segments);
            segments.clear();
        }
    }

    private final class OnDisk extends Run {
        private final SpillFile file = space.newFile();

        @Override
        void write(RowPage page) throws IOException {
            if (codec == null) {
                page.writeTo(file.out());
                return;
            }
            DataOutputSerializer plain = new DataOutputSerializer((int) page.heapBytes());
            page.writeTo(plain);
            BlockCompressor compressor = codec.getCompressor();
            byte[] block = new byte[compressor.getMaxCompressedSize(plain.length())];
            file.out().writeInt(plain.length());
            int length = compressor.compress(plain.getSharedBuffer(), 0, plain.length(), block, 0);
            Bytes.write(Arrays.copyOf(block, length), file.out());
        }

        @Override
        void finish() throws IOException {
            file.finish();
        }

        @Override
        BatchReader<RowPage> reader() throws IOException {
            DataInputStream in = file.read();
            return () -> {
                if (codec == null) {
                    return RowPage.readFrom(in);
                }
                byte[] plain = new byte[in.readInt()];
                byte[] block = Bytes.read(in);
                codec.getDecompressor().decompress(block, 0, block.length, plain, 0);
                return RowPage.readFrom(new DataInputDeserializer(plain));
            };
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }
}
