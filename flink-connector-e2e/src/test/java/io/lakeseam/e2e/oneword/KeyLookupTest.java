package io.lakeseam.e2e.oneword;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A query by a whole primary key asks Fluss for that key, wherever that gives the rows of a scan.
 */
class KeyLookupTest extends StackTest {
    private static final String LOOKUP = "lookup: a lookup of one primary key";
    private static final String SCAN = "columnar: a plain scan";

    private void assertGives(String query, String engine, Row... rows) throws Exception {
        assertSameRows(sql.rows(query), List.of(rows));
        assertThat(Twins.engines(sql, query)).containsOnly(engine);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void ofEachTypeWithAnyBucketKey(boolean byPrefix) throws Exception {
        TableShape shape =
                TableShape.of(
                                "s STRING NOT NULL, d DECIMAL(10, 3) NOT NULL, t TIMESTAMP(3) NOT NULL, b SMALLINT NOT NULL, r ROW<v INT, w STRING>")
                        .key("s", "d", "t", "b");
        Model table =
                fluss(byPrefix ? shape.buckets(3, "s") : shape.buckets(3))
                        .put(
                                0,
                                20,
                                i ->
                                        Row.of(
                                                "k" + i,
                                                new BigDecimal("1.500"),
                                                LocalDateTime.of(2026, 1, 1, 0, 0),
                                                (short) i,
                                                Row.of(i, "w")))
                        .flush();
        String query =
                "SELECT r.v, s FROM "
                        + table
                        + " WHERE s = 'k7' AND d = 1.5 AND t = TIMESTAMP '2026-01-01 00:00:00.000' AND b = CAST(%d AS SMALLINT)";

        assertGives(String.format(query, 7), LOOKUP, Row.of(7, "k7"));
        assertGives(String.format(query, 8), LOOKUP);
    }

    @Test
    void withOtherConditionsAndAColumnAddedSince() throws Exception {
        Model table =
                fluss(TableShape.of("k INT NOT NULL, v INT").key("k"))
                        .put(1, 10)
                        .put(2, 20)
                        .delete(2, 20)
                        .flush()
                        .addColumn("w", new IntType());

        assertGives(
                "SELECT * FROM " + table + " WHERE k = 1 AND w IS NULL",
                LOOKUP,
                Row.of(1, 10, null));
        assertGives("SELECT * FROM " + table + " WHERE k = 1 AND v > 10", LOOKUP);
        assertGives("SELECT COUNT(*) FROM " + table + " WHERE k = 2", LOOKUP, Row.of(0L));
    }

    @Test
    void aKeyThatOnlyTheLakeHasIsScannedFor() throws Exception {
        Model table =
                fluss(
                                TableShape.of("k INT NOT NULL, p STRING NOT NULL")
                                        .key("k", "p")
                                        .partitionedBy("p"))
                        .put(1, "a")
                        .put(1, "b")
                        .tier();
        sql.execute("ALTER TABLE %s DROP PARTITION (p = 'b')", table);

        assertGives("SELECT * FROM " + table + " WHERE k = 1 AND p = 'a'", LOOKUP, Row.of(1, "a"));
        assertGives("SELECT * FROM " + table + " WHERE k = 1 AND p = 'b'", SCAN, Row.of(1, "b"));

        sql.execute("ALTER TABLE %s ADD PARTITION (p = 'b')", table);

        assertGives("SELECT * FROM " + table + " WHERE k = 1 AND p = 'b'", SCAN, Row.of(1, "b"));
    }

    @Test
    void neitherAtASavedContextNorBesideAnotherScanOfTheTable() throws Exception {
        Model table = fluss(TableShape.of("k INT NOT NULL, v INT").key("k")).put(1, 10).tier();
        String file = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), file);
        table.put(1, 11).flush();

        assertGives(
                "SELECT v FROM " + table + hint("scan.context", file) + " WHERE k = 1",
                SCAN,
                Row.of(10));
        assertGives(
                "SELECT v FROM " + table + " WHERE k = 1 UNION ALL SELECT v FROM " + table,
                SCAN,
                Row.of(11),
                Row.of(11));
        assertGives("SELECT v FROM " + table + " WHERE k = 1", LOOKUP, Row.of(11));
    }
}
