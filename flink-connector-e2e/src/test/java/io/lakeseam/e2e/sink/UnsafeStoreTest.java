package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Where one commit could replace another, nothing is written unless the user says that one job
 * alone writes.
 */
class UnsafeStoreTest extends StackTest {
    private static final String SINGLE = "sink.single-writer";

    private final String warehouse = stack.warehouse().path().replace("file:", "s3loose:");

    private void catalog(String name, String... more) {
        Map<String, String> options = map(more);
        options.putAll(map("type", "lakeseam", "warehouse", warehouse));
        sql.execute("CREATE CATALOG %s WITH (%s)", name, Sql.with(options));
    }

    private String table() throws Exception {
        return paimon(
                TableShape.of("k INT NOT NULL, p INT NOT NULL, v INT")
                        .key("k", "p")
                        .partitionedBy("p")
                        .buckets(1, "k"),
                List.of(Row.of(1, 1, 1)),
                List.of(Row.of(2, 1, 2)));
    }

    private List<Path> files(String name) throws Exception {
        try (Stream<Path> all =
                Files.walk(Path.of(stack.warehouse().table(name).location().toUri().getPath()))) {
            return all.filter(Files::isRegularFile).sorted().collect(toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"false", "true"})
    void everyKindOfCommitIsRefusedAndReadsAreNot(String caches) throws Exception {
        String name = table();
        List<Path> before = files(name);
        catalog("loose", "cache-enabled", caches);

        for (String statement :
                List.of(
                        "INSERT INTO loose.shop.%s VALUES (3, 1, 3)",
                        "INSERT INTO loose.shop.%s /*+ OPTIONS('sink.engine' = 'official') */ VALUES (3, 1, 3)",
                        "UPDATE loose.shop.%s SET v = 9",
                        "DELETE FROM loose.shop.%s WHERE p = 1",
                        "TRUNCATE TABLE loose.shop.%s",
                        "ALTER TABLE loose.shop.%s DROP PARTITION (p = 1)",
                        "ALTER TABLE loose.shop.%s ADD w INT",
                        "CALL loose.sys.compact_manifest('shop.%s')")) {
            assertRefused(
                    () -> sql.run(statement, name),
                    name,
                    "no conditional write",
                    "lock.enabled",
                    SINGLE);
        }
        // This procedure opens a catalog of its own.
        sql.tables().getConfig().set("table.dml-sync", "true");
        assertRefused(
                () -> sql.run("CALL loose.sys.compact(`table` => 'shop.%s')", name), name, SINGLE);
        assertRefused(
                () -> sink(name, List.of(Row.of(3, 1, 3)), "paimon.warehouse", warehouse),
                name,
                SINGLE);

        assertThat(files(name)).isEqualTo(before);
        assertThat(sql.rows("SELECT k FROM loose.shop." + name))
                .containsExactlyInAnyOrder(Row.of(1), Row.of(2));
    }

    @Test
    void oneWriterMaySaySoAnywhere() throws Exception {
        String name = table();
        catalog("loose");
        catalog("alone", SINGLE, "true");
        sql.tables().getConfig().set("table.dml-sync", "true");

        sql.run("INSERT INTO loose.shop.%s %s VALUES (3, 1, 3)", name, hint(SINGLE, "true"));
        sql.run(
                "INSERT INTO loose.shop.%s %s VALUES (4, 1, 4)",
                name, hint(SINGLE, "true", "sink.engine", "official"));
        sink(name, List.of(Row.of(5, 1, 5)), "paimon.warehouse", warehouse, SINGLE, "true");
        sql.run("INSERT INTO alone.shop.%s VALUES (6, 1, 6)", name);
        sql.run("DELETE FROM alone.shop.%s WHERE k = 1", name);
        sql.run("CALL alone.sys.compact(`table` => 'shop.%s')", name);
        sql.execute("ALTER TABLE loose.shop.%s SET ('%s' = 'true')", name, SINGLE);
        sql.run("INSERT INTO loose.shop.%s VALUES (7, 1, 7)", name);
        sql.run("DELETE FROM loose.shop.%s WHERE k = 2", name);
        sql.run("CALL loose.sys.compact(`table` => 'shop.%s')", name);

        assertSameRows(
                stored(name),
                IntStream.rangeClosed(3, 7).mapToObj(k -> Row.of(k, 1, k)).collect(toList()));
        assertThat(sql.rows("SELECT * FROM loose.shop.`%s$files`", name)).hasSize(1);
    }
}
