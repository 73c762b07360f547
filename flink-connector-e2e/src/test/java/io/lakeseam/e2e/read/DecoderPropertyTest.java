package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.parquet.read.ColumnarFileReader;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Lakeseam's page decoder gives the rows that were written, however the pages were cut and encoded.
 */
class DecoderPropertyTest extends StackTest {
    static IntStream seeds() {
        return seeds(8);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void readsWhatWasWritten(int seed) throws Exception {
        RandomRows random = new RandomRows(seed).withEarlyTimes();
        List<String> types =
                Stream.concat(
                                RandomRows.FLAT_TYPES.stream(),
                                Stream.generate(() -> random.nestedType(3)).limit(6))
                        .map(type -> random.oneIn(4) ? type + " NOT NULL" : type)
                        .collect(toList());
        boolean version2 = seed % 4 >= 2;
        TableShape shape =
                TableShape.of("k INT, id BIGINT NOT NULL, " + RandomRows.columns(types))
                        .option(
                                "file.compression",
                                random.pick("zstd", "zstd", "snappy", "uncompressed"))
                        .option("file.block-size", random.pick("100kb", "128mb"))
                        .option("read.batch-size", random.pick("70", "8192"))
                        .option("parquet.page.size", random.pick("900", "1000000"))
                        .option("parquet.page.row.count.limit", random.pick("300", "20000"))
                        .option("parquet.dictionary.page.size", random.pick("600", "1000000"));
        String name = paimon(version2 ? shape.option("parquet.writer.version", "v2") : shape);
        FileStoreTable table = stack.warehouse().table(name);
        List<Row> rows = random.patterned(shape.rowType());
        PaimonRows.write(
                seed % 2 == 0 ? table.copy(map("file.format", ColumnarFormat.IDENTIFIER)) : table,
                rows);

        for (long memory : new long[] {0, 40_000, Long.MAX_VALUE}) {
            assertDecodedAsFlinkWouldEncode(table, shape.rowType(), rows, memory);
        }
        String all = "SELECT * FROM lake.shop." + name;
        assertSameRows(sql.rows(all), rows);
        // The filter skips pages and row groups before, between and after two ranges.
        long[] ids = rows.stream().mapToLong(row -> row.<Long>getFieldAs(1)).toArray();
        int fifth = ids.length / 5;
        List<Row> wanted =
                IntStream.range(0, ids.length)
                        .filter(i -> (i >= fifth && i < 2 * fifth) || i == 4 * fifth)
                        .mapToObj(rows::get)
                        .collect(toList());
        String ranges =
                String.format(
                        " WHERE (id >= %d AND id < %d) OR id = %d",
                        ids[fifth], ids[2 * fifth], ids[4 * fifth]);
        assertSameRows(sql.rows(all + ranges), wanted);
        long passed = sql.metric("lakeRows");
        // A join resumes by counting rows, so slices must let through just what whole groups do.
        assertSameRows(sql.rows(all + hint("scan.memory", "20kb") + ranges), wanted);
        assertThat(sql.metric("lakeRows")).isEqualTo(passed);
    }

    private static void assertDecodedAsFlinkWouldEncode(
            FileStoreTable table, RowType type, List<Row> rows, long memory) throws IOException {
        DataSplit split = table.newSnapshotReader().read().dataSplits().get(0);
        DataFileMeta file = split.dataFiles().get(0);
        try (ColumnarFileReader reader =
                ColumnarFileReader.open(
                                new FormatReaderContext(
                                        table.fileIO(),
                                        new Path(split.bucketPath(), file.fileName()),
                                        file.fileSize()),
                                ParquetSchemaConverter.convertToParquetMessageType(table.rowType()),
                                PaimonTypes.toFlink(table.rowType()),
                                type,
                                List.of(),
                                table.coreOptions(),
                                TaskMemory.READERS.newBudget(memory),
                                IllegalStateException::new)
                        .orElseThrow()) {
            RowDataSerializer decoded = new RowDataSerializer(type);
            RowDataSerializer written = new RowDataSerializer(type);
            Iterator<RowData> expected = rows.stream().map(new Rows(type)::internal).iterator();
            reader.forEach(
                    batch -> {
                        for (int i = 0; i < batch.size(); i++) {
                            assertThat(decoded.toBinaryRow(batch.row(i)))
                                    .isEqualTo(written.toBinaryRow(expected.next()));
                        }
                    });
            assertThat(expected).isExhausted();
        }
    }
}
