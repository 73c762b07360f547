package io.lakeseam.e2e.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.time.Instant;
import java.util.List;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** A later query takes a tail from the cache, unless the rows there could differ from its own. */
class CachedTailsTest extends StackTest {
    private static final TableShape SHAPE =
            TableShape.of("id INT NOT NULL, v STRING").key("id").buckets(2);

    private static Model fill(Model table, String value) throws Exception {
        return table.put(0, 100, i -> Row.of(i, "lake"))
                .tier()
                .put(50, 150, i -> Row.of(i, value))
                .flush();
    }

    /** Returns how many rows came from the cache. */
    private long read(String table, List<Row> expected) throws Exception {
        assertSameRows(sql.rows("SELECT * FROM " + table), expected);
        return sql.metric("cachedTailRows");
    }

    @Test
    void newRowsANewColumnAndANewSeamAreSeen() throws Exception {
        Model table = fill(fluss(SHAPE), "tail");
        assertThat(read("" + table, table.rows())).isZero();
        table.put(3, "new").put(60, "new").delete(4, "lake").delete(61, "tail").flush();
        assertThat(read("" + table, table.rows())).isEqualTo(100);
        table.addColumn("w", new IntType()).put(5, "wider", 5).flush();
        read("" + table, table.rows());
        assertThat(read("" + table, table.rows())).isEqualTo(105);
        table.tier().put(6, "after the seam", 6).flush();
        assertThat(read("" + table, table.rows())).isZero();
    }

    @Test
    void aPastTimeSeesNoLaterRows() throws Exception {
        Model table = fill(fluss(SHAPE), "tail");
        read("" + table, table.rows());
        table.put(7, "before").flush();
        List<Row> before = table.rows();
        Instant then = table.mark();
        table.put(0, 120, i -> Row.of(i, "after")).flush();
        read("" + table, table.rows());
        assertThat(read(table + hint("scan.timestamp-millis", "" + then.toEpochMilli()), before))
                .isEqualTo(100);
        assertThat(read("" + table, table.rows())).isEqualTo(221);
    }

    @Test
    void aLogTablesTailIsKeptToo() throws Exception {
        Model table =
                fill(fluss(TableShape.of("id INT NOT NULL, v STRING").buckets(2, "id")), "tail");
        read("" + table, table.rows());
        table.put(1, "again").flush();
        assertThat(read("" + table, table.rows())).isEqualTo(100);
    }

    @Test
    void aTableThatWasCreatedAgainSharesNothing() throws Exception {
        String name = newName();
        for (String value : List.of("first", "second")) {
            Model table = fill(new Model(stack.create(name, SHAPE), SHAPE), value);
            assertThat(read("" + table, table.rows())).isZero();
            table.live().drop();
            stack.warehouse().drop(name);
        }
    }

    @Test
    void otherClientOptionsShareNothing() throws Exception {
        Model table = fill(fluss(SHAPE), "tail");
        read("" + table, table.rows());
        sql.execute(
                "CREATE CATALOG other WITH ('type' = 'lakeseam', 'client.id' = 'other', %s)",
                Sql.with(stack.fluss()));
        assertThat(read("other." + table.name(), table.rows())).isZero();
    }
}
