package io.lakeseam.e2e.support;

import java.net.URI;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.local.LocalFileSystem;

/**
 * The local disk under the scheme {@code plugged}, which only Flink knows, as it would from a
 * plugin.
 */
public final class PluggedFiles extends LocalFileSystem {
    @Override
    public URI getUri() {
        return URI.create("plugged:///");
    }

    /** Lets Flink find the file system. */
    public static final class Factory implements FileSystemFactory {
        @Override
        public String getScheme() {
            return "plugged";
        }

        @Override
        public FileSystem create(URI uri) {
            return new PluggedFiles();
        }
    }
}
