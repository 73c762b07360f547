package io.lakeseam.e2e.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.store.StoredTable;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream gives all the rows of a partition that is dropped, and no key twice, or it stops. */
class DroppedPartitionsTest extends StackTest {
    private static final String SOON = hint("scan.partition.discovery.interval", "50 ms");
    private static final Map<String, String> Y = Map.of("p", "y");

    private Model keyed() throws Exception {
        return fluss(
                        TableShape.of("k INT NOT NULL, p STRING NOT NULL, v INT")
                                .key("k", "p")
                                .partitionedBy("p")
                                .buckets(1))
                .put(1, "x", 1)
                .put(1, "y", 1)
                .flush();
    }

    private SqlJob follow(Model table, String clause, String... settings) throws Exception {
        return new SqlJob(stack, streaming(settings), "SELECT * FROM " + table + SOON + clause);
    }

    private static void assertStops(SqlJob job, String... words) {
        assertRefused(job::awaitEnd, words);
    }

    @Test
    void rowsThatWereTieredButNotRead() throws Exception {
        Model table = keyed();
        String savepoint = follow(table, "").awaitRows(table.rows()).stop();
        table.put(2, "y", 2).tier().live().dropPartition(Y);
        assertStops(
                follow(table, "", "execution.savepoint.path", savepoint),
                "dropped before its log offsets 1 to 2");
        follow(table, "").awaitRows(table.rows());
    }

    @Test
    void aPartitionThatCameAndWentUnseen() throws Exception {
        Model table = keyed();
        String others = " WHERE p < 'z'";
        List<Row> before = table.rows();
        String all = follow(table, "").awaitRows(before).stop();
        String some = follow(table, others).awaitRows(before).stop();
        table.put(1, "z", 1).tier().live().dropPartition(Map.of("p", "z"));
        assertStops(
                follow(table, "", "execution.savepoint.path", all), "before this stream saw it");
        follow(table.put(1, "a", 1).flush(), others, "execution.savepoint.path", some)
                .awaitRows(table.rows(row -> !row.getField(1).equals("z")));
    }

    @Test
    void aPartitionThatCameAndWentSinceAContext() throws Exception {
        Model table = keyed().tier();
        String file = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), file);
        table.put(1, "z", 1).tier().live().dropPartition(Map.of("p", "z"));
        String query =
                "SELECT * FROM "
                        + table
                        + hint("scan.context", file, "scan.bounded.mode", "unbounded");

        assertRefused(() -> new SqlJob(stack, streaming(), query).awaitEnd(), "partition z");
        new SqlJob(stack, streaming(), query + " WHERE p < 'z'")
                .awaitRows(table.rows(row -> !row.getField(1).equals("z")));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aKeyOfAPartitionThatIsCreatedAgain(boolean tiered) throws Exception {
        Model table = tiered ? keyed().tier() : keyed();
        String savepoint = follow(table, "").awaitRows(table.rows()).stop();
        table.live().dropPartition(Y);
        table.live().recreatePartition(Y);
        assertStops(
                follow(table, "", "execution.savepoint.path", savepoint),
                "partition y",
                "cdc-events-duplicate");
        if (tiered) {
            assertStops(follow(table, ""), "partition y", "twice");
            SqlJob job =
                    follow(table, "", "table.exec.source.cdc-events-duplicate", "true")
                            .awaitRows(table.rows());
            job.awaitRows(table.put(3, "y", 2).flush().rows());
            assertStops(follow(table.tier(), ""), "partition y", "twice");
            job.awaitRows(table.put(1, "y", 2).flush().rows());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    void aLookupFindsTheRowsThatOnlyTheLakeHas(String async) throws Exception {
        Model table = keyed().put(2, "y", 2).put(1, "z", 3).put(2, "z", 4).tier();
        String lookup = lookup(table, async);
        table.live().dropPartition(Y);
        assertSameRows(sql.rows(lookup), table.rows());
        table.live().dropPartition(Map.of("p", "z"));
        table.live().recreatePartition(Map.of("p", "z"));
        table.put(1, "z", 5).delete(1, "z", 5).put(3, "z", 6).flush();
        assertSameRows(sql.rows(lookup), table.rows());
    }

    private static String lookup(Model table, String async) {
        return "SELECT d.* FROM (SELECT a, b, PROCTIME() AS now FROM (VALUES (1), (2), (3)) AS n(a), (VALUES ('x'), ('y'), ('z'), ('none'), ('2000-01-01')) AS m(b)) JOIN "
                + table
                + hint("lookup.async", async)
                + " FOR SYSTEM_TIME AS OF now AS d ON p = b AND k = a";
    }

    /** The expired partition leaves no name in the lake, so counting the names would mislead. */
    @Test
    void aLookupInALakeThatExpiresPartitions() throws Exception {
        Map<String, String> old = Map.of("p", "2000-01-01");
        Model table = keyed().put(1, "2000-01-01", 0).put(1, "z", 3).tier();
        table.live().dropPartition(old);
        table.live().dropPartition(Y);
        table.live().dropPartition(Map.of("p", "z"));
        table.live().recreatePartition(Map.of("p", "z"));
        sql.execute("ALTER TABLE lake.%s SET ('partition.expiration-time' = '1 d')", table.name());
        sql.rows("CALL lake.sys.expire_partitions(`table` => '%s')", table.name());
        table.forget(row -> row.getField(1).equals(old.get("p")));
        table.put(2, "z", 4).tier();

        assertReads(table);
        assertSameRows(sql.rows(lookup(table, "false")), table.rows());
        Map<String, String> location = map("table", table.name());
        location.putAll(stack.fluss());
        try (StoredTable store = StoredTable.open(TableLocation.parse(location))) {
            RecreatedPartitions.Watch partitions = new RecreatedPartitions.Watch(store);
            partitions.look();
            assertThat(
                            Stream.of("x", "y", "z", old.get("p"))
                                    .filter(partitions::mayHaveLakeOnlyRows))
                    .as("the partitions in which a miss costs a scan")
                    .containsExactly("y", "z");
        }
    }

    @Test
    void aLookupAfterTheLakeWasDropped() throws Exception {
        Model table = keyed().tier();
        table.live().dropPartition(Y);
        table.live().alter(TableChange.set("table.datalake.enabled", "false"));
        assertSameRows(sql.rows(lookup(table, "true")), table.rows());

        stack.warehouse().drop(table.live().name());
        table.forget(row -> row.getField(1).equals("y"));
        assertReads(table);
        assertSameRows(sql.rows(lookup(table, "true")), table.rows());
    }
}
