package io.lakeseam.e2e.context;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.context.SelectedPartitions;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.store.StoredTable;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;

/** A saved context gives the same rows later, or says what is missing. */
class SavedContextTest extends StackTest {
    private static final Map<String, String> KEEP_ONE =
            Map.of("snapshot.num-retained.min", "1", "snapshot.num-retained.max", "1");

    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, v INT").key("id").buckets(2);
    }

    private String freeze(Model table, String more) throws Exception {
        String file = newFile();
        sql.rows(
                "CALL fresh.sys.freeze(table_name => '%s', path => '%s'%s)",
                table.flush().name(), file, more);
        return file;
    }

    private String at(Model table, String file) {
        return table + hint("scan.context", file);
    }

    private void expire(Model table) throws Exception {
        PaimonRows.compact(stack.warehouse().table(table.live().name()).copy(KEEP_ONE), true);
    }

    private Row check(String file) throws Exception {
        return sql.rows("CALL fresh.sys.check_context('%s')", file).get(0);
    }

    @Test
    void replaysAfterWritesTieringCompactionAndANewColumn() throws Exception {
        Model table =
                fluss(keyed()).put(0, 50, i -> Row.of(i, 0)).tier().put(40, 60, i -> Row.of(i, 1));
        List<Row> frozen = table.rows();
        String file = freeze(table, ", retain => '1 d'");
        table.put(0, 70, i -> Row.of(i, 2))
                .tier()
                .addColumn("added", new IntType())
                .put(1, 3, 3)
                .flush();
        expire(table);
        assertSameRows(
                sql.rows("SELECT * FROM %s WHERE added IS NULL", at(table, file)),
                frozen.stream().map(row -> Row.join(row, new Row(1))).collect(toList()));
        sql.execute(
                "CREATE TABLE then_ (id INT, v INT) WITH ('connector' = 'lakeseam', 'table' = '%s', 'scan.context' = '%s', 'scan.engine' = 'sdk', %s)",
                table.name(), file, Sql.with(stack.fluss()));
        assertSameRows(sql.rows("SELECT * FROM then_"), frozen);
        assertThat(check(file).<Instant>getFieldAs(1))
                .isBetween(
                        Instant.now().plus(Duration.ofHours(23)),
                        Instant.now().plus(Duration.ofDays(1)));

        sql.rows("CALL fresh.sys.`release`('%s')", file);
        assertThat(check(file).getField(0)).isEqualTo(false);
        assertRefused(
                () -> sql.rows("SELECT * FROM then_"), table.name(), "lake snapshot 1 has expired");
    }

    @Test
    void aHintSurvivesTheMergingOfScans() throws Exception {
        Model table = fluss(keyed()).put(1, 10);
        String file = freeze(table, "");
        table.put(2, 20).flush();
        String query =
                "SELECT id FROM " + at(table, file) + " UNION ALL SELECT v FROM " + at(table, file);
        assertThat(sql.explain(query)).contains("Reused");
        assertSameRows(sql.rows(query), List.of(Row.of(1), Row.of(10)));
        assertSameRows(
                sql.rows("SELECT id FROM " + at(table, file) + " UNION ALL SELECT v FROM " + table),
                List.of(Row.of(1), Row.of(10), Row.of(20)));
    }

    @Test
    void aLeaseKeepsAKvSnapshot() throws Exception {
        Model table = fluss(keyed().buckets(1).option("table.datalake.enabled", "false")).put(1, 1);
        table.live().snapshotKv();
        String unretained = freeze(table, "");
        table.put(1, 2).live().snapshotKv();
        String retained = freeze(table, ", retain => '1 h'");
        for (int version = 3; version < 7; version++) {
            table.put(1, version).live().snapshotKv();
        }
        await().until(() -> check(unretained).getField(0).equals(false));
        long id =
                ReadContexts.load(unretained)
                        .partitions()
                        .get(0)
                        .buckets()
                        .get(0)
                        .kvSnapshotId()
                        .orElseThrow();
        assertRefused(
                () -> sql.rows("SELECT * FROM " + at(table, unretained)),
                table.name(),
                "KV snapshot " + id + " has expired");
        assertThat(sql.rows("SELECT * FROM " + at(table, retained))).containsExactly(Row.of(1, 2));
    }

    @Test
    void aScopeServesOnlyItsPartitions() throws Exception {
        Model table =
                fluss(TableShape.of("id INT, p INT").partitionedBy("p"))
                        .put(0, 9, i -> Row.of(i, i % 3))
                        .tier()
                        .put(9, 1);
        String file = freeze(table, ", partition_specs => 'p=1;p=2'");
        assertSameRows(
                sql.rows("SELECT * FROM %s WHERE p >= 1", at(table, file)),
                table.rows(row -> !row.getField(1).equals(0)));
        assertRefused(
                () -> sql.rows("SELECT * FROM " + at(table, file)),
                table.name(),
                "partition 0",
                "covers only");
        assertThat(sql.rows("CALL fresh.sys.describe_context('%s')", file))
                .map(row -> Row.project(Rows.comparable(row), new int[] {3, 5, 6, 7}))
                .containsExactly(Row.of("1", "lake", 3L, 4L), Row.of("2", "lake", 3L, 3L));
        table.live().dropPartition(Map.of("p", "1"));
        assertRefused(
                () -> sql.rows("SELECT * FROM %s WHERE p = 1", at(table, file)),
                table.name(),
                "partition was dropped");
    }

    @Test
    void aPartitionDroppedDuringCaptureKeepsItsLakeRows() throws Exception {
        Model table =
                fluss(TableShape.of("id INT, p INT").partitionedBy("p"))
                        .put(0, 4, i -> Row.of(i, i % 2))
                        .tier()
                        .put(4, 0)
                        .put(5, 1)
                        .flush();
        try (StoredTable handle =
                StoredTable.open(
                        TableLocation.parse(
                                map(
                                        "table",
                                        table.name(),
                                        "bootstrap.servers",
                                        stack.servers().address())))) {
            ContextCapture cut = new ContextCapture(handle);
            table.live().dropPartition(Map.of("p", "1"));
            table.live().recreatePartition(Map.of("p", "1"));
            table.put(6, 1).flush().forget(row -> row.<Integer>getFieldAs(0) >= 5);
            assertSameRows(
                    Recording.bounded(
                            stack,
                            LakeseamSource.builder()
                                    .options(stack.fluss())
                                    .context(cut.context(handle, SelectedPartitions.ALL))
                                    .build()),
                    table.rows());
        }
    }

    @Test
    void aBackfillHandsOverToAStream() throws Exception {
        Model table = fluss(keyed()).put(0, 20, i -> Row.of(i, 0)).tier().put(5, 1);
        String first = freeze(table, "");
        List<Row> changes = new ArrayList<>(sql.rows("SELECT * FROM " + at(table, first)));
        List<Row> atSecond = table.put(15, 25, i -> Row.of(i, 2)).delete(0, null).put(1, 2).rows();
        String second = freeze(table, "");
        table.put(2, 3).flush();
        changes.addAll(
                streaming()
                        .rows(
                                "SELECT * FROM "
                                        + table
                                        + hint(
                                                "scan.after-context",
                                                first,
                                                "scan.context",
                                                second)));
        assertSameRows(Rows.apply(changes), atSecond);
        assertThat(
                        streaming()
                                .rows(
                                        "SELECT * FROM "
                                                + table
                                                + hint(
                                                        "scan.after-context",
                                                        second,
                                                        "scan.bounded.mode",
                                                        "latest-offset")))
                .hasSize(2);
        try (CloseableIterator<Row> stream =
                streaming()
                        .execute("SELECT * FROM " + table + hint("scan.after-context", second))
                        .collect()) {
            table.put(99, 4).flush();
            Stream.generate(stream::next).limit(3).forEach(changes::add);
        }
        assertSameRows(Rows.apply(changes), table.rows());
    }

    @Test
    void ofAPaimonTable() throws Exception {
        String name = paimon(keyed().options(KEEP_ONE));
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(1, 1)));
        String file = newFile();
        sql.rows("CALL lake.sys.freeze('shop.%s', '%s', '1 h')", name, file);
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(1, 2)));
        stack.warehouse().alter(name, SchemaChange.addColumn("added", DataTypes.INT()));
        for (String engine : ENGINES) {
            assertThat(
                            sql.rows(
                                    "SELECT * FROM lake.shop."
                                            + name
                                            + hint("scan.context", file, "scan.engine", engine)))
                    .containsExactly(Row.of(1, 1, null));
        }
    }

    @Test
    void isRefusedForAnotherOrARecreatedTableAndIsNeverOverwritten() throws Exception {
        Model table = fluss(keyed().option("table.datalake.enabled", "false")).put(1, 1);
        String file = freeze(table, "");
        Model other = fluss(keyed());
        assertRefused(
                () -> sql.rows("SELECT * FROM " + at(other, file)), table.name(), other.name());
        assertRefused(() -> ReadContexts.save(ReadContexts.load(file), file), file, "exists");
        table.live().drop();
        stack.create(table.live().name(), keyed().option("table.datalake.enabled", "false"));
        assertRefused(
                () -> sql.rows("SELECT * FROM " + at(table, file)), table.name(), "created again");
    }

    @Test
    void aFreezeThatCannotSaveRetainsNothing() throws Exception {
        Model table = fluss(keyed()).put(1, 1).tier();
        String file = freeze(table, "");

        assertRefused(
                () -> sql.rows("CALL fresh.sys.freeze('%s', '%s', '1 d')", table.name(), file),
                file,
                "exists");
        assertThat(stack.warehouse().table(table.live().name()).tagManager().allTagNames())
                .isEmpty();
    }
}
