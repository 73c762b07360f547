package io.lakeseam.e2e.others;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What planning has learnt of a table does not outlast another program's replacing it. */
class ReplacedBetweenStatementsTest extends StackTest {
    private static TableShape keyed(String columns) {
        return TableShape.of(columns).key("k").option("table.datalake.enabled", "false");
    }

    private Model replace(Model table, TableShape shape) throws Exception {
        table.live().drop();
        return create(table.live().name(), shape);
    }

    private Model create(String name, TableShape shape) throws Exception {
        return new Model(stack.create(name, shape), shape);
    }

    private static List<Row> rows(Table query) {
        return CollectionUtil.iteratorToList(query.execute().collect());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM %s",
                "DELETE FROM %s WHERE k = 1",
                "UPDATE %s SET v = 2 WHERE k = 1",
                "DESCRIBE %s"
            })
    void theNextQueryFindsTheNewColumns(String before) throws Exception {
        Model table = fluss(keyed("k INT NOT NULL, v INT")).put(1, 1).flush();
        sql.rows(before, table);
        replace(table, keyed("k INT NOT NULL, w STRING")).put(2, "new").flush();

        declare(sql, "declared", table, "k INT NOT NULL, w STRING");
        assertThat(sql.rows("SELECT * FROM declared")).containsExactly(Row.of(2, "new"));
        assertThat(sql.rows("SELECT * FROM %s", table)).containsExactly(Row.of(2, "new"));
    }

    @Test
    void aJoinThatIsRunAgainReadsTheNewTable() throws Exception {
        TableShape shape = keyed("k INT NOT NULL, v INT");
        Model left = fluss(shape).put(1, 1).flush();
        Model right = fluss(shape).put(1, 10).flush();
        Table join =
                sql.tables()
                        .sqlQuery("SELECT r.v FROM " + left + " l JOIN " + right + " r USING (k)");
        assertThat(rows(join)).containsExactly(Row.of(10));

        replace(right, shape).put(1, 20).flush();

        assertThat(rows(join)).containsExactly(Row.of(20));
    }

    @Test
    void theFailureOfOneStatementIsNotThatOfTheNext() throws Exception {
        TableShape shape = keyed("k INT NOT NULL, v INT");
        List<Model> tables = List.of(fluss(shape), fluss(shape));
        Table first = sql.tables().sqlQuery("SELECT * FROM " + tables.get(0));
        Table second = sql.tables().sqlQuery("SELECT * FROM " + tables.get(1));
        for (Model table : tables) {
            table.live().drop();
        }
        assertRefused(() -> first.unionAll(second).execute(), "has no table");

        for (Model table : tables) {
            create(table.live().name(), shape).put(1, 1).flush();
        }

        assertThat(rows(first)).containsExactly(Row.of(1, 1));
        assertThat(rows(second)).containsExactly(Row.of(1, 1));
    }
}
