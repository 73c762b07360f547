package io.lakeseam.e2e.past;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables that others have changed, so that only a part of a time is left. */
@Timeout(90)
class PartialPastTest extends StackTest {
    private static final String LAKE = "table.datalake.enabled";

    private static TableShape table(boolean keyed) {
        TableShape shape =
                TableShape.of("id INT NOT NULL, p STRING NOT NULL")
                        .option("table.log.tiered.local-segments", "1");
        return keyed ? shape.key("id", "p") : shape;
    }

    private static void setLake(Model table, boolean on) throws Exception {
        table.live().alter(TableChange.set(LAKE, "" + on));
    }

    private FileStoreTable lake(Model table) throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    private List<Row> rows(Model table, Instant time, String clause) throws Exception {
        return sql.rows("SELECT * FROM " + table + at(time) + clause);
    }

    private Instant earliest(Model table) throws Exception {
        return sql.rows("SELECT * FROM fresh.shop.`%s$past`", table.live().name())
                .get(0)
                .getFieldAs(0);
    }

    private void assertLost(Model table, Instant time, String... words) throws Exception {
        assertRefused(() -> rows(table, time, ""), words);
        // Planning estimates the table as it is now, and rebuilds no past.
        assertThat(sql.explain("SELECT * FROM " + table + at(time))).contains("TableSourceScan");
        Instant earliest = earliest(table);
        assertThat(earliest == null || earliest.isAfter(time))
                .as("t$past is %s", earliest)
                .isTrue();
    }

    private void dropInLake(Model table, String partition) throws Exception {
        sql.execute("ALTER TABLE paimon.%s DROP PARTITION (p = '%s')", table.name(), partition);
    }

    private void expireSnapshots(Model table) throws Exception {
        sql.rows(
                "CALL lake.sys.expire_snapshots(`table` => '%s', retain_max => 1, retain_min => 1)",
                table.name());
    }

    @Test
    void aPartitionFromBeforeTheLakeThatWasCreatedAgain() throws Exception {
        Model table =
                fluss(table(true).partitionedBy("p").option(LAKE, "false")).put(1, "a").put(2, "a");
        Instant time = table.mark();
        table.delete(2, "a").live().snapshotKv();
        setLake(table, true);
        table.tier().live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(1, "a").tier();
        PaimonRows.compact(lake(table), true);
        table.put(3, "a").tier();

        assertLost(table, time, table.name(), "dropped");
        assertRefused(() -> rows(table, time, " WHERE p = 'a'"), "partition a", "dropped");
        assertSameRows(rows(table, table.mark(), ""), table.rows());
    }

