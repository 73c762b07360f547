package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A changelog that deletes a key and inserts it again, under a merge engine that removes rows. */
class RemovedRowsTest extends StackTest {
    private static final Row DELETION = Row.ofKind(RowKind.DELETE, 0, 5, "old");
    private static final Row AGAIN = Row.of(0, 3, null);

    /** Its rows lie in one large file, which a compaction of small ones would leave out. */
    private String table(String engine) throws Exception {
        TableShape shape =
                TableShape.of("k INT NOT NULL, v INT, note STRING")
                        .key("k")
                        .buckets(1)
                        .option("merge-engine", engine)
                        .option(engine + ".remove-record-on-delete", "true")
                        .option("num-sorted-run.compaction-trigger", "2");
        String name =
                paimon(
                        engine.equals("aggregation")
                                ? shape.option("fields.v.aggregate-function", "sum")
                                : shape,
                        IntStream.range(0, 20_000)
                                .mapToObj(k -> Row.of(k, k * 7919 + 5, "old"))
                                .collect(toList()));
        PaimonRows.compact(stack.warehouse().table(name), true);
        return name;
    }

    private void assertHasOnlyTheNewRow(String name) throws Exception {
        assertSelects("*", name, "WHERE k = 0", List.of(AGAIN));
        assertThat(stored(name)).as("what Paimon reads").contains(AGAIN).hasSize(20_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"aggregation", "partial-update"})
    void inOneCommit(String engine) throws Exception {
        String name = table(engine);
        List<Row> changes = List.of(Row.of(0, 1, "newer"), DELETION, AGAIN);

        assertRefused(() -> sink(name, changes, "sink.engine", "sdk"), name, "inserts it again");
        sink(name, changes, "write-only", "true");

        assertHasOnlyTheNewRow(name);
    }

    @ParameterizedTest
    @CsvSource({"aggregation, columnar", "partial-update, sdk"})
    void inCommitsThatAreCompactedTogether(String engine, String sinkEngine) throws Exception {
        String name = table(engine);

        sink(name, List.of(DELETION), "write-only", "true");
        sink(name, List.of(AGAIN), "sink.engine", sinkEngine);
        sink(name, List.of(Row.of(1, 0, "other")), "sink.engine", sinkEngine);

        assertHasOnlyTheNewRow(name);
    }

    @Test
    void aMaximumKeepsItsTypeWhileADeletionHoldsTheLeastValue() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, v INT NOT NULL")
                                .key("k")
                                .buckets(1)
                                .option("merge-engine", "aggregation")
                                .option("aggregation.remove-record-on-delete", "true")
                                .option("fields.v.aggregate-function", "max"),
                        List.of(Row.of(0, 5), Row.of(1, 5)));
        sink(name, List.of(Row.ofKind(RowKind.DELETE, 0, 5)), "write-only", "true");
        String widen = "ALTER TABLE lake.shop." + name + " MODIFY v BIGINT NOT NULL";

        assertRefused(() -> sql.execute(widen), name, "'v'", "sys.compact");
        PaimonRows.compact(stack.warehouse().table(name), true);
        sql.execute(widen);
        sink(name, List.of(Row.of(0, -3_000_000_000L)), "write-only", "true");

        assertSameRows(stored(name), List.of(Row.of(0, -3_000_000_000L), Row.of(1, 5L)));
    }
}
