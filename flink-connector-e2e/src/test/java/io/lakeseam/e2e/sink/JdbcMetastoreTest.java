package io.lakeseam.e2e.sink;

import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Paimon's JDBC catalog with its lock, on SQLite. */
class JdbcMetastoreTest extends Metastores {
    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        startOver(
                map(
                        "metastore",
                        "jdbc",
                        "uri",
                        // Paimon leaves result sets open, whose read locks would keep every writer out.
"jdbc:sqlite:file:" + directory.resolve("db") + "?cache=shared&read_uncommitted=true",
                        "lock.enabled",
                        "true",
                        "warehouse",
                        "file://" + directory.resolve("warehouse")));
    }
}
