package io.lakeseam.e2e.read;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A size or count of zero gives the right rows or an error that names it, and never a hang. */
class ExtremeOptionsTest extends StackTest {
    private static final List<Row> ROWS = List.of(Row.of(1, 1), Row.of(2, 2));

    private static TableShape plain() {
        return TableShape.of("k INT NOT NULL, v INT");
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void aReadRefusesEmptyBatchesUnlessTheJobOverridesThem(String engine) throws Exception {
        String name = paimon(plain());
        PaimonRows.write(stack.warehouse().table(name), ROWS);
        stack.warehouse().alter(name, SchemaChange.setOption("read.batch-size", "0"));
        String query = "SELECT * FROM lake.shop." + name;

        assertRefused(
                () -> sql.rows(query + hint("scan.engine", engine)),
                name,
                "read.batch-size",
                "Raise");
        assertSameRows(sql.rows(query + hint("scan.engine", engine, "read.batch-size", "1")), ROWS);
    }

    @ParameterizedTest
    @CsvSource({
        "read.batch-size, -1",
        "write.batch-size, 0",
        "page-size, 0 kb",
        "write-buffer-size, 0",
        "parquet.page.size, 0",
        "parquet.page.row.count.limit, 0",
        "parquet.dictionary.page.size, 0",
        "dynamic-bucket.initial-buckets, 0",
        "dynamic-bucket.assigner-parallelism, 0",
        "dynamic-bucket.max-buckets, 0"
    })
    void aWriteRefusesWhatPaimonCannotWorkWith(String option, String value) throws Exception {
        String name = paimon(plain().key("k"));

        assertRefused(
                () ->
                        sql.explain(
                                "INSERT INTO lake.shop."
                                        + name
                                        + hint(option, value)
                                        + " VALUES (1, 1)"),
                name,
                option,
                // Paimon 2.0 lets no job change this one.
                Line.PAIMON.startsWith("2.") && option.endsWith("initial-buckets")
                        ? "Remove"
                        : "Raise");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theOtherBudgetsMayBeZero(boolean keyed) throws Exception {
        Map<String, String> options = map("dynamic-bucket.max-buckets", "-1");
        List.of(
                        "file.block-size",
                        "target-file-size",
                        "source.split.target-size",
                        "scan.memory",
                        "local-sort.max-num-file-handles",
                        "write-max-writers-to-spill",
                        "sort-spill-buffer-size")
                .forEach(option -> options.put(option, "0"));
        String table =
                "lake.shop."
                        + paimon(keyed ? plain().key("k") : plain())
                        + " /*+ OPTIONS("
                        + Sql.with(options)
                        + ") */";
        sql.run("INSERT INTO " + table + " VALUES (1, 1), (2, 2)");

        assertSameRows(sql.rows("SELECT * FROM " + table), ROWS);
    }
}
