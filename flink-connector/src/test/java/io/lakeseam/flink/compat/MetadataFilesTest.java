package io.lakeseam.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.util.InstantiationUtil;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The tests change files behind the cache's back, so that an old content shows that it was kept.
 */
@Timeout(30)
class MetadataFilesTest {
    private static final String SCHEMA = "schema/schema-0";

    private final FileIO files = MetadataFiles.over(new LocalFileIO(), Map.of());
    @TempDir java.nio.file.Path table;

    private Path path(String name) {
        return new Path(table.resolve(name).toString());
    }

    private void write(String name, String content, long millis) throws IOException {
        Files.createDirectories(table.resolve(name).getParent());
        Files.setLastModifiedTime(
                Files.writeString(table.resolve(name), content), FileTime.fromMillis(millis));
    }

    private String read(FileIO from, String name) throws IOException {
        try (InputStream in = from.newInputStream(path(name))) {
            return new String(in.readAllBytes());
        }
    }

    /** Makes the calls with which Paimon loads a table. */
    private String load() throws IOException {
        assertThat(files.exists(path("schema"))).isTrue();
        assertThat(files.listStatus(path("schema"))).isNotEmpty();
        return files.readFileUtf8(path(SCHEMA));
    }

    @Test
    void aSchemaIsKeptOnlyWhileTheListingShowsTheSameSettledFile() throws Exception {
        write(SCHEMA, "one", 1000);
        assertThat(load()).isEqualTo("one");
        write(SCHEMA, "two", 1000);
        assertThat(load()).isEqualTo("two");

        await().until(
                        () -> {
                            write(SCHEMA, "two", 1000);
                            load();
                            write(SCHEMA, "six", 1000);
                            return load().equals("two");
                        });
        assertThat(InstantiationUtil.clone(files).readFileUtf8(path(SCHEMA))).isEqualTo("six");

        write(SCHEMA, "longer", 1000);
        assertThat(load()).isEqualTo("longer");
        write(SCHEMA, "ten", 2000);
        assertThat(load()).isEqualTo("ten");
    }

    @Test
    void everyListingIsFresh() throws Exception {
        assertThat(files.exists(path("schema"))).isFalse();
        write(SCHEMA, "one", 1000);
        load();
        write("schema/schema-1", "two", 1000);

        assertThat(files.listStatus(path("schema"))).hasSize(2);
    }

    @Test
    void onlySmallManifestsOfTheSameStoreAreKept() throws Exception {
        String small = "manifest/manifest-list-" + UUID.randomUUID() + "-0";
        String large = "manifest/manifest-" + UUID.randomUUID() + "-0";
        String snapshot = "snapshot/snapshot-1";
        Map<String, String> contents =
                Map.of(small, "one", large, "x".repeat(2 << 20), snapshot, "one");
        for (String name : contents.keySet()) {
            write(name, contents.get(name), 1000);
            assertThat(read(files, name)).isEqualTo(contents.get(name));
            write(name, "two", 1000);
        }

        assertThat(read(files, small)).isEqualTo("one");
        assertThat(read(files, large)).isEqualTo("two");
        assertThat(read(files, snapshot)).isEqualTo("two");
        assertThat(
                        read(
                                MetadataFiles.over(
                                        new LocalFileIO(), Map.of("s3.endpoint", "other")),
                                small))
                .isEqualTo("two");
        files.deleteQuietly(path(small));
        assertThatThrownBy(() -> read(files, small)).isInstanceOf(FileNotFoundException.class);
    }
}
