package io.lakeseam.e2e.sink;

import static org.awaitility.Awaitility.await;

import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * Paimon's JDBC catalog with its lock, on MySQL. SQLite will not do: Paimon leaves result sets
 * open, whose read locks keep every writer out.
 */
class JdbcMetastoreTest extends Metastores {
    private static Process server;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        mysql(directory, "--initialize-insecure").waitFor();
        server =
                mysql(
                        directory,
                        "--bind-address=127.0.0.1",
                        "--port=" + port,
                        "--mysqlx=OFF",
                        "--socket=" + directory.resolve("socket"));
        String uri = "jdbc:mysql://127.0.0.1:" + port + "/lake?createDatabaseIfNotExist=true";
        await("MySQL")
                .ignoreExceptions()
                .atMost(Duration.ofMinutes(1))
                .failFast(() -> !server.isAlive())
                .untilAsserted(() -> DriverManager.getConnection(uri, "root", "").close());
        startOver(
                Map.of(
                        "metastore", "jdbc",
                        "uri", uri,
                        "jdbc.user", "root",
                        "lock.enabled", "true",
                        "warehouse", "file://" + directory.resolve("warehouse")));
    }

    private static Process mysql(Path directory, String... arguments) throws Exception {
        ProcessBuilder program =
                new ProcessBuilder(
                        Path.of("target/mysql/bin/mysqld").toAbsolutePath().toString(),
                        "--no-defaults",
                        "--user=" + System.getProperty("user.name"),
                        "--datadir=" + directory.resolve("data"));
        program.command().addAll(List.of(arguments));
        return program.redirectErrorStream(true)
                .redirectOutput(Redirect.appendTo(Path.of("target/mysql.log").toFile()))
                .start();
    }

    @AfterAll
    static void stopServer() throws InterruptedException {
        server.destroyForcibly().waitFor();
    }
}
