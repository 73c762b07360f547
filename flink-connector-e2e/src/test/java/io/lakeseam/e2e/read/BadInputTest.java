package io.lakeseam.e2e.read;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each mistake in a declaration gets one error that names the table and the remedy. */
class BadInputTest extends StackTest {
    private Model table;

    @BeforeEach
    void create() throws Exception {
        table = fluss(TableShape.of("id INT NOT NULL, v STRING").key("id"));
    }

    private String declare(String columns, String... more) {
        Map<String, String> options = map("connector", "lakeseam", "table", table.name());
        options.putAll(stack.fluss());
        options.putAll(map(more));
        String name = newName();
        sql.execute("CREATE TABLE %s (%s) WITH (%s)", name, columns, Sql.with(options));
        return name;
    }

    private void read(String columns, String... options) throws Exception {
        sql.rows("SELECT * FROM " + declare(columns, options));
    }

    @Test
    void options() {
        assertRefused(
                () -> read("id INT", "scan.engin", "sdk"),
                table.name(),
                "Did you mean 'scan.engine'");
        assertRefused(
                () -> read("id INT", "client.request-timout", "1s"),
                table.name(),
                "client.request-timeout");
        assertRefused(() -> read("id INT", "scan.engine", "fast"), table.name(), "'fast'");
        assertRefused(
                () -> read("id INT", "scan.snapshot-id", "1"),
                table.name(),
                "seams",
                "scan.context");
        assertRefused(
                () -> read("id INT", "scan.startup.mode", "timestamp"),
                table.name(),
                "scan.startup.timestamp");
        assertRefused(
                () -> read("id INT", "scan.startup.mode", "earliest"),
                table.name(),
                "changelog",
                "STREAMING");
        assertRefused(
                () -> read("id INT", "scan.bounded.mode", "unbounded"), table.name(), "never ends");
        assertRefused(() -> read("id INT", "table", "nodatabase"), "database.table");
        assertRefused(
                () -> read("id INT", "table", "shop.missing"), "shop.missing", "Create it first");
    }

    @Test
    void columns() {
        assertRefused(() -> read("id BIGINT"), table.name(), "'id'", "BIGINT", "CAST");
        assertRefused(() -> read("vv STRING"), table.name(), "Did you mean 'v'");
        assertRefused(() -> read("v STRING NOT NULL"), table.name(), "'v'");
    }

    @Test
    void aServerThatNeverAnswers() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            assertRefused(
                    () ->
                            read(
                                    "id INT",
                                    "bootstrap.servers",
                                    "127.0.0.1:" + silent.getLocalPort(),
                                    "remote.timeout",
                                    "1s"),
                    table.name(),
                    "did not answer within 1 s",
                    "remote.timeout");
        }
    }

    @Test
    void aWriteToFlussOrToItsLake() {
        assertRefused(
                () -> sql.run("INSERT INTO %s VALUES (1)", declare("id INT")),
                table.name(),
                "'fluss' connector");
        assertRefused(
                () -> sql.run("INSERT INTO lake.%s (id) VALUES (1)", table.name()),
                table.name(),
                "corrupt its seams");
    }

    @Test
    void aStreamOverAPaimonTable() throws Exception {
        String name = paimon(TableShape.of("id INT"));
        assertRefused(
                () -> streaming().rows("SELECT * FROM lake.shop." + name),
                name,
                "'paimon' connector",
                "latest-offset");
    }

    @Test
    void aSettingThatCouldMixCuts() {
        assertRefused(
                () ->
                        stack.sql(
                                        map(
                                                "execution.runtime-mode",
                                                "BATCH",
                                                "execution.batch.job-recovery.enabled",
                                                "true"))
                                .explain("SELECT * FROM " + table),
                table.name(),
                "scan.context");
    }
}
