package io.lakeseam.flink.paimon;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lakeseam.flink.compat.StoreCalls;
import io.lakeseam.flink.compat.StoreClient;
import io.lakeseam.flink.concurrent.Deadline;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import java.util.function.Predicate;
import org.apache.flink.util.ExceptionUtils;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.ResolvingFileIO;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * The ways to make a whole file appear only if it does not exist yet. Paimon commits by making the
 * next snapshot or schema file, so of two writers exactly one must succeed.
 */
enum ExclusiveWrite {
    /** Paimon's own write: an atomic rename as on HDFS, or a file system's conditional write. */
    PAIMONS {
        @Override
        void create(FileIO files, Path file, String content) throws IOException {
            if (!files.tryToWriteAtomic(file, content)) {
                throw new FileAlreadyExistsException(file.toString());
            }
        }
    },

    /**
     * A hard link. A local rename replaces its target, and Paimon's lock holds only within one JVM.
     */
    LINK {
        @Override
        void create(FileIO files, Path file, String content) throws IOException {
            LocalFileIO local = LocalFileIO.create();
            Path written = file.createTempPath();
            try {
                local.writeFile(written, content, false);
                // Paimon's own catalog may commit in this JVM too.
                Lock renames = StoreClient.localRenameLock();
                renames.lock();
                try {
                    Files.createLink(local.toFile(file).toPath(), local.toFile(written).toPath());
                } finally {
                    renames.unlock();
                }
            } finally {
                local.deleteQuietly(written);
            }
        }
    },

    /** S3's PUT with {@code If-None-Match: *}. */
    PUT {
        @Override
        void create(FileIO files, Path file, String content) throws IOException {
            new StoreClient(files, file).putIfAbsent(content.getBytes(UTF_8));
        }
    },

    /** An upload that the store refuses at its end if the file exists by then, as Google's does. */
    UPLOAD {
        @Override
        void create(FileIO files, Path file, String content) throws IOException {
            files.writeFile(file, content, false);
        }
    };

    static final String PROBE = ".lakeseam-probe-";
    private static final Duration CONTENTION = Duration.ofSeconds(10);

    /** Throws if the file exists. */
    abstract void create(FileIO files, Path file, String content) throws IOException;

    /** Returns false if another writer has made the file. */
    final boolean write(FileIO files, Path file, String content) throws IOException {
        Deadline deadline = Deadline.after(CONTENTION);
        while (true) {
            try {
                create(files, file, content);
                return true;
            } catch (IOException e) {
                if (!isLostRace(e)) {
                    throw e;
                }
                // A client that got no answer sends its request again, and loses to its own write.
                Optional<String> winner = read(files, file);
                if (winner.isPresent() || this == PAIMONS) {
                    return winner.equals(Optional.of(content));
                }
                // S3 answers 409 while a rival's write is under way, and that write may yet fail.
                if (deadline.expired()) {
                    throw e;
                }
                deadline.pause();
            }
        }
    }

    static boolean isLocal(FileIO files, Path path) {
        String scheme = path.toUri().getScheme();
        return scheme == null
                ? files instanceof LocalFileIO || files instanceof ResolvingFileIO
                : scheme.equals("file");
    }

    /** Whether Paimon's rename can replace a file that another process has just made. */
    static boolean isNeeded(FileIO files, Path path) {
        return isLocal(files, path) || StoreCalls.isObjectStore(files, path);
    }

    /** Finds the way that a store honours, by trying it on a file of its own in a folder. */
    static Optional<ExclusiveWrite> probe(FileIO files, Path folder) throws IOException {
        Path file = new Path(folder, PROBE + UUID.randomUUID());
        StoreClient client = new StoreClient(files, file);
        if (client.hasRealFolders()) {
            return Optional.of(PAIMONS);
        }
        ExclusiveWrite way =
                isLocal(files, file)
                        ? LINK
                        : client.hasOwnAtomicWrite()
                                ? PAIMONS
                                : client.canPutIfAbsent() ? PUT : UPLOAD;
        try {
            boolean honoured =
                    way == UPLOAD
                            ? refusesTheLaterUpload(files, file)
                            : way.refusesASecondWrite(files, file);
            return honoured ? Optional.of(way) : Optional.empty();
        } finally {
            files.deleteQuietly(file);
        }
    }

    private boolean refusesASecondWrite(FileIO files, Path file) throws IOException {
        try {
            return write(files, file, "first") && !write(files, file, "second");
        } catch (UnsupportedOperationException noLinks) {
            return false;
        } catch (IOException e) {
            int status = StoreClient.status(e);
            // A disk without hard links has no error of its own kind.
            if (status == 400
                    || status == 501
                    || (this == LINK && e.getClass() == FileSystemException.class)) {
                return false;
            }
            throw e;
        }
    }

    /** The uploads overlap, since most clients only look for the file before they start. */
    private static boolean refusesTheLaterUpload(FileIO files, Path file) throws IOException {
        boolean overtaken = false;
        try (OutputStream slow = files.newOutputStream(file, false)) {
            slow.write("second".getBytes(UTF_8));
            if (files.exists(file)) {
                // Readers would see half a snapshot.
                return false;
            }
            files.writeFile(file, "first", false);
            overtaken = true;
        } catch (IOException e) {
            if (!overtaken || !isLostRace(e)) {
                throw e;
            }
        }
        return read(files, file).equals(Optional.of("first"));
    }

    private static boolean isLostRace(IOException error) throws IOException {
        int status = StoreClient.status(error);
        // Hadoop has an exception of the same name.
        Predicate<Throwable> exists =
                cause -> cause.getClass().getSimpleName().equals("FileAlreadyExistsException");
        return status == 409
                || status == 412
                || ExceptionUtils.findThrowable(error, exists).isPresent();
    }

    private static Optional<String> read(FileIO files, Path file) throws IOException {
        try (InputStream in = files.newInputStream(file)) {
            return Optional.of(new String(in.readAllBytes(), UTF_8));
        } catch (FileNotFoundException absent) {
            return Optional.empty();
        }
    }
}
