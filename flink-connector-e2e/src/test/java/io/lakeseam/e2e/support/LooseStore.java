package io.lakeseam.e2e.support;

import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileIOLoader;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;

/**
 * The local disk under the scheme {@code s3loose}. By that name it is an object store, and it has
 * no conditional write.
 */
public final class LooseStore implements FileIOLoader {
    private static final long serialVersionUID = 1L;

    @Override
    public String getScheme() {
        return "s3loose";
    }

    @Override
    public FileIO load(Path path) {
        return new LocalFileIO();
    }
}
