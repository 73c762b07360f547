package io.lakeseam.e2e.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * The lake of a Fluss table in a warehouse with Paimon's privileges is read by those who have
 * SELECT.
 */
class PrivilegedLakeTest extends StackTest {
    /** The warehouse is shared, and these two tables are all that its privileges consist of. */
    @AfterEach
    void dropPrivileges() {
        for (String table : List.of("user.sys", "privilege.sys")) {
            LocalFileIO.create().deleteDirectoryQuietly(new Path(stack.warehouse().path(), table));
        }
    }

    private void signIn(String catalog, String user, String password) {
        Map<String, String> options =
                map("type", "lakeseam", "paimon.user", user, "paimon.password", password);
        options.putAll(stack.fluss());
        sql.execute("CREATE CATALOG %s WITH (%s)", catalog, Sql.with(options));
    }

    private void letOnlyAnnSelect() throws Exception {
        sql.rows("CALL lake.sys.init_file_based_privilege('root-word')");
        sql.execute(
                "CREATE CATALOG admin WITH ('type' = 'lakeseam', 'warehouse' = '%s', 'user' = 'root', 'password' = 'root-word')",
                stack.warehouse().path());
        sql.rows("CALL admin.sys.create_privileged_user('ann', 'ann-word')");
        sql.rows("CALL admin.sys.create_privileged_user('bob', 'bob-word')");
        sql.rows("CALL admin.sys.grant_privilege_to_user('ann', 'SELECT', 'shop')");
    }

    /** Such a table is handed over, after a check of its files that must ask for no more rights. */
    @Test
    void selectIsEnoughToReadAPaimonTableWhoseMergingWasSwitched() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, v INT").key("k").buckets(1),
                        List.of(Row.of(1, 1)));

        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(1, 2)));
        sql.execute("ALTER TABLE lake.shop.%s SET ('changelog-producer' = 'lookup')", name);
        letOnlyAnnSelect();
        sql.execute(
                "CREATE CATALOG ann WITH ('type' = 'lakeseam', 'warehouse' = '%s', 'user' = 'ann', 'password' = 'ann-word')",
                stack.warehouse().path());
        String query = "SELECT * FROM ann.shop." + name;

        assertSameRows(sql.rows(query), List.of(Row.of(1, 2)));
        assertSameRows(sql.rows(query + hint("scan.snapshot-id", "1")), List.of(Row.of(1, 1)));
    }

    @Test
    void onlyTheRightUserReadsIt() throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, v STRING").key("id"))
                        .put(0, 5, i -> Row.of(i, "lake"))
                        .tier();
        List<Row> tiered = table.rows();
        Instant then = mark();
        table.put(1, "tail");
        String name = table.name().replace("shop.", "");
        letOnlyAnnSelect();
        signIn("ann", "ann", "ann-word");
        signIn("bob", "bob", "bob-word");
        signIn("wrong", "ann", "other-word");
        signIn("root", "root", "root-word");
        String union = "SELECT * FROM %s.shop." + name;
        String lake = "SELECT * FROM %s.shop.`" + name + "$lake`";
        String freeze = "CALL %s.sys.freeze('shop." + name + "', '%s')";
        String retain = "CALL %s.sys.freeze('shop." + name + "', '%s', '1 h')";

        assertSameRows(sql.rows(union, "ann"), table.rows());
        assertSameRows(sql.rows(lake, "ann"), tiered);
        assertSameRows(sql.rows(union + at(then), "ann"), tiered);
        String context = newFile();
        sql.rows(freeze, "ann", context);
        assertSameRows(sql.rows(union + hint("scan.context", context), "ann"), table.rows());

        // Keeping a snapshot makes a tag, for which Paimon asks for INSERT.
        assertRefused(() -> sql.rows(retain, "ann", newFile()), name, "INSERT", "paimon.user");
        assertThat(sql.rows(retain, "root", newFile())).isNotEmpty();
        for (String catalog : List.of("bob", "wrong")) {
            String cause = catalog.equals("bob") ? "SELECT" : "password incorrect";
            for (String query :
                    List.of(union, lake, union + at(then), union + hint("scan.context", context))) {
                assertRefused(() -> sql.rows(query, catalog), name, cause, "paimon.user");
            }
            assertRefused(() -> sql.rows(freeze, catalog, newFile()), name, cause, "paimon.user");
        }
    }
}
