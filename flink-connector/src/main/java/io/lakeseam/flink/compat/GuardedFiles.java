package io.lakeseam.flink.compat;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.catalog.AbstractCatalog;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO.LocalSeekableInputStream;

/**
 * A file system whose writes go through a {@link Guard}. All other calls are passed on, and local
 * files get a {@link BufferedFile buffer}. It travels with Paimon's tables and catalog loaders, so
 * the guard acts on TaskManagers too.
 */
@Internal
public final class GuardedFiles implements InvocationHandler, Serializable {
    private static final long serialVersionUID = 1L;

    private final FileIO files;
    private final Guard guard;

    private GuardedFiles(FileIO files, Guard guard) {
        this.files = files;
        this.guard = guard;
    }

    /**
     * Puts a guard before a catalog's file system. Hive's catalog cannot be given one when it is
     * made.
     */
    public static void install(AbstractCatalog catalog, Guard guard) {
        FileIO files = catalog.fileIO();
        StoreInternals.set(
                catalog, "fileIO", StoreCalls.standIn(files, new GuardedFiles(files, guard)));
    }

    /** The guard of a table's file system. A REST catalog's has none, since its server commits. */
    public static Optional<Guard> guardOf(FileIO files) {
        return Proxy.isProxyClass(files.getClass())
                        && Proxy.getInvocationHandler(files) instanceof GuardedFiles
                ? Optional.of(((GuardedFiles) Proxy.getInvocationHandler(files)).guard)
                : Optional.empty();
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments)
            throws Throwable {
        switch (method.getName()) {
            case "tryToWriteAtomic":
                return guard.writeOnce((Path) arguments[0], (String) arguments[1]);
            case "newOutputStream":
                guard.beforeCreating((Path) arguments[0]);
                break;
            case "rename":
                // A file system that Paimon puts before this one makes its atomic write by a
                // rename.
                if (((Path) arguments[1]).getName().matches("(snapshot|schema)-\\d+")) {
                    return moveOnce((Path) arguments[0], (Path) arguments[1]);
                }
                break;
            default:
                break;
        }
        Object result = Forwarding.invoke(method, files, arguments);
        return result instanceof LocalSeekableInputStream
                ? new BufferedFile((LocalSeekableInputStream) result)
                : result;
    }

    private boolean moveOnce(Path from, Path to) throws IOException {
        boolean written;
        try (InputStream in = files.newInputStream(from)) {
            written = guard.writeOnce(to, new String(in.readAllBytes(), UTF_8));
        }
        if (written) {
            files.deleteQuietly(from);
        }
        return written;
    }

    /** Decides how a file system's commits are written, and whether they may be. */
    public interface Guard extends Serializable {
        /** Runs before a file is opened for writing. */
        void beforeCreating(Path file) throws IOException;

        /** Writes a whole file, or returns false if another writer has made it first. */
        boolean writeOnce(Path file, String content) throws IOException;
    }
}
