package io.lakeseam.flink.lookup.rows;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.CompressionType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteOptions;

/**
 * Rows in a RocksDB on local disk, which is in Fluss's jar. It keeps no log, since a cache is
 * loaded again after a crash.
 *
 * <p>A row is stored under its lookup key. If rows can share that, the primary key or a number
 * follows it, and a second entry leads from the primary key to the lookup key.
 */
final class DiskRows implements RowStore {
    /** It has two write buffers and a block cache of this size, off the heap. */
    private static final long BUFFER_BYTES = 32 << 20;

    /**
     * Starts the second entry. A lookup key starts with 0, as every binary row that is an insert.
     */
    private static final byte[] BY_IDENTITY = {1};

    private final Object table;
    private final RowCodec codec;
    private final Path directory;
    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private final WriteOptions unlogged;
    private final RocksDB db;
    private long size;
    private long bytes;

    /**
     * @param table names the table in errors
     */
    DiskRows(Object table, RowCodec codec, Path directory) {
        this.table = table;
        this.codec = codec;
        this.directory = directory;
        RocksDB.loadLibrary();
        this.unlogged = own(new WriteOptions()).setDisableWAL(true);
        Options options =
                own(new Options())
                        .setCreateIfMissing(true)
                        .setWriteBufferSize(BUFFER_BYTES)
                        .setCompressionType(CompressionType.NO_COMPRESSION)
                        .setLevelCompactionDynamicLevelBytes(true)
                        .setTableFormatConfig(
                                new BlockBasedTableConfig()
                                        .setFilterPolicy(own(new BloomFilter()))
                                        .setBlockCache(own(new LRUCache(BUFFER_BYTES))));
        try {
            this.db = own(RocksDB.open(options, directory.toString()));
        } catch (RocksDBException e) {
            close();
            throw failed(e);
        }
    }

    private <T extends AutoCloseable> T own(T resource) {
        resources.push(resource);
        return resource;
    }

    @Override
    public void put(RowData values) {
        byte[] key = codec.key(values);
        byte[] row = codec.row(values);
        remove(values);
        try {
            if (codec.isUnique) {
                db.put(unlogged, key, row);
            } else if (codec.hasIdentity) {
                byte[] identity = codec.identity(values);
                db.put(unlogged, join(BY_IDENTITY, identity), key);
                db.put(unlogged, join(key, identity), row);
            } else {
                db.put(
                        unlogged,
                        join(key, ByteBuffer.allocate(Long.BYTES).putLong(size).array()),
                        row);
            }
        } catch (RocksDBException e) {
            throw failed(e);
        }
        size++;
        bytes += row.length;
    }

    @Override
    public void remove(RowData values) {
        if (!codec.hasIdentity) {
            return;
        }
        byte[] identity = codec.identity(values);
        try {
            if (codec.isUnique) {
                delete(identity);
                return;
            }
            byte[] key = db.get(join(BY_IDENTITY, identity));
            if (key != null) {
                db.delete(unlogged, join(BY_IDENTITY, identity));
                delete(join(key, identity));
            }
        } catch (RocksDBException e) {
            throw failed(e);
        }
    }

    private void delete(byte[] place) throws RocksDBException {
        byte[] old = db.get(place);
        if (old != null) {
            db.delete(unlogged, place);
            size--;
            bytes -= old.length;
        }
    }

    @Override
    public List<RowData> find(byte[] key, RowCodec callers) {
        try {
            if (codec.isUnique) {
                byte[] row = db.get(key);
                return row == null ? List.of() : List.of(callers.wrap(row));
            }
            List<RowData> rows = new ArrayList<>();
            try (RocksIterator entries = db.newIterator()) {
                // A binary row gives its own length, so no key is the start of another.
                for (entries.seek(key);
                        entries.isValid() && startsWith(entries.key(), key);
                        entries.next()) {
                    rows.add(callers.wrap(entries.value()));
                }
                entries.status();
            }
            return rows;
        } catch (RocksDBException e) {
            throw failed(e);
        }
    }

    private static boolean startsWith(byte[] bytes, byte[] start) {
        return bytes.length >= start.length
                && Arrays.equals(bytes, 0, start.length, start, 0, start.length);
    }

    private static byte[] join(byte[] first, byte[] second) {
        return ByteBuffer.allocate(first.length + second.length).put(first).put(second).array();
    }

    private LakeseamException failed(RocksDBException e) {
        return unavailable(
                e,
                "Cannot keep the cache of %s in %s: %s. Free disk space there, or choose another directory with io.tmp.dirs.",
                table,
                directory,
                Failures.reason(e));
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(resources);
        resources.clear();
    }
}
