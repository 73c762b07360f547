package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.paimon.rest.RESTCatalogServer;
import org.apache.paimon.rest.auth.BearTokenAuthProvider;
import org.apache.paimon.rest.responses.ConfigResponse;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A REST catalog, on the server that Paimon tests its own client with. It listens on loopback. */
class RestMetastoreTest extends Metastores {
    private static final String TOKEN = "lakeseam-test-token";
    private static RESTCatalogServer server;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        server =
                new RESTCatalogServer(
                        "file://" + directory,
                        new BearTokenAuthProvider(TOKEN),
                        new ConfigResponse(Map.of("prefix", "paimon"), Map.of()),
                        "lake");
        server.start();
        startOver(
                map(
                        "metastore", "rest",
                        "uri", server.getUrl(),
                        "warehouse", "lake",
                        "token.provider", "bear",
                        "token", TOKEN));
    }

    @AfterAll
    static void stopServer() throws IOException {
        server.shutdown();
    }

    @Test
    void theTokenIsNeverShown() throws Exception {
        sql.execute(
                "CREATE TEMPORARY TABLE copied LIKE lake.shop." + paimon(TableShape.of("id INT")));

        assertThat(sql.rows("SELECT * FROM copied")).isEmpty();
        assertThat(sql.rows("SHOW CREATE TABLE copied") + sql.explain("SELECT * FROM copied"))
                .doesNotContain(TOKEN);
    }
}
