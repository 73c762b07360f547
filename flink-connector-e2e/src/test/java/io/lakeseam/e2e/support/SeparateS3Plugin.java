package io.lakeseam.e2e.support;

import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.util.ChildFirstClassLoader;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.fs.FileSystem;
import org.apache.fluss.fs.FileSystemPlugin;
import org.apache.fluss.fs.PluginFileSystemWrapper;

/**
 * Fluss's S3 jar in a class loader of its own, as its servers load it. Its Hadoop classes clash
 * with those of hadoop-client-api.
 */
public final class SeparateS3Plugin implements FileSystemPlugin {
    /**
     * Each client wipes the settings of the servers in its JVM, and SeaweedFS gives them no tokens.
     * So all get the keys.
     */
    public static volatile Map<String, String> access = Map.of();

    private static FileSystemPlugin plugin;

    @Override
    public String getScheme() {
        return "s3";
    }

    @Override
    public FileSystem create(URI uri, Configuration settings) throws IOException {
        return plugin().create(uri, Configuration.fromMap(access));
    }

    private static synchronized FileSystemPlugin plugin() throws IOException {
        if (plugin == null) {
            try (Stream<Path> jars = Files.list(Path.of("target", "s3"))) {
                ClassLoader loader =
                        new ChildFirstClassLoader(
                                new URL[] {jars.findFirst().orElseThrow().toUri().toURL()},
                                SeparateS3Plugin.class.getClassLoader(),
                                new String[] {"java.", "org.slf4j."},
                                error -> {});
                plugin =
                        PluginFileSystemWrapper.of(
                                loader.loadClass("org.apache.fluss.fs.s3.S3FileSystemPlugin")
                                        .asSubclass(FileSystemPlugin.class)
                                        .getConstructor()
                                        .newInstance());
            } catch (ReflectiveOperationException e) {
                throw new IOException(e);
            }
        }
        return plugin;
    }
}
