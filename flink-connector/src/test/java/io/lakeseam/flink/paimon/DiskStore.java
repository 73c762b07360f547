package io.lakeseam.flink.paimon;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileIOLoader;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.PositionOutputStreamWrapper;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * An object store on the local disk, under the scheme {@code s3disk}. A file appears when its
 * upload ends, and a rename replaces its target. The store of a warehouse named {@code strict}
 * refuses an upload whose file exists by then.
 */
public final class DiskStore extends LocalFileIO {
    /** What happens to the next uploads of snapshots. */
    static final Queue<Answer> ANSWERS = new ConcurrentLinkedQueue<>();

    static final AtomicInteger PROBES = new AtomicInteger();

    /** Runs whenever the store is asked whether a snapshot or their folder exists. */
    static volatile Runnable beforeLookUp = () -> {};

    /** Runs whenever a file is opened for writing. */
    public static volatile Consumer<Path> beforeUpload = path -> {};

    private static final long serialVersionUID = 1L;

    @Override
    public boolean exists(Path path) throws IOException {
        if (path.getName().startsWith("snapshot")) {
            beforeLookUp.run();
        }
        return super.exists(path);
    }

    @Override
    public PositionOutputStream newOutputStream(Path path, boolean overwrite) throws IOException {
        if (path.getName().startsWith(ExclusiveWrite.PROBE)) {
            PROBES.incrementAndGet();
        }
        beforeUpload.accept(path);
        Path upload = path.createTempPath();
        return new PositionOutputStreamWrapper(super.newOutputStream(upload, false)) {
            @Override
            public void close() throws IOException {
                super.close();
                if (exists(upload)) {
                    finish(upload, path, overwrite || !path.toString().contains("/strict/"));
                }
            }
        };
    }

    private void finish(Path upload, Path path, boolean replaces) throws IOException {
        Answer answer = path.getName().startsWith("snapshot-") ? ANSWERS.poll() : null;
        if (answer == Answer.BUSY
                || !(replaces ? rename(upload, path) : super.rename(upload, path))
                || answer == Answer.LOST) {
            delete(upload, false);
            throw new FileAlreadyExistsException(path.toString());
        }
    }

    @Override
    public boolean rename(Path from, Path to) throws IOException {
        Files.move(toFile(from).toPath(), toFile(to).toPath(), StandardCopyOption.ATOMIC_MOVE);
        return true;
    }

    /** The two ways in which a store says that a file exists although no rival has made it. */
    enum Answer {
        /** A rival's upload is under way, and will fail. */
        BUSY,
        /** The upload has landed, its answer was lost, and the client has sent it again. */
        LOST
    }

    /** Lets Paimon find the file system. */
    public static final class Loader implements FileIOLoader {
        private static final long serialVersionUID = 1L;

        @Override
        public String getScheme() {
            return "s3disk";
        }

        @Override
        public FileIO load(Path path) {
            return new DiskStore();
        }
    }
}
