package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.annotation.Nullable;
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

    /** The same file system, with every method as it has it. */
    public static FileIO underPaimonsLoader(FileIO files) {
        return (FileIO)
                Proxy.newProxyInstance(
                        FileIO.class.getClassLoader(),
                        new Class<?>[] {FileIO.class},
                        (proxy, method, arguments) -> {
                            try (TemporaryClassLoaderContext own = paimonsLoader()) {
                                Object result = forward(files, method, arguments);
                                return result instanceof PositionOutputStream
                                        ? uploading((PositionOutputStream) result)
                                        : result;
                            }
                        });
    }

    /** The interfaces that a proxy needs to stand in for a file system. */
    static Stream<Class<?>> interfacesOf(FileIO files) {
        return Stream.<Class<?>>iterate(files.getClass(), Objects::nonNull, Class::getSuperclass)
                .flatMap(type -> Stream.of(type.getInterfaces()))
                .distinct();
    }

    /** Makes a proxy's call on the file system behind it, whose error then comes unwrapped. */
    static @Nullable Object forward(FileIO files, Method method, Object[] arguments)
            throws Throwable {
        try {
            return method.invoke(files, arguments);
        } catch (InvocationTargetException e) {
            throw requireNonNull(e.getCause());
        }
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
