package io.lakeseam.e2e.context;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A context or a tag gives the rows of its moment, whatever is stored with the table afterwards.
 */
class LaterOptionsTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("k INT NOT NULL, p INT NOT NULL, s INT")
                .key("k", "p")
                .partitionedBy("p")
                .buckets(1)
                .option("write-only", "true");
    }

    private String freeze(String name) throws Exception {
        String file = newFile();
        sql.rows("CALL lake.sys.freeze('shop.%s', '%s')", name, file);
        return file;
    }

    private void assertContext(String name, String file, List<Row> expected) throws Exception {
        for (String engine : List.of("auto", "sdk")) {
            assertSameRows(
                    sql.rows(
                            "SELECT * FROM lake.shop."
                                    + name
                                    + hint("scan.context", file, "scan.engine", engine)),
                    expected);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'sequence.field.sort-order' = 'descending'",
                "'scan.partitions' = 'p=2'",
                "'scan.snapshot-id' = '1'",
                "'scan.mode' = 'compacted-full'",
                "'scan.bounded.mode' = 'unbounded'",
                "'changelog-producer' = 'lookup'"
            })
    void anOptionThatIsSetLaterChangesNoRow(String option) throws Exception {
        String name =
                paimon(
                        keyed().option("sequence.field", "s"),
                        List.of(Row.of(1, 1, 5), Row.of(2, 1, 5), Row.of(3, 2, 5)),
                        List.of(Row.of(1, 1, 3), Row.ofKind(RowKind.DELETE, 2, 1, 6)));
        List<Row> then = List.of(Row.of(1, 1, 5), Row.of(3, 2, 5));
        String file = freeze(name);

        sql.execute("ALTER TABLE paimon.shop.%s SET (%s)", name, option);

        assertContext(name, file, then);
    }

    @Test
    void anOptionThatIsResetLaterStillHolds() throws Exception {
        String name =
                paimon(
                        keyed().option("sequence.field", "s")
                                .option("sequence.field.sort-order", "descending"),
                        List.of(Row.of(1, 1, 3), Row.of(3, 2, 5)),
                        List.of(Row.of(1, 1, 5)));
        // With Paimon 2.0, a table that stores scan.partitions is handed over, and has no contexts.
        boolean narrowed = Line.PAIMON.startsWith("1.");
        if (narrowed) {
            sql.execute("ALTER TABLE paimon.shop.%s SET ('scan.partitions' = 'p=1')", name);
        }

        String file = freeze(name);

        sql.execute(
                "ALTER TABLE paimon.shop.%s RESET ('scan.partitions', 'sequence.field.sort-order')",
                name);

        assertContext(
                name,
                file,
                narrowed ? List.of(Row.of(1, 1, 3)) : List.of(Row.of(1, 1, 3), Row.of(3, 2, 5)));
    }

    @Test
    void aTableThatStoresAnotherMomentIsNotFrozen() throws Exception {
        String name = paimon(keyed(), List.of(Row.of(1, 1, 1)));
        sql.execute("ALTER TABLE lake.shop.%s SET ('scan.context' = '%s')", name, freeze(name));

        assertRefused(() -> freeze(name), name, "scan.context");
    }

    @Test
    void aBranchHasItsOwnTags() throws Exception {
        String name = paimon(TableShape.of("k INT"), List.of(Row.of(1)));
        String branch = "lake.shop.`" + name + "$branch_dev";
        sql.rows("CALL lake.sys.create_tag('shop.%s', 'eod')", name);
        sql.rows("CALL lake.sys.create_branch('shop.%s', 'dev')", name);
        sql.run("INSERT INTO %s` VALUES (2)", branch);
        sql.rows("CALL lake.sys.create_tag('shop.%s$branch_dev', 'eod')", name);
        sql.rows("CALL lake.sys.create_tag('shop.%s$branch_dev', 'own')", name);
        sql.run("INSERT INTO %s` VALUES (3)", branch);

        for (String scan :
                List.of(
                        branch + "`" + hint("scan.tag-name", "eod"),
                        branch + "`" + hint("scan.tag-name", "own"),
                        branch + "`" + hint("scan.version", "eod"),
                        "lake.shop." + name + hint("branch", "dev", "scan.tag-name", "eod"))) {
            assertThat(sql.rows("SELECT * FROM " + scan)).containsExactly(Row.of(2));
        }
        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + branch
                                        + "$audit_log`"
                                        + hint("scan.tag-name", "eod")),
                name,
                "scan.snapshot-id");
    }
}
