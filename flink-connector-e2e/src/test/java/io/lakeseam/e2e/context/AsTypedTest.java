package io.lakeseam.e2e.context;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** The arguments of the procedures as people type them. */
class AsTypedTest extends StackTest {
    private Model table() throws Exception {
        return fluss(
                        TableShape.of("k INT, d DATE NOT NULL, r STRING NOT NULL")
                                .partitionedBy("d", "r"))
                .put(1, LocalDate.of(2026, 1, 31), "eu")
                .put(2, LocalDate.of(2026, 2, 1), "2026-02-01")
                .flush();
    }

    private void freeze(Model table, String file, String more) throws Exception {
        sql.rows(
                "CALL fresh.sys.freeze(table_name => '%s', path => '%s'%s)",
                table.name(), file, more);
    }

    @Test
    void aPartitionIsFoundOrTheSlipIsNamed() throws Exception {
        Model table = table();

        for (String spec :
                List.of(
                        "d=2026-1-31",
                        "r=''eu''",
                        " d = ''2026-01-31'' , r=\"eu\"",
                        "r=eu;r=none")) {
            String file = newFile();
            freeze(table, file, ", partition_specs => '" + spec + "'");
            assertThat(
                            sql.rows(
                                    "SELECT k FROM %s WHERE d = '2026-01-31' AND r = 'eu'",
                                    table + hint("scan.context", file)))
                    .containsExactly(Row.of(1));
        }
        assertRefused(
                () -> freeze(table, newFile(), ", partition_specs => 'd=31.01.2026'"),
                table.name(),
                "31.01.2026",
                "DATE");
        assertRefused(() -> freeze(table, newFile(), ", partition_specs => 'r=EU'"), "EU", "eu");
        assertRefused(
                () -> freeze(table, newFile(), ", partition_specs => 'r=2026-2-1'"), "2026-02-01");
    }

    @Test
    void alsoThatOfAPaimonTable() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT, d DECIMAL(4, 2), r STRING").partitionedBy("d", "r"),
                        List.of(Row.of(1, new BigDecimal("1.50"), "eu")));
        String file = newFile();

        sql.rows("CALL lake.sys.freeze('shop.%s', '%s', '', 'd=1.5')", name, file);

        assertThat(sql.rows("SELECT k FROM lake.shop." + name + hint("scan.context", file)))
                .containsExactly(Row.of(1));
        assertRefused(
                () ->
                        sql.rows(
                                "CALL lake.sys.freeze('shop.%s', '%s', '', 'r=Eu')",
                                name, newFile()),
                "Eu",
                "eu");
    }

    @Test
    void aTimeOrADurationWithoutItsUnitIsRefused() throws Exception {
        Model table = table();
        String folder = newFile();

        assertRefused(() -> freeze(table, newFile(), ", retain => '7'"), table.name(), "'7 d'");
        assertRefused(
                () ->
                        sql.rows(
                                "CALL fresh.sys.freeze_database('shop', '%s', '', '%d')",
                                folder, mark().getEpochSecond()),
                "epoch seconds");
        assertRefused(
                () -> sql.rows("CALL fresh.sys.freeze_database('shop', '%s', '', '2026')", folder),
                "created later");
        assertThat(Path.of(folder)).doesNotExist();
    }

    @Test
    void aPathMayHaveColonsOrStartAtHome() throws Exception {
        Model table = table();
        String name = newName() + "-2026-01-31T18:30:00.json";
        Path absolute = stack.directory().resolve("a-" + name);
        Path atHome = stack.directory().resolve("h-" + name);
        Map<String, Path> places =
                Map.of(
                        name,
                        Path.of(name),
                        absolute + " ",
                        absolute,
                        "~/"
                                + Path.of(System.getProperty("user.home"))
                                        .toRealPath()
                                        .relativize(atHome),
                        atHome);

        for (String typed : places.keySet()) {
            try {
                freeze(table, typed, "");
                assertSameRows(
                        sql.rows("SELECT * FROM " + table + hint("scan.context", typed)),
                        table.rows());
            } finally {
                assertThat(Files.deleteIfExists(places.get(typed))).as(typed).isTrue();
            }
        }
        sql.rows("CALL fresh.sys.freeze_database('shop', '%s')", absolute);
        assertSameRows(
                sql.rows("SELECT * FROM " + table + hint("scan.context", absolute.toString())),
                table.rows());
        assertRefused(() -> freeze(table, "file://tmp/c.json", ""), "file:///");
    }

    @Test
    void aCopyInTheOtherStoreHasNoneOfItsOptions() throws Exception {
        Model table =
                fluss(
                        TableShape.of("k INT NOT NULL, v INT")
                                .key("k")
                                .summing("v")
                                .option("paimon.file.format", "orc")
                                .option("owner", "me"));
        String copy = newName();
        String back = newName();

        sql.execute("CREATE TABLE lake.shop.%s WITH ('bucket' = '2') LIKE %s", copy, table);
        sql.execute("CREATE TABLE fresh.shop.%s LIKE lake.shop.%s", back, copy);
        String shown = sql.rows("SHOW CREATE TABLE fresh.shop." + back).toString();
        sql.execute("DROP TABLE fresh.shop." + back);

        assertThat(stack.warehouse().table(copy).options())
                .containsOnlyKeys("bucket", "owner", "path");
        assertThat(shown).contains("'owner' = 'me'").doesNotContain("'bucket' =");
    }
}
