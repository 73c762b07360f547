package io.lakeseam.flink.fluss.kv;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussClient;
import io.lakeseam.flink.fluss.FlussRows;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.FlussTypes;
import io.lakeseam.flink.spill.SpillSpace;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.client.metadata.KvSnapshotMetadata;
import org.apache.fluss.fs.FSDataInputStream;
import org.apache.fluss.fs.FsPath;
import org.apache.fluss.fs.FsPathAndFileName;
import org.apache.fluss.memory.MemorySegment;
import org.apache.fluss.metadata.Schema;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rocksdb.RocksDBHandle;
import org.apache.fluss.row.DataGetters;
import org.apache.fluss.row.decode.FixedSchemaDecoder;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/** Downloads one bucket's KV snapshot and reads its rows in key order. */
@Internal
public final class KvSnapshotReader implements BatchReader<RowPage> {
    private static final int DOWNLOAD_BYTES = 4 << 20;

    private final FlussTable table;
    private final RowType wanted;
    private final RowEncoder encoder;
    private final Map<Integer, Function<byte[], ColumnRow>> decoders = new HashMap<>();
    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private final RocksIterator values;

    private KvSnapshotReader(FlussTable table, RowType wanted, Path directory) throws IOException {
        this.table = table;
        this.wanted = wanted;
        this.encoder = new RowEncoder(wanted);
        own(() -> FileUtils.deleteDirectory(directory.toFile()));
        try {
            RocksDB.loadLibrary();
            DBOptions options = own(new DBOptions());
            ColumnFamilyOptions family = own(new ColumnFamilyOptions());
            RocksDBHandle handle =
                    own(new RocksDBHandle(directory.toFile(), options, family, true));
            handle.openDB();
            this.values =
                    own(handle.getDb().newIterator(own(new ReadOptions()).setFillCache(false)));
            values.seekToFirst();
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Empty if the snapshot has expired. */
    public static Optional<KvSnapshotReader> open(
            FlussTable table, TableBucket bucket, long snapshotId, RowType wanted, SpillSpace space)
            throws IOException {
        Optional<KvSnapshotMetadata> snapshot = KvBaselines.describe(table, bucket, snapshotId);
        if (snapshot.isEmpty()) {
            return Optional.empty();
        }
        String chosen = table.scanner().downloadDirectory;
        Path directory =
                chosen == null
                        ? space.newDirectory()
                        : Files.createTempDirectory(
                                Files.createDirectories(Path.of(chosen)), "lakeseam-");
        BooleanSupplier expired = () -> !KvBaselines.exists(table, bucket, snapshotId);
        boolean whole = false;
        try {
            for (FsPathAndFileName file : snapshot.get().getSnapshotFiles()) {
                Path target = directory.resolve(file.getFileName());
                if (!download(table, file.getPath(), target, expired)) {
                    return Optional.empty();
                }
            }
            whole = true;
        } finally {
            if (!whole) {
                FileUtils.deleteDirectory(directory.toFile());
            }
        }
        return Optional.of(new KvSnapshotReader(table, wanted, directory));
    }

    /**
     * Downloads a file piece by piece, so that the deadline bounds a stall and not the size of the
     * file. False if the snapshot has expired.
     *
     * @param expired asked when the file is missing, since storage that is down looks the same
     */
    private static boolean download(
            FlussTable table, FsPath source, Path target, BooleanSupplier expired)
            throws IOException {
        String what = "download " + source + " of " + table.name();
        Predicate<Throwable> gone =
                error ->
                        Failures.causedBy(error, FileNotFoundException.class)
                                && expired.getAsBoolean();
        try (OutputStream out = Files.newOutputStream(target)) {
            for (long position = 0; ; position += DOWNLOAD_BYTES) {
                long from = position;
                Optional<byte[]> piece =
                        table.cluster().callOrEmpty(what, fluss -> read(fluss, source, from), gone);
                if (piece.isEmpty()) {
                    return false;
                }
                out.write(piece.get());
                if (piece.get().length < DOWNLOAD_BYTES) {
                    return true;
                }
            }
        }
    }

    private static byte[] read(FlussClient fluss, FsPath source, long from) throws IOException {
        fluss.prepareRemoteStorage();
        if (from >= source.getFileSystem().getFileStatus(source).getLen()) {
            return new byte[0];
        }
        try (FSDataInputStream in = source.getFileSystem().open(source)) {
            in.seek(from);
            return in.readNBytes(DOWNLOAD_BYTES);
        }
    }

    private <T extends AutoCloseable> T own(T resource) {
        resources.push(resource);
        return resource;
    }

    @Override
    public @Nullable RowPage next() throws IOException {
        RowPage page = encoder.newPage();
        for (; values.isValid() && !page.isFull(); values.next()) {
            byte[] value = values.value();
            // A value starts with the two bytes of its schema version.
            int version = (value[0] & 0xFF) | value[1] << 8;
            encoder.append(decoders.computeIfAbsent(version, this::newDecoder).apply(value), page);
        }
        try {
            // An iterator that hit a damaged file looks like one that has ended.
            values.status();
        } catch (RocksDBException e) {
            throw new IOException("A KV snapshot of " + table.name() + " is damaged.", e);
        }
        return page.size() == 0 ? null : page;
    }

    private Function<byte[], ColumnRow> newDecoder(int version) {
        Schema schema = table.schema(version);
        FixedSchemaDecoder decoder = new FixedSchemaDecoder(table.config().getKvFormat(), schema);
        RowType stored = FlussTypes.toFlink(schema.getRowType());
        Function<DataGetters, ColumnRow> view = new FlussRows(table.name()).view(stored, wanted);
        return value -> view.apply(decoder.decode(MemorySegment.wrap(value)));
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(resources);
        resources.clear();
    }
}
