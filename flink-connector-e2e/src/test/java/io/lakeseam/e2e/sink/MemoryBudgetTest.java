package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.sink.LakeseamSink;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A write that exceeds its budget spills or flushes, and gives the same rows. */
class MemoryBudgetTest extends StackTest {
    private static final String COLUMNS =
            "k STRING NOT NULL, p BIGINT NOT NULL, v BIGINT, padding STRING";
    private static final int ROWS = 60_000;

    private long spilled;

    private String write(TableShape shape, String... options) throws Exception {
        String name = paimon(shape);
        StreamExecutionEnvironment env = stack.flink().environment(map("parallelism.default", "1"));
        env.fromSequence(0, ROWS - 1)
                .map(MemoryBudgetTest::row, InternalTypeInfo.of(shape.rowType()))
                .sinkTo(
                        LakeseamSink.builder()
                                .table("shop." + name)
                                .warehouse(stack.warehouse().path())
                                .option("write-buffer-size", "2mb")
                                .options(map(options))
                                .build());
        spilled = JobMetrics.sum(env.execute().getJobID(), "bytesSpilled");
        return name;
    }

    private static RowData row(long i) {
        return GenericRowData.of(
                StringData.fromString("a long shared prefix " + i * 7919 % 20_000),
                i % 4,
                i,
                StringData.fromString("x".repeat(40)));
    }

    private static List<Row> rows(int from) {
        return LongStream.range(from, ROWS)
                .mapToObj(MemoryBudgetTest::row)
                .map(new Rows(TableShape.of(COLUMNS).rowType())::plain)
                .collect(toList());
    }

    @ParameterizedTest
    @CsvSource({
        "sink.queue-depth, 1, true",
        "spill-compression, lz4, true",
        "write-buffer-spillable, false, false",
        "sink.use-managed-memory-allocator, true, false"
    })
    void inAKeyTable(String option, String value, boolean spills) throws Exception {
        assertSameRows(
                stored(
                        write(
                                TableShape.of(COLUMNS).key("k", "p").partitionedBy("p").buckets(1),
                                option,
                                value,
                                "sort-spill-buffer-size",
                                "2mb")),
                rows(ROWS - 20_000));
        assertThat(spilled > 0).isEqualTo(spills);
    }

    @Test
    void acrossRunsOfASummingTable() throws Exception {
        List<Row> rows =
                stored(
                        write(
                                TableShape.of(COLUMNS)
                                        .key("k")
                                        .buckets(1)
                                        .option("merge-engine", "aggregation")
                                        .option("fields.v.aggregate-function", "sum")));
        assertThat(rows).hasSize(20_000);
        assertThat(rows.stream().mapToLong(row -> row.getFieldAs(2)).sum())
                .isEqualTo(LongStream.range(0, ROWS).sum());
    }

    @Test
    void inAnAppendTableOfManyBuckets() throws Exception {
        String name = write(TableShape.of(COLUMNS).partitionedBy("p").buckets(3, "k"));
        assertSameRows(stored(name), rows(0));
        assertThat(spilled).isPositive();
        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(12);
    }

    @Test
    void onTheSdkEngineWithManagedMemory() throws Exception {
        assertSameRows(
                stored(
                        write(
                                TableShape.of(COLUMNS).key("k").buckets(2),
                                "sink.engine",
                                "sdk",
                                "sink.use-managed-memory-allocator",
                                "true")),
                rows(ROWS - 20_000));
    }

    @Test
    void aFullSpillDiskFailsTheJobAndLeavesNothing() throws Exception {
        TableShape shape = TableShape.of(COLUMNS).key("k").buckets(1);
        Path spill = Files.createDirectory(stack.directory().resolve(newName()));
        assertRefused(
                () ->
                        write(
                                shape,
                                "write-buffer-spill.max-disk-size",
                                "1mb",
                                "sink.spill-directory",
                                spill.toString()),
                "shop.",
                "write-buffer-spill.max-disk-size");
        assertThat(spill).isEmptyDirectory();
    }

    @Test
    void aSpillDirectoryThatCannotBeMadeIsNamed() throws Exception {
        String taken = Files.createFile(stack.directory().resolve(newName())).toString();

        assertRefused(
                () ->
                        write(
                                TableShape.of(COLUMNS).key("k").buckets(1),
                                "sink.spill-directory",
                                taken),
                "shop.",
                taken,
                "sink.spill-directory");
    }
}
