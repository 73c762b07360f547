package io.lakeseam.flink.paimon;

import io.lakeseam.flink.compat.StoreCalls;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.flink.FlinkFileIO;
import org.apache.paimon.flink.FlinkFileIOLoader;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;

/**
 * A small file or a folder of them, which appears whole and never replaces another. It is reached
 * as a Paimon catalog would reach it, or else by Flink's file systems.
 */
@Internal
public final class WholeFiles {
    private final Path path;
    private final FileIO files;
    private final boolean local;

    public WholeFiles(String location, Map<String, String> catalogOptions) throws IOException {
        this.path = asTyped(location.strip());
        this.local = path.toUri().getScheme() == null || path.toUri().getScheme().equals("file");
        this.files =
                local || catalogOptions.isEmpty()
                        ? new FlinkFileIO(path)
                        : FileIO.get(
                                path,
                                CatalogContext.create(
                                        Options.fromMap(catalogOptions), new FlinkFileIOLoader()));
    }

    /** Reads a path as a shell would, where Paimon would take it for another or for none. */
    private static Path asTyped(String location) throws IOException {
        if (location.matches("~[^/].*") || location.matches("file://(?!/|localhost/).*")) {
            throw new IOException(
                    "it names a user or a host. Write a local path as /folder/name or file:///folder/name");
        }
        if (location.startsWith("~")) {
            return new Path(System.getProperty("user.home") + location.substring(1));
        }
        // A colon in the first name would make a scheme of what stands before it.
        boolean looksLikeAScheme =
                location.matches("[^/]*:[^/].*") && !location.matches("[^/]*:/.*");
        return new Path(looksLikeAScheme ? new File(location).getAbsolutePath() : location);
    }

    public boolean isFolder() throws IOException {
        return files.getFileStatus(path).isDir();
    }

    public boolean has(String name) throws IOException {
        return files.exists(new Path(path, name));
    }

    /**
     * Reads at most that many bytes.
     *
     * @param name a file in the folder, or null for the path itself
     */
    public byte[] read(@Nullable String name, int limit) throws IOException {
        try (InputStream in = files.newInputStream(name == null ? path : new Path(path, name))) {
            return in.readNBytes(limit);
        }
    }

    public void writeFile(byte[] content) throws IOException {
        if (files.exists(path)) {
            throw new FileAlreadyExistsException(path.toString());
        }
        publish(target -> write(target, content));
    }

    /**
     * On an object store the files appear in their order, so readers must go by the last. A folder
     * that exists must be empty.
     */
    public void writeFolder(List<Map.Entry<String, byte[]>> contents) throws IOException {
        if (files.exists(path)) {
            if (!isFolder() || files.listStatus(path).length > 0) {
                throw new FileAlreadyExistsException(path.toString());
            }
            files.delete(path, false);
        }
        publish(
                target -> {
                    List<Path> written = new ArrayList<>();
                    try {
                        for (Map.Entry<String, byte[]> file : contents) {
                            write(new Path(target, file.getKey()), file.getValue());
                            written.add(new Path(target, file.getKey()));
                        }
                    } catch (IOException e) {
                        written.forEach(files::deleteQuietly);
                        throw e;
                    }
                });
    }

    private void publish(ThrowingConsumer<Path, IOException> writer) throws IOException {
        if (StoreCalls.isObjectStore(files, path)) {
            // An object appears whole, and renaming it would be a copy.
            writer.accept(path);
            return;
        }
        Path temporary = new Path(path.getParent(), ".lakeseam-" + UUID.randomUUID());
        try {
            writer.accept(temporary);
            if (isOnDisk()) {
                // Flink's local rename would replace what has appeared since the check.
                Files.move(onDisk(temporary), onDisk(path));
            } else if (!files.rename(temporary, path)) {
                throw new IOException("the file system refused to rename " + temporary);
            }
        } finally {
            files.delete(temporary, true);
        }
    }

    private void write(Path file, byte[] content) throws IOException {
        if (isOnDisk()) {
            files.mkdirs(file.getParent());
            Files.write(
                    onDisk(file), content, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
        } else {
            try (OutputStream out = files.newOutputStream(file, false)) {
                out.write(content);
            }
        }
    }

    /**
     * A path without a scheme is on Flink's default file system, which need not be the local one.
     */
    private boolean isOnDisk() throws IOException {
        return local && "file".equals(flinks(path).getFileSystem().getUri().getScheme());
    }

    private static java.nio.file.Path onDisk(Path file) {
        return LocalFileSystem.getSharedInstance().pathToFile(flinks(file)).toPath();
    }

    private static org.apache.flink.core.fs.Path flinks(Path file) {
        return new org.apache.flink.core.fs.Path(file.toUri());
    }
}
