package io.lakeseam.e2e.others;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.apache.flink.types.Row;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Paimon's procedures that overwrite a table with its own rows, while another job adds some. */
class RewriteBesideAWriterTest extends StackTest {
    private final Sql operator =
            stack.sql(
                    map(
                            "execution.runtime-mode",
                            "BATCH",
                            "parallelism.default",
                            "1",
                            "jobmanager.scheduler",
                            "Default",
                            "table.dml-sync",
                            "true"));

    @ParameterizedTest
    @ValueSource(
            strings = {
                "compact(`table` => '%s', order_strategy => 'order', order_by => 'k')",
                "rescale(`table` => '%s', bucket_num => 1)"
            })
    void noInsertIsUndone(String procedure) throws Exception {
        TableShape shape =
                TableShape.of("k INT")
                        .option("write-only", "true")
                        .option("commit.max-retry-wait", "20 ms");
        String name =
                paimon(
                        procedure.startsWith("rescale") ? shape.buckets(1, "k") : shape,
                        List.of(Row.of(0)));
        String call = "CALL lake.sys." + String.format(procedure, "shop." + name);
        List<Row> expected = new ArrayList<>(List.of(Row.of(0)));
        FutureTask<List<Row>> first = new FutureTask<>(() -> operator.rows(call));
        new Thread(first).start();
        await().pollInSameThread()
                .pollInterval(Duration.ofMillis(100))
                .until(
                        () -> {
                            Row row = Row.of(expected.size());
                            PaimonRows.write(stack.warehouse().table(name), List.of(row));
                            expected.add(row);
                            // Each insert makes one file, so any other is the procedure's.
                            return first.isDone() || dataFiles(name) > expected.size();
                        });

        if (procedure.startsWith("rescale") && Line.PAIMON.startsWith("2.")) {
            // This release has a check of its own for a rescale, which comes first.
            assertThatThrownBy(first::get)
                    .hasStackTraceContaining("found a APPEND snapshot")
                    .hasStackTraceContaining("Giving up committing");
        } else {
            assertRefused(first::get, name, "another job");
        }
        assertSameRows(stored(name), expected);
        operator.rows(call);
        assertSameRows(stored(name), expected);
    }

    private long dataFiles(String name) throws Exception {
        FileStoreTable table = stack.warehouse().table(name);
        return table.fileIO().listStatus(new Path(table.location(), "bucket-0")).length;
    }
}
