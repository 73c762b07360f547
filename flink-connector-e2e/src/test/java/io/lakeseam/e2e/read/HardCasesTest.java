package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.LocalDate;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.io.DataFileMeta;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The reads that Fluss 0.9.1's own connector gets wrong, refuses or never ends. */
class HardCasesTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, v STRING").key("id").buckets(2);
    }

    @Test
    void endsAfterTheDeletionOfAMissingKey() throws Exception {
        assertReads(
                fluss(keyed())
                        .put(0, 20, i -> Row.of(i, "a"))
                        .tier()
                        .put(1, "b")
                        .flush()
                        .put(100, 110, i -> Row.ofKind(RowKind.DELETE, i, null)));
    }

    @Test
    void endsAfterDuplicatesInAFirstRowTable() throws Exception {
        Model table =
                fluss(keyed().option("table.merge-engine", "first_row"))
                        .merging((first, next) -> first);
        assertReads(
                table.put(0, 20, i -> Row.of(i, "first"))
                        .tier()
                        .put(10, 30, i -> Row.of(i, "second"))
                        .flush()
                        .put(0, 30, i -> Row.of(i, "third")));
    }

    @Test
    void endsWhenMostBucketsAreEmpty() throws Exception {
        Model table = fluss(TableShape.of("id INT").buckets(8)).put(1);
        assertReads(table);
        assertReads(table.tier());
    }

    @Test
    void readsEachRowOfADatePartitionOnce() throws Exception {
        Model table = fluss(TableShape.of("id INT, d DATE").partitionedBy("d").buckets(2));
        IntFunction<Row> row = i -> Row.of(i, LocalDate.of(2026, 1, 1 + i % 2));
        assertReads(table.put(0, 20, row).tier().put(20, 30, row));
    }

    @Test
    void comparesIntegerPartitionsAsNumbers() throws Exception {
        Model table =
                fluss(
                        TableShape.of("id INT NOT NULL, n INT NOT NULL, v STRING")
                                .key("id", "n")
                                .partitionedBy("n"));
        table.put(0, 10, i -> Row.of(i, i % 2 == 0 ? 7 : 30, "old"))
                .tier()
                .put(6, 14, i -> Row.of(i, i % 2 == 0 ? 7 : 30, "new"));
        assertReads(table, "WHERE n > 7", table.rows(row -> row.getField(1).equals(30)));
    }

    @Test
    void masksEveryLevelOfADeletionVectorTable() throws Exception {
        Model table = fluss(keyed().option("paimon.deletion-vectors.enabled", "true"));
        for (int round = 0; round < 4; round++) {
            String version = "v" + round;
            table.put(0, 3000 >> (3 * round), i -> Row.of(i * 7 % 3000, version + i)).tier();
            PaimonRows.compact(stack.warehouse().table(table.live().name()), false);
        }
        table.put(5000, "in level 0")
                .tier()
                .put(
                        0,
                        300,
                        i ->
                                Row.ofKind(
                                        i % 2 == 0 ? RowKind.DELETE : RowKind.INSERT,
                                        i * 7,
                                        "tail"));
        assertThat(
                        PaimonRows.files(stack.warehouse().table(table.live().name())).stream()
                                .map(DataFileMeta::level)
                                .distinct())
                .hasSizeGreaterThan(2);
        assertReads(table);
        assertThat(sql.metric("lakeRows")).isPositive();
    }

    @Test
    void givesNullForAColumnAddedAfterTheTail() throws Exception {
        Model table =
                fluss(keyed())
                        .put(0, 10, i -> Row.of(i, "lake"))
                        .tier()
                        .put(5, 15, i -> Row.of(i, "tail"));
        table.addColumn("added", new IntType()).put(12, 20, i -> Row.of(i, "wide", i));
        assertReads(table);
        assertSameRows(
                sql.rows("SELECT added, id FROM " + table),
                table.rows().stream()
                        .map(row -> Row.project(row, new int[] {2, 0}))
                        .collect(toList()));
    }

    @Test
    void readsAPartitionThatOnlyTheLakeStillHas() throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, p STRING NOT NULL")
                                        .key("id", "p")
                                        .partitionedBy("p"))
                        .put(0, 40, i -> Row.of(i, "p" + i % 2))
                        .tier()
                        .put(99, "p1");
        table.live().dropPartition(Map.of("p", "p0"));
        assertReads(table, "LIMIT 500", table.rows());
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    void readsATableWithNothingInALake(String hasLake) throws Exception {
        assertReads(
                fluss(keyed().option("table.datalake.enabled", hasLake))
                        .put(0, 20, i -> Row.of(i % 15, "v" + i))
                        .delete(3, null));
    }
}
