package io.lakeseam.e2e.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a table's options and a statement ask of a write. */
class TableOptionsTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("k INT NOT NULL, v INT").key("k").buckets(2);
    }

    private void insert(String table, String engine, String rows) throws Exception {
        sql.run("INSERT INTO lake.shop." + table + hint("sink.engine", engine) + " " + rows);
    }

    @Test
    void aDescendingSequenceKeepsTheLeast() throws Exception {
        for (String extra : List.of("INT", "ARRAY<INT>")) {
            String name =
                    paimon(
                            TableShape.of("k INT NOT NULL, v INT, x " + extra)
                                    .key("k")
                                    .buckets(1)
                                    .option("sequence.field", "v")
                                    .option("sequence.field.sort-order", "descending"));
            insert(name, "auto", "(k, v) VALUES (1, 5), (1, 2), (1, 8)");
            assertSameRows(stored(name), List.of(Row.of(1, 2, null)));
            assertRefused(() -> insert(name, "sdk", "(k, v) VALUES (1, 1)"), name, "descending");
        }
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void aRowKindField(String engine) throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, op STRING")
                                .key("k")
                                .buckets(1)
                                .option("rowkind.field", "op"));
        insert(name, engine, "VALUES (1, '+I'), (2, '+I'), (1, '-D')");
        assertSameRows(stored(name), List.of(Row.of(2, "+I")));
        assertRefused(() -> insert(name, engine, "VALUES (3, 'no')"), name, "'op'");
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void defaultsApplyBeforeRouting(String engine) throws Exception {
        String name =
                paimon(TableShape.of("k INT, p STRING, v INT").partitionedBy("p").buckets(4, "k"));
        stack.warehouse()
                .alter(name, SchemaChange.updateColumnDefaultValue(new String[] {"k"}, "7"));
        stack.warehouse()
                .alter(name, SchemaChange.updateColumnDefaultValue(new String[] {"p"}, "'none'"));
        insert(name, engine, "VALUES (CAST(NULL AS INT), CAST(NULL AS STRING), 1), (7, 'none', 2)");
        assertSameRows(stored(name), List.of(Row.of(7, "none", 1), Row.of(7, "none", 2)));
        assertThat(stack.warehouse().table(name).newSnapshotReader().bucketEntries()).hasSize(1);
    }

    @Test
    void aDeclarationOfSomeColumnsInAnotherOrder() throws Exception {
        String name = paimon(TableShape.of("a INT NOT NULL, b STRING, c MULTISET<INT>, d INT"));
        String with =
                "WITH ('connector' = 'lakeseam', 'table' = 'shop."
                        + name
                        + "', 'paimon.warehouse' = '"
                        + stack.warehouse().path()
                        + "')";
        sql.execute("CREATE TABLE part (c MULTISET<INT>, d INT, a INT) " + with);
        sql.run("INSERT INTO part SELECT COLLECT(x), 4, 1 FROM (VALUES (5), (5)) AS t (x)");
        assertThat(List.of(sql.metric("fallbacks"), sql.metric("columnarRowsWritten")))
                .containsExactly(0L, 1L);
        assertRefused(
                () -> sql.run("INSERT INTO part (d, a) VALUES (1, 2), (3, CAST(NULL AS INT))"),
                name,
                "'a' is NULL");
        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name),
                List.of(Row.of(1, null, Map.of(5, 2), 4)));
        sql.execute("CREATE TABLE lacking (d INT) " + with);
        assertRefused(() -> sql.run("INSERT INTO lacking VALUES (1)"), name, "'a'", "NOT NULL");
    }

    @ParameterizedTest
    @CsvSource({"columnar, 2", "sdk, 2", "columnar, -1"})
    void overwrite(String engine, int buckets) throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, p INT NOT NULL")
                                .key("k", "p")
                                .partitionedBy("p")
                                .buckets(buckets));
        String target = "INSERT OVERWRITE lake.shop." + name + hint("sink.engine", engine);
        String fixed =
                "INSERT OVERWRITE lake.shop."
                        + name
                        + hint("sink.engine", engine, "dynamic-partition-overwrite", "false");
        insert(name, engine, "VALUES (1, 1), (2, 2), (3, 3)");
        insert(name, engine, "PARTITION (p = 4) VALUES (4)");
        sql.run(target + " VALUES (10, 1)");
        sql.run(target + " PARTITION (p = 2) VALUES (20)");
        sql.run(target + " SELECT k, k FROM (VALUES (1)) AS t (k) WHERE RAND() < 0");
        sql.run(fixed + " PARTITION (p = 3) SELECT k FROM (VALUES (1)) AS t (k) WHERE RAND() < 0");
        assertSameRows(stored(name), List.of(Row.of(10, 1), Row.of(20, 2), Row.of(4, 4)));
        sql.run(fixed + " VALUES (5, 5)");
        assertSameRows(stored(name), List.of(Row.of(5, 5)));
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void aPartitionWithAnotherBucketCount(String engine) throws Exception {
        String name = paimon(keyed().buckets(1));
        insert(name, engine, "VALUES (1, 1)");
        stack.warehouse().alter(name, SchemaChange.setOption("bucket", "64"));
        assertRefused(
                () -> insert(name, engine, "VALUES (1, 2)"), name, "1 buckets", "INSERT OVERWRITE");
        sql.run("INSERT OVERWRITE lake.shop.%s SELECT * FROM lake.shop.%1$s", name);
        insert(name, engine, "VALUES (1, 3)");
        assertSameRows(stored(name), List.of(Row.of(1, 3)));
    }

    @Test
    void paimonAndLakeseamTakeTurns() throws Exception {
        String name =
                paimon(
                        keyed().buckets(-1)
                                .option("dynamic-bucket.target-row-num", "2")
                                .option("num-sorted-run.compaction-trigger", "2"));
        for (int round = 0; round < 4; round++) {
            sql.run(
                    "INSERT INTO %s.shop.%s VALUES (1, %d), (2, %3$d), (3, %3$d), (1%3$d, 0)",
                    round % 2 == 0 ? "lake" : "paimon", name, round);
        }
        assertSameRows(
                stored(name),
                List.of(
                        Row.of(1, 3),
                        Row.of(2, 3),
                        Row.of(3, 3),
                        Row.of(10, 0),
                        Row.of(11, 0),
                        Row.of(12, 0),
                        Row.of(13, 0)));
    }

    @Test
    void expiryTagsAndTheWatermark() throws Exception {
        String name =
                paimon(
                        Kind.DEDUPLICATE
                                .shape()
                                .options(
                                        map(
                                                "write-only",
                                                "false",
                                                "snapshot.num-retained.min",
                                                "2",
                                                "snapshot.num-retained.max",
                                                "2",
                                                "tag.automatic-creation",
                                                "watermark",
                                                "tag.creation-period",
                                                "daily")));
        WriteJob job =
                new WriteJob(stack, Kind.DEDUPLICATE, name, Engine.COLUMNAR)
                        .option("end-input.watermark", "200000000")
                        .start(2)
                        .emit(100)
                        .commit()
                        .emit(100)
                        .commit();
        assertThat(job.table().latestSnapshot().orElseThrow().watermark()).isBetween(100L, 200L);
        job.finish();
        assertThat(job.table().latestSnapshot().orElseThrow().watermark()).isEqualTo(200_000_000L);
        assertThat(PaimonRows.snapshots(job.table())).hasSize(2);
        assertThat(job.table().tagManager().allTagNames()).contains("1970-01-02");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void smallFilesAreCompactedUnlessWriteOnly(boolean writeOnly) throws Exception {
        WriteJob job =
                new WriteJob(stack, Kind.APPEND, paimon(Kind.APPEND.shape()), Engine.COLUMNAR)
                        .option("write-only", "" + writeOnly)
                        .start(2);
        for (int i = 0; i < 8; i++) {
            job.emit(20).commit();
        }
        job.finish();
        assertThat(PaimonRows.files(job.table()))
                .hasSizeBetween(writeOnly ? 16 : 1, writeOnly ? 16 : 10)
                .allMatch(file -> file.fileName().endsWith(".lakeseam.parquet"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "changelog-producer=full-compaction,full-compaction.delta-commits=1000",
                "changelog-producer=lookup,lookup-wait=false,commit.force-compact=false"
            })
    void aRestoredJobDoesTheCompactionThatWasOwed(String options) throws Exception {
        String name =
                paimon(
                        Kind.SUMMING
                                .shape()
                                .option("num-sorted-run.compaction-trigger", "10")
                                .options(map(options.split("[=,]"))));
        String savepoint =
                new WriteJob(stack, Kind.SUMMING, name, Engine.COLUMNAR)
                        .start(2)
                        .emit(100)
                        .commit()
                        .emit(100)
                        .stop(false);
        new WriteJob(stack, Kind.SUMMING, name, Engine.COLUMNAR)
                .from(savepoint, 200)
                .start(3)
                .finish();
        assertSameRows(
                Rows.apply(PaimonRows.changelog(stack.warehouse().table(name))),
                Kind.SUMMING.after(200));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "-1"})
    void aFullCompactionChangelogWithNoDeltaCommits(String commits) throws Exception {
        String name =
                paimon(
                        keyed().option("changelog-producer", "full-compaction")
                                .option("full-compaction.delta-commits", commits));
        insert(name, "auto", "VALUES (1, 1)");
        assertSameRows(PaimonRows.changelog(stack.warehouse().table(name)), List.of(Row.of(1, 1)));
    }

    @Test
    void aBinaryKeyIsLookedUp() throws Exception {
        String name =
                paimon(
                        TableShape.of("k BYTES NOT NULL, v INT")
                                .key("k")
                                .buckets(1)
                                .option("merge-engine", "first-row")
                                .option("changelog-producer", "lookup"));
        List<Row> first =
                IntStream.range(0, 1000)
                        .mapToObj(i -> Row.of(("key " + i * 7919).getBytes(UTF_8), i))
                        .collect(toList());

        sink(name, first);
        sink(name, List.of(Row.of(first.get(1).getField(0), -1)));

        assertSameRows(stored(name), first);
    }
}
