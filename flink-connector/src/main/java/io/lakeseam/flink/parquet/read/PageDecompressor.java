package io.lakeseam.flink.parquet.read;

import com.github.luben.zstd.ZstdDecompressCtx;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import javax.annotation.Nullable;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.shade.org.apache.parquet.bytes.BytesInput;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV1;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPageV2;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReader;
import org.apache.paimon.shade.org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.paimon.shade.org.apache.parquet.compression.CompressionCodecFactory.BytesInputCompressor;
import org.apache.paimon.shade.org.apache.parquet.compression.CompressionCodecFactory.BytesInputDecompressor;
import org.apache.paimon.shade.org.apache.parquet.hadoop.CodecFactory;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.CompressionCodecName;

/**
 * Decompresses a file's pages. Parquet asks for that as soon as it has found a page. For a zstd
 * page that a decoder reads, this puts the work off until the page's values are wanted. It also
 * keeps one context, where Parquet opens a stream for each page.
 */
final class PageDecompressor implements CompressionCodecFactory {
    private static final int NOT_PACKED = -1;

    private final CodecFactory others = new CodecFactory(new Configuration(false), 0);
    private @Nullable ZstdDecompressCtx zstd;
    private boolean defers;
    private int owedSize;

    @Override
    public BytesInputCompressor getCompressor(CompressionCodecName codec) {
        return others.getCompressor(codec);
    }

    @Override
    public BytesInputDecompressor getDecompressor(CompressionCodecName codec) {
        return codec == CompressionCodecName.ZSTD ? new Zstandard() : others.getDecompressor(codec);
    }

    /** The next page, or null at the end. */
    @Nullable
    PackedPage readPacked(PageReader pages) {
        owedSize = NOT_PACKED;
        defers = true;
        try {
            DataPage page = pages.readPage();
            return page == null ? null : new PackedPage(page, owedSize);
        } finally {
            defers = false;
        }
    }

    private BytesInput inflate(BytesInput page, int size) throws IOException {
        if (size == NOT_PACKED) {
            return page;
        }
        ByteBuffer packed = PageInput.onHeap(page);
        byte[] plain = TaskMemory.READERS.cache.pages.get(packed, () -> decompress(packed, size));
        checkSize(plain.length - PageInput.SLACK, size);
        return BytesInput.from(plain, 0, size);
    }

    private byte[] decompress(ByteBuffer packed, int size) throws IOException {
        zstd = zstd == null ? new ZstdDecompressCtx() : zstd;
        byte[] plain = new byte[size + PageInput.SLACK];
        int from = packed.arrayOffset() + packed.position();
        int length =
                zstd.decompressByteArray(plain, 0, size, packed.array(), from, packed.remaining());
        checkSize(length, size);
        return plain;
    }

    private static void checkSize(int length, int size) throws IOException {
        if (length != size) {
            throw new IOException("a page has " + length + " bytes, and its header says " + size);
        }
    }

    @Override
    public void release() {
        others.release();
        if (zstd != null) {
            zstd.close();
            zstd = null;
        }
    }

    /** A page whose values may still be compressed. */
    final class PackedPage {
        final DataPage header;
        private final int size;

        private PackedPage(DataPage header, int size) {
            this.header = header;
            this.size = size;
        }

        PageInput unpack() throws IOException {
            BytesInput packed =
                    header instanceof DataPageV2
                            ? ((DataPageV2) header).getData()
                            : ((DataPageV1) header).getBytes();
            return new PageInput(inflate(packed, size));
        }
    }

    private final class Zstandard implements BytesInputDecompressor {
        @Override
        public BytesInput decompress(BytesInput page, int size) throws IOException {
            owedSize = size;
            return defers ? page : inflate(page, size);
        }

        @Override
        public void decompress(ByteBuffer page, int packedSize, ByteBuffer into, int size) {
            throw new UnsupportedOperationException("Parquet calls this only for direct buffers.");
        }

        @Override
        public void release() {}
    }
}
