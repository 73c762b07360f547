package io.lakeseam.e2e.others;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements on the rows that only the lake has, since Fluss has dropped their partition. */
class LakeOnlyRowsTest extends StackTest {
    private Model withoutY() throws Exception {
        Model table =
                fluss(
                                TableShape.of("k INT NOT NULL, p STRING NOT NULL, v INT")
                                        .key("k", "p")
                                        .partitionedBy("p")
                                        .buckets(2))
                        .put(0, 50, k -> Row.of(k, "x", 0))
                        .put(1, "y", 0)
                        .tier();
        table.live().dropPartition(Map.of("p", "y"));
        return table;
    }

    private List<Row> partitions(Model table) throws Exception {
        return sql.rows("SHOW PARTITIONS " + table);
    }

    @Test
    void aDeletionOfSuchARowIsRefused() throws Exception {
        Model table = withoutY();

        assertRefused(
                () -> sql.run("DELETE FROM %s WHERE k = 1 AND p = 'y'", table),
                table.name(),
                "partition y");
        sql.run("DELETE FROM %s WHERE k = 2 AND p = 'y'", table);
        sql.run("DELETE FROM %s WHERE p = 'x' AND 2 = k", table);
        sql.run("DELETE FROM %s WHERE k = 2 AND p = 'x'", table);

        table.forget(row -> row.getField(0).equals(2));
        assertReads(table);
        assertThat(partitions(table)).containsExactly(Row.of("p=x"));
    }

    @Test
    void alsoOnceThePartitionIsCreatedAgain() throws Exception {
        Model table = withoutY();
        String delete = "DELETE FROM " + table + " WHERE k = 1 AND p = 'y'";
        table.live().recreatePartition(Map.of("p", "y"));

        assertRefused(() -> sql.run(delete), "partition y", "insert the row");
        table.put(1, "y", 1).flush();
        assertRefused(() -> sql.run(delete), "partition y", "next round of tiering");
        table.tier();
        sql.run(delete);

        table.forget(row -> row.getField(1).equals("y"));
        assertReads(table);
    }

    @Test
    void anUpdateIsRefusedBeforeAnyRowIsWritten() throws Exception {
        Model table = withoutY();

        assertRefused(() -> sql.run("UPDATE %s SET v = v + 1", table), table.name(), "partition y");
        assertReads(table);
        assertThat(partitions(table)).containsExactly(Row.of("p=x"));

        sql.run("UPDATE %s SET v = v + 1 WHERE MOD(k, 2) = 0", table);
        assertThat(sql.rows("SELECT SUM(v) FROM " + table)).containsExactly(Row.of(25));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DOUBLE|1.5E0",
                "CHAR(2)|'ab'",
                "DECIMAL(5, 2)|1.50",
                "TIMESTAMP(3)|TIMESTAMP '2026-01-31 10:00:00.000'"
            })
    void aKeyOfAnyTypeIsFound(String typeAndValue) throws Exception {
        String[] key = typeAndValue.split("\\|");
        Model table =
                fluss(
                        TableShape.of("k " + key[0] + " NOT NULL, p STRING NOT NULL, v INT")
                                .key("k", "p")
                                .partitionedBy("p"));
        sql.run("INSERT INTO %s VALUES (%s, 'x', 0), (%2$s, 'y', 0)", table, key[1]);
        table.tier().live().dropPartition(Map.of("p", "y"));

        assertRefused(
                () -> sql.run("DELETE FROM %s WHERE k = %s AND p = 'y'", table, key[1]),
                "partition y");
        sql.run("DELETE FROM %s WHERE k = %s AND p = 'x'", table, key[1]);

        assertThat(sql.rows("SELECT p FROM " + table)).containsExactly(Row.of("y"));
    }
}