    @Test
    void aKeylessLogOfWhichOneBucketExpiredBeforeTheLake() throws Exception {
        Model table =
                fluss(table(false).buckets(3).option(LAKE, "false").option("table.log.ttl", "1ms"));
        String insert =
                "INSERT INTO "
                        + table
                        + hint("client.writer.bucket.no-key-assigner", "ROUND_ROBIN")
                        + " VALUES (1, ''), (2, ''), (3, ''), (4, ''), (5, ''), (6, '')";
        sql.run(insert);
        Instant time = table.mark();
        table.live().retireSegments(bucket -> bucket == 0);
        sql.run(insert);
        setLake(table, true);
        table.tier();

        assertLost(table, time, "may have expired");
        assertThat(rows(table, earliest(table), "")).hasSize(10);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLakeIsStillReadOnceItsTieringIsOff(boolean keyed) throws Exception {
        Model table =
                fluss(table(keyed).partitionedBy("p").option("table.log.ttl", "1ms"))
                        .put(1, "a")
                        .put(1, "b")
                        .tier();
        table.live().retireSegments();
        table.live().dropPartition(Map.of("p", "a"));
        setLake(table, false);
        Instant time = table.put(2, "b").mark();

        assertReads(table);
        assertReads(table, "WHERE id = 1 AND p = 'a'", List.of(Row.of(1, "a")));
        assertLost(table, time, "Name the partitions");
        assertSameRows(
                rows(table, time, " WHERE p = 'b'"), List.of(Row.of(1, "b"), Row.of(2, "b")));

        table.put(3, "b").live().retireSegments();
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table), table.name(), "tiering was turned off");
    }

    @Test
    void thePastOfALogWhoseTieringIsOffNeedsItsLake() throws Exception {
        Model table = fluss(table(false).option("table.log.ttl", "1ms")).put(1, "a").tier();
        table.live().retireSegments();
        setLake(table, false);
        Instant time = table.put(2, "a").mark();
        table.put(3, "a").flush();

        assertSameRows(rows(table, time, ""), List.of(Row.of(1, "a"), Row.of(2, "a")));
        stack.warehouse().drop(table.live().name());
        assertLost(table, mark(), "lake, which has been dropped");
        assertReads(table, "", List.of(Row.of(2, "a"), Row.of(3, "a")));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void withoutALakeOnlyNamedPartitionsHaveAPast(boolean keyed) throws Exception {
        Model table =
                fluss(table(keyed).partitionedBy("p").option(LAKE, "false"))
                        .put(1, "a")
                        .put(1, "b")
                        .put(1, "c");
        Instant time = table.mark();
        table.put(2, "b").live().dropPartition(Map.of("p", "a"));

        assertLost(table, time, table.name(), "WHERE p IN");
        assertRefused(() -> rows(table, time, " WHERE p IN ('a', 'b')"), "partition a");
        assertSameRows(
                rows(table, time, " WHERE p IN ('b', 'c')"),
                List.of(Row.of(1, "b"), Row.of(1, "c")));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(2, "a").flush();
        assertRefused(() -> rows(table, time, " WHERE p = 'a'"), "partition a");

        String file = newFile();
        sql.rows(
                "CALL fresh.sys.freeze(table_name => '%s', path => '%s', partition_specs => 'p=b', as_of => '%s')",
                table.name(), file, time);
        assertThat(sql.rows("SELECT * FROM %s WHERE p = 'b'", table + hint("scan.context", file)))
                .containsExactly(Row.of(1, "b"));
        String folder = newFile();
        sql.rows("CALL fresh.sys.freeze_database('shop', '%s')", folder);
        assertThat(sql.rows("SELECT * FROM " + table + hint("scan.context", folder))).hasSize(4);
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, false", "false, true"})
    void aLogWhoseLakeHasExpiredAPartition(boolean droppedInFluss, boolean lateLake)
            throws Exception {
        Model table = fluss(table(false).partitionedBy("p").option(LAKE, "" + !lateLake));
        setLake(table, true);
        table.put(1, "a").put(1, "b").tier();
        Instant time = table.mark();
        if (droppedInFluss) {
            table.live().dropPartition(Map.of("p", "a"));
        }
        dropInLake(table, "a");
        table.forget(row -> row.getField(1).equals("a"));
        table.put(2, "b").tier();

        assertLost(table, time, "partition a", "expired");
        assertThat(rows(table, time, " WHERE p > 'a'")).containsExactly(Row.of(1, "b"));
        assertSameRows(rows(table, table.mark(), ""), table.rows());

        expireSnapshots(table);
        assertLost(table, time, "lacks 1 rows", "snapshot.time-retained");
        assertThat(rows(table, time, " WHERE p = 'b'")).containsExactly(Row.of(1, "b"));
        assertSameRows(rows(table, earliest(table), ""), table.rows());
    }

    @Test
    void aKeyPartitionThatCameAndWentBetweenTwoSnapshots() throws Exception {
        Model table = fluss(table(true).partitionedBy("p")).put(1, "b").tier();
        Instant time = table.put(1, "a").mark();
        table.put(2, "b").tier().live().dropPartition(Map.of("p", "a"));
        dropInLake(table, "a");
        table.put(3, "b").tier();

        assertLost(table, time, "partition a", "dropped");
        expireSnapshots(table);
        assertLost(table, time, "dropped", "snapshot.time-retained");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rowsThatTheLakeHasExpiredAreReadFromFluss(boolean byItsOption) throws Exception {
        String old = "2020-01-01";
        Model table =
                fluss(table(true).partitionedBy("p"))
                        .put(0, 5, id -> Row.of(id, old))
                        .put(1, "2999-01-01")
                        .tier();
        if (byItsOption) {
            sql.execute(
                    "ALTER TABLE lake.%s SET ('partition.expiration-time' = '1 d')", table.name());
            sql.rows("CALL lake.sys.expire_partitions(`table` => '%s')", table.name());
            table.put(7, old);
        } else {
            dropInLake(table, old);
        }
        table.put(2, "2999-01-01").tier();
        assertThat(stored(table.live().name())).hasSize(byItsOption ? 3 : 2);

        assertReads(table);
        table.delete(7, old).delete(1, old).put(8, old).live().snapshotKv();
        assertReads(table.delete(2, old));
        assertSameRows(rows(table, table.mark(), ""), table.rows());
    }

    @Test
    void aDroppedPartitionThatDeletionVectorsStillHide() throws Exception {
        Model table =
                fluss(
                                table(true)
                                        .partitionedBy("p")
                                        .option("paimon.deletion-vectors.enabled", "true"))
                        .put(1, "a")
                        .put(1, "b")
                        .tier();
        Instant time = table.mark();
        List<Row> then = table.rows();
        table.live().dropPartition(Map.of("p", "a"));

        assertLost(table, time, "dropped", "compact the lake");
        PaimonRows.compact(lake(table), false);
        table.put(2, "b").tier();
        assertSameRows(rows(table, mark(), " WHERE id = 1"), then);
    }

    @Test
    void theChangesOfADroppedPartitionAreNotSkipped() throws Exception {
        Model table = fluss(table(false).partitionedBy("p")).put(1, "old").put(1, "a").tier();
        String start = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), start);
        Instant from = mark();
        Instant to = table.put(2, "a").put(2, "b").put(2, "c").tier().mark();
        for (String partition : List.of("old", "a", "b")) {
            table.live().dropPartition(Map.of("p", partition));
        }
        table.live().recreatePartition(Map.of("p", "b"));

        for (String range :
                List.of(
                        hint("scan.after-context", start),
                        hint(
                                "scan.startup.mode",
                                "timestamp",
                                "scan.startup.timestamp",
                                from.toString(),
                                "scan.bounded.mode",
                                "timestamp",
                                "scan.bounded.timestamp",
                                to.toString()))) {
            String query = "SELECT * FROM " + table + range;
            assertThat(sql.rows(query))
                    .containsExactlyInAnyOrder(Row.of(2, "a"), Row.of(2, "b"), Row.of(2, "c"));
            assertThat(sql.rows(query + " WHERE p > 'b'")).containsExactly(Row.of(2, "c"));
        }
    }

    @Test
    void withoutALakeAContextShowsThatAPartitionIsGone() throws Exception {
        Model table =
                fluss(table(false).partitionedBy("p").option(LAKE, "false")).put(1, "a").flush();
        String start = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), start);
        table.put(2, "a").put(2, "b").live().dropPartition(Map.of("p", "a"));
        String query = "SELECT * FROM " + table + hint("scan.after-context", start);

        assertRefused(() -> sql.rows(query), table.name(), "partition a");
        assertThat(sql.rows(query + " WHERE p > 'a'")).containsExactly(Row.of(2, "b"));
    }

    @Test
    void aTagOutlivesItsSnapshotsChangelog() throws Exception {
        Model table = fluss(table(true).option("table.log.ttl", "1ms")).put(1, "a");
        Instant first = table.mark();
        table.put(2, "a").tier();
        List<Row> frozen = table.rows();
        sql.rows("CALL fresh.sys.freeze('%s', '%s', '1 h')", table.name(), newFile());
        Instant second = table.mark();
        table.put(3, "a").tier();
        expireSnapshots(table);

        assertThat(rows(table, first, "")).containsExactly(Row.of(1, "a"));
        assertSameRows(rows(table, second, ""), frozen);
        table.live().retireSegments();
        assertLost(table, first, "snapshot.time-retained");
        assertSameRows(rows(table, mark(), ""), table.rows());
    }
}
