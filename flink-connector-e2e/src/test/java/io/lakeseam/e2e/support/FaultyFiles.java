package io.lakeseam.e2e.support;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.e2e.stack.Warehouse;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileIOLoader;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * The local disk under the scheme {@code faulty}, for Paimon. It asks for a password, and lets a
 * test step in at commits and file writes.
 */
public final class FaultyFiles extends LocalFileIO {
    public static final String PASSWORD = "opensesame";
    private static final long serialVersionUID = 1L;
    private static final Hook<Snapshot> NONE = snapshot -> {};

    private static volatile Hook<Snapshot> beforeCommit = NONE;
    private static volatile Hook<Snapshot> afterCommit = NONE;
    private static volatile Hook<String> beforeWrite = name -> {};
    private static volatile Hook<String> beforeRead = name -> {};

    /** The options that reach a warehouse through this file system. */
    public static Map<String, String> options(Warehouse warehouse) {
        return Map.of(
                "paimon.warehouse",
                warehouse.path().replace("file:", "faulty:"),
                "paimon.faulty.password",
                PASSWORD);
    }

    /** For a sink. Paimon would otherwise try a commit again, and the task would not fail. */
    public static Map<String, String> sinkOptions(Warehouse warehouse) {
        Map<String, String> options = new HashMap<>(options(warehouse));
        options.put("commit.max-retries", "0");
        return options;
    }

    public static void beforeCommit(Hook<Snapshot> hook) {
        beforeCommit = hook;
    }

    public static void afterCommit(Hook<Snapshot> hook) {
        afterCommit = hook;
    }

    /** The hook gets the name of each file that is about to be made. */
    public static void beforeWrite(Hook<String> hook) {
        beforeWrite = hook;
    }

    /** The hook gets the name of each file that is about to be opened for reading. */
    public static void beforeRead(Hook<String> hook) {
        beforeRead = hook;
    }

    public static void reset() {
        beforeRead = name -> {};
        beforeCommit = NONE;
        afterCommit = NONE;
        beforeWrite = name -> {};
    }

    @Override
    public void configure(CatalogContext context) {
        String given = context.options().get("faulty.password");
        // Some stores quote what they were sent.
        checkArgument(PASSWORD.equals(given), "Access denied for the password %s", given);
    }

    @Override
    public PositionOutputStream newOutputStream(Path path, boolean overwrite) throws IOException {
        beforeWrite.at(path.getName());
        return super.newOutputStream(path, overwrite);
    }

    @Override
    public SeekableInputStream newInputStream(Path path) throws IOException {
        beforeRead.at(path.getName());
        return super.newInputStream(path);
    }

    @Override
    public boolean rename(Path from, Path to) throws IOException {
        if (!to.getName().startsWith("snapshot-")) {
            return super.rename(from, to);
        }
        Snapshot snapshot = Snapshot.fromJson(readFileUtf8(from));
        beforeCommit.at(snapshot);
        boolean renamed = super.rename(from, to);
        afterCommit.at(snapshot);
        return renamed;
    }

    /** What a test does at a point of a write. */
    @FunctionalInterface
    public interface Hook<T> {
        void at(T value) throws IOException;
    }

    /** Fails a task. */
    public static final class Crash extends RuntimeException {
        private static final long serialVersionUID = 1L;

        public Crash() {
            super("A crash that the test asked for.");
        }
    }

    /** Lets Paimon find the file system. */
    public static final class Loader implements FileIOLoader {
        private static final long serialVersionUID = 1L;

        @Override
        public String getScheme() {
            return "faulty";
        }

        @Override
        public FileIO load(Path path) {
            return new FaultyFiles();
        }
    }
}
