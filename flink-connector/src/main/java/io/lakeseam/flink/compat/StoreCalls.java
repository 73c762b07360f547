package io.lakeseam.flink.compat;

import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.PositionOutputStreamWrapper;

/**
 * Makes the writes to an object store under Paimon's class loader. S3A's upload threads keep the
 * loader of the thread that first needs them, and fail in a later job if that was a job's.
 */
@Internal
public final class StoreCalls {
    private static final Pattern SCHEMES =
            Pattern.compile("(?i)(s3|emr|oss|wasb|abfs|gs|cosn|obs).*");

    private StoreCalls() {}

    /**
     * Paimon 1.3 takes no file system of Hadoop's for an object store, so the scheme counts too.
     */
    public static boolean isObjectStore(FileIO files, Path path) {
        return files.isObjectStore()
                || SCHEMES.matcher(String.valueOf(path.toUri().getScheme())).matches();
    }

    /** The same file system, whose every call runs under Paimon's class loader. */
    public static FileIO underPaimonsLoader(FileIO files) {
        InvocationHandler switching =
                (proxy, method, arguments) -> {
                    try (TemporaryClassLoaderContext own = paimonsLoader()) {
                        Object result = Forwarding.invoke(method, files, arguments);
                        return result instanceof PositionOutputStream
                                ? uploading((PositionOutputStream) result)
                                : result;
                    }
                };
        return (FileIO)
                Proxy.newProxyInstance(
                        FileIO.class.getClassLoader(), new Class<?>[] {FileIO.class}, switching);
    }

    /** A proxy with all the interfaces of a file system. */
    static FileIO standIn(FileIO files, InvocationHandler handler) {
        Class<?>[] interfaces = Forwarding.interfacesOf(files).toArray(new Class<?>[0]);
        return (FileIO) Proxy.newProxyInstance(FileIO.class.getClassLoader(), interfaces, handler);
    }

    private static PositionOutputStream uploading(PositionOutputStream stream) {
        return new PositionOutputStreamWrapper(stream) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                try (TemporaryClassLoaderContext own = paimonsLoader()) {
                    super.write(bytes, offset, length);
                }
            }

            @Override
            public void write(byte[] bytes) throws IOException {
                write(bytes, 0, bytes.length);
            }

            @Override
            public void close() throws IOException {
                try (TemporaryClassLoaderContext own = paimonsLoader()) {
                    super.close();
                }
            }
        };
    }

    private static TemporaryClassLoaderContext paimonsLoader() {
        return TemporaryClassLoaderContext.of(FileIO.class.getClassLoader());
    }
}
