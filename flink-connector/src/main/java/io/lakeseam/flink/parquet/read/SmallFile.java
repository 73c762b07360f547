package io.lakeseam.flink.parquet.read;

import io.lakeseam.flink.compat.StoreCalls;
import java.io.IOException;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.fs.ByteArraySeekableStream;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.utils.IOUtils;

/** A small file of an object store, fetched whole. There each seek would cost a request. */
final class SmallFile extends LocalFileIO {
    private static final long serialVersionUID = 1L;
    private static final int MAX_BYTES = 256 << 10;

    private final byte[] bytes;

    private SmallFile(byte[] bytes) {
        this.bytes = bytes;
    }

    /** The file system through which to open the file. */
    static FileIO orStored(FormatReaderFactory.Context where) throws IOException {
        if (where.fileSize() > MAX_BYTES
                || !StoreCalls.isObjectStore(where.fileIO(), where.filePath())) {
            return where.fileIO();
        }
        byte[] bytes = new byte[(int) where.fileSize()];
        try (SeekableInputStream in = where.fileIO().newInputStream(where.filePath())) {
            IOUtils.readFully(in, bytes);
        }
        return new SmallFile(bytes);
    }

    @Override
    public SeekableInputStream newInputStream(Path path) {
        return new ByteArraySeekableStream(bytes);
    }
}
