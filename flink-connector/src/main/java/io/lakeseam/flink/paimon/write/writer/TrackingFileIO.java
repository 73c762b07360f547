package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.compat.StoreCalls;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * A table's file system that remembers the files made through it until they are handed over, so
 * that a failed writer can remove the rest.
 */
final class TrackingFileIO implements FileIO {
    private static final long serialVersionUID = 1L;

    private final FileIO files;
    private final ConcurrentHashMap<String, Path> own = new ConcurrentHashMap<>();

    TrackingFileIO(SinkTable table) {
        FileIO stored = table.unwrap().fileIO();
        this.files = table.isOnAnObjectStore() ? StoreCalls.underPaimonsLoader(stored) : stored;
    }

    /** From now on a commit may be tried with these files, so they are never deleted here. */
    void handOver(CommitMessage message) {
        DataIncrement data = ((CommitMessageImpl) message).newFilesIncrement();
        CompactIncrement compaction = ((CommitMessageImpl) message).compactIncrement();
        Stream.of(
                        data.newFiles(),
                        data.changelogFiles(),
                        compaction.compactAfter(),
                        compaction.changelogFiles())
                .flatMap(List::stream)
                .forEach(
                        file -> {
                            own.remove(file.fileName());
                            file.extraFiles().forEach(own::remove);
                        });
        Stream.of(data.newIndexFiles(), compaction.newIndexFiles())
                .flatMap(List::stream)
                .forEach(index -> own.remove(index.fileName()));
    }

    void deleteRest() {
        own.values().forEach(files::deleteQuietly);
        own.clear();
    }

    @Override
    public PositionOutputStream newOutputStream(Path path, boolean overwrite) throws IOException {
        own.put(path.getName(), path);
        return files.newOutputStream(path, overwrite);
    }

    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
        boolean deleted = files.delete(path, recursive);
        own.remove(path.getName());
        return deleted;
    }

    @Override
    public boolean isObjectStore() {
        return files.isObjectStore();
    }

    @Override
    public void configure(CatalogContext context) {
        files.configure(context);
    }

    @Override
    public SeekableInputStream newInputStream(Path path) throws IOException {
        return files.newInputStream(path);
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        return files.getFileStatus(path);
    }

    @Override
    public FileStatus[] listStatus(Path path) throws IOException {
        return files.listStatus(path);
    }

    @Override
    public boolean exists(Path path) throws IOException {
        return files.exists(path);
    }

    @Override
    public boolean mkdirs(Path path) throws IOException {
        return files.mkdirs(path);
    }

    @Override
    public boolean rename(Path from, Path to) throws IOException {
        return files.rename(from, to);
    }
}
