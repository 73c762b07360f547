package io.lakeseam.e2e.sink;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.sink.LakeseamSink;
import java.io.IOException;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnReader;
import org.apache.paimon.shade.org.apache.parquet.column.impl.ColumnReadStoreImpl;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.internal.column.columnindex.ColumnIndexBuilder;
import org.apache.paimon.shade.org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Both engines write random data to files with the same metadata, which Paimon and DuckDB read
 * alike.
 */
class EncoderPropertyTest extends StackTest {
    private static final int PAGE_ROWS = 500;

    static IntStream seeds() {
        return seeds(10);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void writesWhatPaimonWould(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        List<String> types = new ArrayList<>(RandomRows.FLAT_TYPES);
        for (int i = 0; i < 4; i++) {
            int precision = 1 + (4 * seed + i) % 38;
            types.add("DECIMAL(" + precision + ", " + random.below(precision + 1) + ")");
        }
        types.addAll(List.of("TIMESTAMP(" + seed % 10 + ")", "TIMESTAMP_LTZ(" + seed % 10 + ")"));
        Stream.generate(() -> random.nestedType(3)).limit(6).forEach(types::add);
        types.replaceAll(type -> random.oneIn(4) ? type + " NOT NULL" : type);
        TableShape shape =
                TableShape.of(
                                "k "
                                        + random.pick(RandomRows.KEY_TYPES)
                                        + " NOT NULL, id BIGINT NOT NULL, "
                                        + RandomRows.columns(types))
                        .buckets(1, "id")
                        .option("parquet.page.row.count.limit", Integer.toString(PAGE_ROWS))
                        .option("parquet.dictionary.page.size", random.pick("600", "1000000"))
                        .option("metadata.stats-mode", random.pick("full", "truncate(16)"));
        if (seed % 2 == 0) {
            shape.key("k", "id");
        }
        List<Row> rows = random.patterned(shape.rowType());
        DataSplit stock = write(shape, rows, "sdk");
        DataSplit own =
                write(
                        seed % 3 == 0 ? shape.option("parquet.writer.version", "v2") : shape,
                        rows,
                        "columnar");

        assertThat(own.dataFiles().get(0).fileName()).endsWith(".lakeseam.parquet");
        assertThat(metadata(own.dataFiles().get(0))).isEqualTo(metadata(stock.dataFiles().get(0)));
        assertThat(valueStats(own, shape, false)).isEqualTo(valueStats(stock, shape, true));
        assertThat(footer(own)).isEqualTo(footer(stock));
        checkPageIndexes(own, stock);
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement();
                ResultSet differences =
                        statement.executeQuery(
                                String.format(
                                        "SELECT (SELECT COUNT(*) FROM '%s'), COUNT(*) FROM (FROM read_parquet('%1$s', file_row_number = true) EXCEPT FROM read_parquet('%s', file_row_number = true))",
                                        path(own), path(stock)))) {
            differences.next();
            assertThat(List.of(differences.getLong(1), differences.getLong(2)))
                    .containsExactly((long) rows.size(), 0L);
        }
    }

    private DataSplit write(TableShape shape, List<Row> rows, String engine) throws Exception {
        String name = paimon(shape);
        SinkTable table =
                LakeseamSink.builder()
                        .table("shop." + name)
                        .warehouse(stack.warehouse().path())
                        .lookUp(Session.dataStream())
                        .table();
        try (TableWriter writer =
                        new TableWriter(
                                new WriterSetup(table, "test")
                                        .columnar(engine.equals("columnar")));
                TableCommitImpl commit = table.unwrap().newCommit("test")) {
            RowRouter router =
                    new RowRouter(
                            table,
                            shape.rowType().getFieldNames(),
                            1,
                            ThrowingConsumer.unchecked(writer::write));
            rows.stream().map(new Rows(shape.rowType())::internal).forEach(router::add);
            router.flush();
            commit.commit(1, writer.prepare(1, true).messages());
        }
        assertSameRows(stored(name), rows);
        return table.unwrap().newSnapshotReader().read().dataSplits().get(0);
    }

    private static List<Object> metadata(DataFileMeta file) {
        return Arrays.asList(
                file.rowCount(),
                file.minKey(),
                file.maxKey(),
                file.keyStats(),
                file.minSequenceNumber(),
                file.maxSequenceNumber(),
                file.deleteRowCount(),
                file.level(),
                file.fileSource());
    }

