package io.lakeseam.e2e.past;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A folder of contexts, and the catalog over it. */
class FrozenDatabaseTest extends StackTest {
    private final String database = newName();
    private final Path folder = stack.directory().resolve(database);

    /** Makes the tables {@code orders} and {@code payments} in a database of their own. */
    private void fill(String catalog) throws Exception {
        sql.execute("CREATE DATABASE %s.%s", catalog, database);
        sql.execute("USE %s.%s", catalog, database);
        sql.execute(
                "CREATE TABLE orders (id INT PRIMARY KEY NOT ENFORCED, total INT, doubled AS 2 * total)");
        sql.execute("CREATE TABLE payments (id INT, paid INT)");
        sql.execute("CREATE TABLE unused (id INT)");
        sql.run("INSERT INTO orders VALUES (1, 10), (2, 20)");
        sql.run("INSERT INTO payments VALUES (1, 10)");
    }

    private void change() throws Exception {
        sql.run("INSERT INTO orders VALUES (1, 0), (3, 30)");
        sql.run("INSERT INTO payments VALUES (2, 20)");
        sql.run("INSERT INTO unused VALUES (1)");
        sql.execute("CREATE TABLE newer (id INT)");
    }

    private void useFrozen(String catalog) {
        Map<String, String> address =
                catalog.equals("fresh")
                        ? stack.fluss()
                        : map("warehouse", stack.warehouse().path());
        sql.execute(
                "CREATE CATALOG frozen WITH ('type' = 'lakeseam', 'scan.context' = '%s', %s)",
                folder, Sql.with(address));
        sql.execute("USE frozen.%s", database);
    }

    @AfterEach
    void dropDatabase() {
        sql.execute("USE CATALOG default_catalog");
        sql.execute("DROP DATABASE IF EXISTS fresh.%s CASCADE", database);
    }

    @ParameterizedTest
    @ValueSource(strings = {"fresh now", "fresh past", "lake now", "lake past"})
    void queriesRunOnItUnchangedAndWritesAreRefused(String setting) throws Exception {
        String catalog = setting.split(" ")[0];
        fill(catalog);
        List<Row> saved;
        if (setting.endsWith("now")) {
            saved = sql.rows("CALL sys.freeze_database('%s', '%s')", database, folder);
            change();
        } else {
            Instant time = mark();
            change();
            saved =
                    sql.rows(
                            "CALL sys.freeze_database(database_name => '%s', path => '%s', retain => '1 h', as_of => '%s')",
                            database, folder, time);
        }
        useFrozen(catalog);

        assertThat(saved)
                .map(row -> row.getField(0))
                .containsExactly(
                        database + ".orders", database + ".payments", database + ".unused");
        assertThat(
                        ReadContexts.loadAll(folder.toString(), Map.of()).stream()
                                .map(ReadContext::asOf)
                                .distinct())
                .hasSize(1);
        assertSameRows(
                sql.rows("SELECT id, doubled, paid FROM orders LEFT JOIN payments USING (id)"),
                List.of(Row.of(1, 20, 10), Row.of(2, 40, null)));
        assertThat(sql.rows("SELECT total FROM orders WHERE id = 1")).containsExactly(Row.of(10));
        assertThat(sql.rows("SELECT * FROM unused")).isEmpty();
        assertThat(sql.rows("SHOW TABLES"))
                .containsExactly(Row.of("orders"), Row.of("payments"), Row.of("unused"));
        assertThat(
                        sql.rows(
                                "SELECT * FROM %s.%s.payments%s",
                                catalog, database, hint("scan.context", folder.toString())))
                .hasSize(1);
        for (String statement :
                List.of(
                        "INSERT INTO orders VALUES (9, 9)",
                        "DELETE FROM orders WHERE id = 1",
                        "UPDATE orders SET total = 1 WHERE id = 1",
                        "TRUNCATE TABLE orders",
                        "DROP TABLE orders",
                        "ALTER TABLE orders ADD c INT",
                        "CREATE TABLE other (id INT)",
                        "CALL sys.expire_snapshots('x')")) {
            assertRefused(() -> sql.execute(statement), "frozen", "read-only");
        }
        sql.execute("CREATE TEMPORARY TABLE copied LIKE payments");
        assertThat(sql.rows("SELECT * FROM copied")).containsExactly(Row.of(1, 10));
        assertRefused(() -> sql.rows("SELECT * FROM newer"), "newer", "has none");
        assertRefused(
                () -> sql.rows("SELECT * FROM orders" + hint("scan.engine", "official")),
                "scan.context");
        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM `orders$%s`",
                                catalog.equals("fresh") ? "seams" : "audit_log"),
                "shows the present");

        assertThat(
                        sql.rows("CALL sys.describe_context('%s')", folder).stream()
                                .map(row -> row.getField(0))
                                .distinct())
                .hasSize(3);
        assertThat(sql.rows("CALL sys.check_context('%s')", folder))
                .map(row -> row.getField(0))
                .containsExactly(true);
        assertThat(sql.rows("CALL sys.`release`('%s')", folder)).hasSize(3);
    }

    @Test
    void aPaimonTableKeepsTheColumnsThatItHad() throws Exception {
        fill("lake");
        sql.rows("CALL sys.freeze_database('%s', '%s')", database, folder);
        sql.execute("ALTER TABLE payments RENAME paid TO amount");
        useFrozen("lake");

        assertThat(sql.rows("SELECT paid FROM payments")).containsExactly(Row.of(10));
    }

    @Test
    void theFolderIsWholeOrAbsent() throws Exception {
        fill("lake");
        Instant time = mark();
        change();
        sql.rows(
                "CALL sys.expire_snapshots(`table` => '%s.payments', retain_max => 1, retain_min => 1)",
                database);

        assertRefused(
                () ->
                        sql.rows(
                                "CALL sys.freeze_database('%s', '%s', '1 h', '%s')",
                                database, folder, time),
                database + ".payments",
                "earliest time",
                "snapshot.time-retained");
        assertThat(folder).doesNotExist();
        assertThat(sql.rows("SELECT * FROM `orders$tags`")).isEmpty();

        Files.createDirectory(folder);
        sql.rows("CALL sys.freeze_database('%s', '%s')", database, folder);
        assertRefused(
                () -> sql.rows("CALL sys.freeze_database('%s', '%s')", database, folder), "exists");
        assertRefused(
                () -> sql.rows("CALL sys.freeze_database('missing', '%s')", newFile()),
                "no database 'missing'");
        Files.delete(folder.resolve("_index"));
        assertRefused(() -> useFrozen("lake"), "_index");
    }
}
