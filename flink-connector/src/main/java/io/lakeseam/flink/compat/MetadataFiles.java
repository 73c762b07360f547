package io.lakeseam.flink.compat;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.fs.ByteArraySeekableStream;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.shade.caffeine2.com.github.benmanes.caffeine.cache.Cache;
import org.apache.paimon.shade.caffeine2.com.github.benmanes.caffeine.cache.Caffeine;

/**
 * Spares an object store the requests for metadata that cannot have changed. A manifest has a
 * unique name and is never rewritten. A schema is kept while a fresh listing shows the same file.
 * Snapshots are always read, since they can be replaced.
 */
@Internal
public final class MetadataFiles implements InvocationHandler, Serializable {
    private static final long serialVersionUID = 1L;

    /**
     * A store's times are in whole seconds, so a file that is younger may yet be replaced by one
     * with the same time.
     */
    private static final Duration SETTLING = Duration.ofSeconds(2);

    /** Paimon lists before it reads the newest schema, but not before it reads one by its id. */
    private static final Duration LISTING_LIFE = Duration.ofSeconds(1);

    private static final int MAX_FILE_BYTES = 1 << 20;
    private static final int ENTRY_BYTES = 1 << 10;
    private static final Cache<Object, byte[]> CONTENTS =
            Caffeine.newBuilder()
                    .executor(Runnable::run)
                    .maximumWeight(16 << 20)
                    .<Object, byte[]>weigher((key, bytes) -> ENTRY_BYTES + bytes.length)
                    .build();
    private static final Cache<Object, Long> FIRST_SEEN_NANOS =
            Caffeine.newBuilder().executor(Runnable::run).maximumSize(1000).build();

    /** Paimon asks whether a folder of schemas exists right before it lists it. */
    private static final ThreadLocal<Map.Entry<Path, FileStatus[]>> JUST_LISTED =
            new ThreadLocal<>();

    private final FileIO files;
    private final HashMap<String, String> store;

    /** The cache's keys for the schemas in the listing that began last. */
    private transient @Nullable Map<Path, Object> listed;

    private transient long listedNanos;

    private MetadataFiles(FileIO files, Map<String, String> store) {
        this.files = files;
        this.store = new HashMap<>(store);
    }

    /**
     * On other stores Paimon casts the file system to its class. And it cannot deserialize this one
     * if Lakeseam is in a job's jar and Paimon is not.
     */
    public static boolean suits(Path warehouse) {
        return String.valueOf(warehouse.toUri().getScheme()).matches("s3a?")
                && MetadataFiles.class.getClassLoader() == FileIO.class.getClassLoader();
    }

    /**
     * The same file system, with manifests and schemas cached.
     *
     * @param store the catalog's options, since one path can be in two stores
     */
    public static FileIO over(FileIO files, Map<String, String> store) {
        return StoreCalls.standIn(files, new MetadataFiles(files, store));
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments)
            throws Throwable {
        Map.Entry<Path, FileStatus[]> justListed = JUST_LISTED.get();
        JUST_LISTED.remove();
        if (arguments != null && arguments.length == 1 && arguments[0] instanceof Path) {
            Path path = (Path) arguments[0];
            String call = method.getName();
            if (call.equals("exists") && holdsSchemas(path)) {
                return listSchemas(path);
            }
            if (call.equals("listStatus")
                    && justListed != null
                    && justListed.getKey().equals(path)) {
                return justListed.getValue();
            }
            if (call.equals("readFileUtf8") && path.getName().startsWith("schema-")) {
                return schema(path);
            }
            if (call.equals("newInputStream") && isManifest(path)) {
                return manifest(path);
            }
        }
        if (arguments != null && method.getName().startsWith("delete")) {
            // Expiry passes over a manifest that it no longer finds.
            List<?> paths =
                    arguments[0] instanceof List
                            ? (List<?>) arguments[0]
                            : List.of(requireNonNull(arguments[0]));
            paths.forEach(path -> CONTENTS.invalidate(List.of(store, path)));
        }
        return Forwarding.invoke(method, files, arguments);
    }

    /** A table may have that name too. */
    private static boolean holdsSchemas(Path path) {
        return path.getName().equals("schema") && !path.getParent().getName().endsWith(".db");
    }

    private static boolean isManifest(Path path) {
        return path.getName().matches("(index-)?manifest-(list-)?\\p{XDigit}{8}-.*");
    }

    private boolean listSchemas(Path folder) throws IOException {
        long began = System.nanoTime();
        FileStatus[] found;
        try {
            found = files.listStatus(folder);
        } catch (FileNotFoundException none) {
            found = new FileStatus[0];
        }
        Map<Path, Object> keys = new HashMap<>();
        for (FileStatus file : found) {
            Path path = new Path(folder, file.getPath().getName());
            if (file.getModificationTime() > 0) {
                keys.put(path, List.of(store, path, file.getModificationTime(), file.getLen()));
            }
        }
        synchronized (this) {
            if (listed == null || began - listedNanos > 0) {
                listed = keys;
                listedNanos = began;
            }
        }
        if (found.length == 0) {
            return files.exists(folder);
        }
        JUST_LISTED.set(Map.entry(folder, found));
        return true;
    }

    private synchronized @Nullable Object keyOf(Path schema) {
        return listed == null || System.nanoTime() - listedNanos > LISTING_LIFE.toNanos()
                ? null
                : listed.get(schema);
    }

    private String schema(Path path) throws IOException {
        Object key = keyOf(path);
        if (key == null) {
            return files.readFileUtf8(path);
        }
        byte[] known = CONTENTS.getIfPresent(key);
        if (known != null) {
            return new String(known, UTF_8);
        }
        long now = System.nanoTime();
        boolean settled =
                now - requireNonNull(FIRST_SEEN_NANOS.get(key, unseen -> now)) > SETTLING.toNanos();
        String text = files.readFileUtf8(path);
        if (settled) {
            CONTENTS.put(key, text.getBytes(UTF_8));
        }
        return text;
    }

    private SeekableInputStream manifest(Path path) throws IOException {
        Object key = List.of(store, path);
        byte[] bytes = CONTENTS.getIfPresent(key);
        if (bytes == null) {
            try (SeekableInputStream in = files.newInputStream(path)) {
                bytes = in.readNBytes(MAX_FILE_BYTES + 1);
            }
            // An empty entry remembers that the file is too large to keep.
            bytes = bytes.length > MAX_FILE_BYTES ? new byte[0] : bytes;
            CONTENTS.put(key, bytes);
        }
        return bytes.length == 0 ? files.newInputStream(path) : new ByteArraySeekableStream(bytes);
    }
}