    /**
     * Each column's bounds and count of NULLs.
     *
     * @param asInTheFooter whether to leave out the bounds of a column with NaN. No footer has
     *     them, but Paimon 2.0 takes them from its writer's memory.
     */
    private static List<String> valueStats(
            DataSplit split, TableShape shape, boolean asInTheFooter) {
        DataFileMeta file = split.dataFiles().get(0);
        SimpleStats stats = file.valueStats();
        RowType type = LogicalTypeConversion.toDataType(shape.rowType());
        List<String> names = requireNonNullElse(file.valueStatsCols(), type.getFieldNames());
        List<String> columns = new ArrayList<>(names);
        for (int i = 0; i < names.size(); i++) {
            InternalRow.FieldGetter bound =
                    InternalRow.createFieldGetter(type.getField(names.get(i)).type().nullable(), i);
            Object min = bound.getFieldOrNull(stats.minValues());
            Object max = bound.getFieldOrNull(stats.maxValues());
            boolean none =
                    asInTheFooter
                            && max instanceof Number
                            && Double.isNaN(((Number) max).doubleValue());
            Long nulls = stats.nullCounts().isNullAt(i) ? null : stats.nullCounts().getLong(i);
            columns.add(
                    Arrays.deepToString(
                            new Object[] {none ? null : min, none ? null : max, nulls}));
        }
        return columns;
    }

    /** The schema with its field ids, and each column's statistics. */
    private static List<String> footer(DataSplit split) throws IOException {
        List<String> parts = new ArrayList<>();
        try (ParquetFileReader reader = open(split)) {
            parts.add(reader.getFileMetaData().getSchema().toString());
            for (ColumnChunkMetaData column : reader.getRowGroups().get(0).getColumns()) {
                parts.add(column.getPath() + " " + column.getStatistics());
            }
        }
        return parts;
    }

    /**
     * The two encoders cut pages at other rows, so each page's index is checked against the rows
     * that it covers.
     */
    private static void checkPageIndexes(DataSplit own, DataSplit stock) throws IOException {
        try (ParquetFileReader reader = open(own);
                ParquetFileReader reference = open(stock)) {
            MessageType schema = reader.getFileMetaData().getSchema();
            ColumnReadStoreImpl values =
                    new ColumnReadStoreImpl(
                            reference.readNextRowGroup(),
                            new GroupRecordConverter(schema).getRootConverter(),
                            schema,
                            null);
            for (int i = 0; i < schema.getColumns().size(); i++) {
                ColumnDescriptor column = schema.getColumns().get(i);
                ColumnChunkMetaData chunk = reader.getRowGroups().get(0).getColumns().get(i);
                OffsetIndex pages = reader.readOffsetIndex(chunk);
                ColumnIndexBuilder expected =
                        ColumnIndexBuilder.getBuilder(column.getPrimitiveType(), 64);
                ColumnReader rows = values.getColumnReader(column);
                AtomicLong left = new AtomicLong(chunk.getValueCount());
                for (int page = 0; page < pages.getPageCount(); page++) {
                    expected.add(
                            statistics(
                                    rows,
                                    left,
                                    pages.getLastRowIndex(page, own.rowCount())
                                            - pages.getFirstRowIndex(page)
                                            + 1));
                }
                assertThat(reader.readColumnIndex(chunk) == null)
                        .isEqualTo(
                                reference.readColumnIndex(
                                                reference.getRowGroups().get(0).getColumns().get(i))
                                        == null);
                if (reader.readColumnIndex(chunk) != null) {
                    assertThat(reader.readColumnIndex(chunk))
                            .hasToString(String.valueOf(expected.build()));
                }
            }
        }
    }

    private static Statistics<?> statistics(ColumnReader rows, AtomicLong entriesLeft, long count) {
        Statistics<?> statistics = Statistics.createStats(rows.getDescriptor().getPrimitiveType());
        for (long begun = 0; entriesLeft.get() > 0; entriesLeft.decrementAndGet(), rows.consume()) {
            if (rows.getCurrentRepetitionLevel() == 0 && ++begun > count) {
                break;
            }
            if (rows.getCurrentDefinitionLevel() < rows.getDescriptor().getMaxDefinitionLevel()) {
                statistics.incrementNumNulls();
                continue;
            }
            switch (rows.getDescriptor().getPrimitiveType().getPrimitiveTypeName()) {
                case BOOLEAN:
                    statistics.updateStats(rows.getBoolean());
                    break;
                case INT32:
                    statistics.updateStats(rows.getInteger());
                    break;
                case INT64:
                    statistics.updateStats(rows.getLong());
                    break;
                case FLOAT:
                    statistics.updateStats(rows.getFloat());
                    break;
                case DOUBLE:
                    statistics.updateStats(rows.getDouble());
                    break;
                default:
                    statistics.updateStats(rows.getBinary());
            }
        }
        return statistics;
    }

    private static ParquetFileReader open(DataSplit split) throws IOException {
        return PaimonRows.openParquet(
                LocalFileIO.create(), new Path(path(split)), split.dataFiles().get(0).fileSize());
    }

    private static String path(DataSplit split) {
        return URI.create(split.bucketPath()).getPath() + "/" + split.dataFiles().get(0).fileName();
    }

    @Test
    void refusesANullWhereParquetHasNone() throws Exception {
        String name = paimon(TableShape.of("m MAP<STRING, INT>"));

        assertRefused(
                () ->
                        sql.run(
                                "INSERT INTO lake.shop.%s VALUES (MAP[CAST(NULL AS STRING), 1])",
                                name),
                name + ".m.key",
                "key of a map");
        assertThat(stored(name)).isEmpty();
    }
}
