package io.lakeseam.flink.paimon.write.writer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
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

    TrackingFileIO(FileIO files) {
        this.files = files;
    }

    /** From now on a commit may be tried with these files, so they are never deleted here. */
    void handOver(CommitMessage message) {
        DataIncrement data = ((CommitMessageImpl) message).newFilesIncrement();
        CompactIncrement compaction = ((CommitMessageImpl) message).compactIncrement();
        List<DataFileMeta> kept = new ArrayList<>(data.newFiles());
        kept.addAll(data.changelogFiles());
        kept.addAll(compaction.compactAfter());
        kept.addAll(compaction.changelogFiles());
        for (DataFileMeta file : kept) {
            own.remove(file.fileName());
            file.extraFiles().forEach(own::remove);
        }
        data.newIndexFiles().forEach(index -> own.remove(index.fileName()));
        compaction.newIndexFiles().forEach(index -> own.remove(index.fileName()));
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
