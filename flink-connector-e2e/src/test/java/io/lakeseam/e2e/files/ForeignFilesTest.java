package io.lakeseam.e2e.files;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.migrate.FileMetaUtils;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files of other writers, as a migration puts them into a table. */
class ForeignFilesTest extends StackTest {
    private static final int ROWS = 2000;

    /**
     * What the files hold. pyarrow wrote them with {@code data_page_version='2.0'} and small pages.
     */
    private static Row row(int i) {
        return Row.of(
                (long) i,
                i % 7 == 0 ? null : i * 3,
                i % 5 == 0 ? null : "text " + i % 11,
                i < 1500 ? null : i / 4.0,
                i % 3 == 0 ? null : i % 2 == 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"dictionary-zstd", "plain-uncompressed", "delta-snappy"})
    void version2PagesThatTheFooterListsAsVersion1(String file) throws Exception {
        String name =
                paimon(TableShape.of("id BIGINT NOT NULL, n INT, s STRING, x DOUBLE, b BOOLEAN"));
        FileStoreTable table = stack.warehouse().table(name);
        Path source = Path.of(getClass().getResource("/pyarrow/" + file + ".parquet").toURI());
        Files.copy(
                source,
                Files.createDirectory(Path.of(table.location().toUri().getPath(), "bucket-0"))
                        .resolve("foreign.parquet"));
        DataFileMeta meta =
                DataFileMeta.forAppend(
                        "foreign.parquet",
                        Files.size(source),
                        ROWS,
                        SimpleStats.EMPTY_STATS,
                        0,
                        0,
                        0,
                        List.of(),
                        null,
                        FileSource.APPEND,
                        List.of(),
                        null,
                        null,
                        null);
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(
                    List.of(
                            FileMetaUtils.createCommitMessage(
                                    BinaryRow.EMPTY_ROW, -1, List.of(meta))));
        }

        assertSelects(
                "*",
                name,
                "",
                IntStream.range(0, ROWS).mapToObj(ForeignFilesTest::row).collect(toList()));
        for (int from : List.of(0, 1400)) {
            List<Row> rows =
                    IntStream.range(from, ROWS).mapToObj(ForeignFilesTest::row).collect(toList());
            assertSelects("*", name, "WHERE id >= " + from, rows);
            // Without the booleans, whose encoding gives the version away.
            assertSelects(
                    "id, n, s, x",
                    name,
                    "WHERE id >= " + from,
                    rows.stream()
                            .map(row -> Row.project(row, new int[] {0, 1, 2, 3}))
                            .collect(toList()));
        }
    }

    @Test
    void stringsThatShareTheirPrefixes() throws Exception {
        List<Row> rows =
                IntStream.range(0, 20_000)
                        .mapToObj(i -> Row.of("customer " + i, new String[] {"tag " + i}))
                        .collect(toList());
        String name =
                paimon(
                        TableShape.of("s STRING, tags ARRAY<STRING>")
                                .option("parquet.writer.version", "v2"),
                        rows);

        assertSelects("*", name, "", rows);
        assertSelects(
                "s", name, "", rows.stream().map(row -> Row.of(row.getField(0))).collect(toList()));
        assertRefused(
                () -> sink(name, rows, "sink.engine", "sdk"),
                name,
                "parquet.writer.version",
                "Remove");
        stack.warehouse().alter(name, SchemaChange.removeOption("parquet.writer.version"));
        sink(name, rows.subList(0, 1));
        rows.add(rows.get(0));
        sql.tables().getConfig().set("table.dml-sync", "true");
        sql.rows(
                "CALL lake.sys.compact(`table` => 'shop.%s', options => 'compaction.min.file-num=2')",
                name);
        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(1);
        assertSameRows(stored(name), rows);
    }

    @Test
    void lakeseamsVersion2PagesShareNoPrefixesAndSoCanBeCompacted() throws Exception {
        String name =
                paimon(
                        TableShape.of("s STRING NOT NULL, tags ARRAY<STRING>")
                                .key("s")
                                .buckets(1)
                                .option("parquet.writer.version", "v2")
                                .option("full-compaction.delta-commits", "1"));
        List<Row> rows =
                IntStream.range(0, 5000)
                        .mapToObj(i -> Row.of("customer " + i, new String[] {"tag " + i}))
                        .collect(toList());

        sink(name, rows.subList(0, 3000));
        sink(name, rows.subList(2000, 5000));

        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(1);
        assertSameRows(stored(name), rows);
    }
}
