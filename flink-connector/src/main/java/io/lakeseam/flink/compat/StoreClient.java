package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.LimitedConnectionsFileSystem;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.flink.util.WrappingProxy;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PluginFileIO;
import org.apache.paimon.fs.ResolvingFileIO;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * The Hadoop file system behind one of Paimon's or Flink's, for the conditional writes that neither
 * offers. It lives in a plugin's class loader, so all calls go by name.
 */
@Internal
public final class StoreClient {
    /** Hadoop's option and capability for {@code If-None-Match: *}, since its release 3.4.2. */
    private static final String CONDITIONAL = "fs.option.create.conditional.overwrite";

    private final Path path;
    private final FileIO files;

    /** Null if the file system is not built on Hadoop's. */
    private final @Nullable Object hadoop;

    public StoreClient(FileIO outer, Path path) throws IOException {
        this.path = path;
        this.files = innermost(outer, path);
        this.hadoop =
                has(files, "getFileSystem") && has(files, "path")
                        ? hadoopOf(call(files, "getFileSystem", call(files, "path", path)))
                        : null;
    }

    private static FileIO innermost(FileIO files, Path path) throws IOException {
        Object inner;
        if (Proxy.isProxyClass(files.getClass())) {
            inner = StoreInternals.get(Proxy.getInvocationHandler(files), "files");
        } else if (files instanceof PluginFileIO || files instanceof ResolvingFileIO) {
            inner = call(files, "fileIO", path);
        } else if (isA(files, "CachingFileIO")) {
            inner = StoreInternals.get(files, "delegate");
        } else {
            return files;
        }
        return innermost((FileIO) inner, path);
    }

    private static @Nullable Object hadoopOf(Object system) throws IOException {
        if (system instanceof WrappingProxy) {
            return hadoopOf(((WrappingProxy<?>) system).getWrappedDelegate());
        }
        if (system instanceof LimitedConnectionsFileSystem) {
            return hadoopOf(StoreInternals.get(system, "originalFs"));
        }
        if (isA(system, "HadoopSecuredFileSystem")) {
            return hadoopOf(StoreInternals.get(system, "fileSystem"));
        }
        if (has(system, "getHadoopFileSystem")) {
            return hadoopOf(call(system, "getHadoopFileSystem"));
        }
        return has(system, "hasPathCapability") ? system : null;
    }

    /** The lock under which Paimon renames local files within this JVM. */
    public static Lock localRenameLock() {
        return (Lock) StoreInternals.get(LocalFileIO.create(), "RENAME_LOCK");
    }

    /** Whether the file system has an atomic write of its own, as Paimon 2.0's for OSS has. */
    public boolean hasOwnAtomicWrite() {
        return Stream.of(files.getClass().getMethods())
                .anyMatch(
                        method ->
                                method.getName().equals("tryToWriteAtomic") && !method.isDefault());
    }

    /**
     * Whether it is Azure's store with a hierarchical namespace, which alone has ACLs and an atomic
     * rename.
     */
    public boolean hasRealFolders() throws IOException {
        return hadoop != null
                && isA(hadoop, "AzureBlobFileSystem")
                && isCapableOf("fs.capability.paths.acls");
    }

    /**
     * Whether {@link #putIfAbsent} can send its request. The store may still ignore the condition.
     */
    public boolean canPutIfAbsent() throws IOException {
        return hadoop != null
                && isA(hadoop, "S3AFileSystem")
                && (isCapableOf(CONDITIONAL) || requestMaker().isPresent());
    }

    /** Sends a PUT with {@code If-None-Match: *}, and with the file system's encryption and ACL. */
    public void putIfAbsent(byte[] content) throws IOException {
        Object system = requireNonNull(hadoop);
        if (isCapableOf(CONDITIONAL)) {
            Object builder =
                    call(call(system, "createFile", hadoopPath()), "must", CONDITIONAL, "true");
            try (TemporaryClassLoaderContext own = loaderOf(system);
                    OutputStream out = (OutputStream) call(builder, "build")) {
                out.write(content);
            }
            return;
        }
        // The arguments after the third are options, whose types differ between Hadoop's releases.
        Method maker = requestMaker().orElseThrow();
        Object[] arguments = {
            call(system, "pathToKey", hadoopPath()),
            new ByteArrayInputStream(content),
            (long) content.length
        };
        Object helper = call(system, "getWriteOperationHelper");
        Object[] padded = Arrays.copyOf(arguments, maker.getParameterCount());
        Object request = requireNonNull(invoke(helper, maker, padded));
        call(request, "putCustomRequestHeader", "If-None-Match", "*");
        // Hadoop's own PUT would take a lost race for a fault, and send it again and again.
        Object client = call(system, "getAmazonS3ClientForTesting", "a conditional write");
        call(client, "putObject", request);
    }

    /** The method that makes a PUT for version 1 of Amazon's SDK, which Hadoop uses before 3.4. */
    private Optional<Method> requestMaker() throws IOException {
        Object helper = call(requireNonNull(hadoop), "getWriteOperationHelper");
        return PrivateFields.methods(helper.getClass(), "createPutObjectRequest")
                .filter(method -> method.getParameterTypes()[1] == InputStream.class)
                .findFirst();
    }

    /** The HTTP status in an error of Amazon's or Google's client, or 0. */
    public static int status(Throwable error) throws IOException {
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            for (String getter : List.of("getStatusCode", "statusCode")) {
                if (has(cause, getter) && call(cause, getter) instanceof Integer) {
                    return (Integer) call(cause, getter);
                }
            }
        }
        return 0;
    }

    private boolean isCapableOf(String capability) throws IOException {
        return (Boolean)
                call(requireNonNull(hadoop), "hasPathCapability", hadoopPath(), capability);
    }

    private Object hadoopPath() throws IOException {
        try {
            return call(requireNonNull(hadoop), "getWorkingDirectory")
                    .getClass()
                    .getConstructor(URI.class)
                    .newInstance(path.toUri());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Hadoop's path has changed.", e);
        }
    }

    private static boolean isA(Object target, String simpleName) {
        return PrivateFields.lineage(target.getClass()).stream()
                .anyMatch(type -> type.getSimpleName().equals(simpleName));
    }

    private static boolean has(Object target, String method) {
        return PrivateFields.methods(target.getClass(), method).findAny().isPresent();
    }

    /** Returns the method's result, or the target if that is null. */
    private static Object call(Object target, String name, Object... arguments) throws IOException {
        for (Method method :
                PrivateFields.methods(target.getClass(), name).toArray(Method[]::new)) {
            Class<?>[] types = method.getParameterTypes();
            if (types.length == arguments.length
                    && IntStream.range(0, types.length)
                            .allMatch(i -> types[i].isInstance(arguments[i]))) {
                return Objects.requireNonNullElse(invoke(target, method, arguments), target);
            }
        }
        throw new IllegalStateException(target.getClass() + " has no " + name);
    }

    private static @Nullable Object invoke(Object target, Method method, Object[] arguments)
            throws IOException {
        try (TemporaryClassLoaderContext own = loaderOf(target)) {
            method.setAccessible(true);
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            Throwable cause = requireNonNull(e.getCause());
            throw cause instanceof IOException ? (IOException) cause : new IOException(cause);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    private static TemporaryClassLoaderContext loaderOf(Object target) {
        return TemporaryClassLoaderContext.of(target.getClass().getClassLoader());
    }
}
