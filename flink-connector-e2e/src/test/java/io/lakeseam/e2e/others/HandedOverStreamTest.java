package io.lakeseam.e2e.others;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.types.Row;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.Test;

/** A stream on Paimon's own sink, beside a statement that changes the same bucket. */
class HandedOverStreamTest extends StackTest {
    @Test
    void itsLaterRowWinsOverTheStatements() throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL, v INT").key("k");
        Model source = fluss(shape).put(1, 1).flush();
        String name = paimon(shape.buckets(1).option("write-only", "true"));
        streaming(
                        "execution.checkpointing.interval", "100ms",
                        "parallelism.default", "1",
                        "restart-strategy.type", "fixed-delay",
                        "restart-strategy.fixed-delay.delay", "10ms",
                        "restart-strategy.fixed-delay.attempts", "10")
                .execute(
                        "INSERT INTO lake.shop.%s%s SELECT * FROM %s",
                        name, hint("sink.writer-cpu", "1"), source);
        await().untilAsserted(() -> assertThat(stored(name)).containsExactly(Row.of(1, 1)));

        // The stream keeps its writer as long as rows come.
        for (int k = 2; k < 5; k++) {
            source.put(k, 1).flush();
        }
        PaimonRows.write(
                stack.warehouse().table(name),
                IntStream.range(-500, 2).mapToObj(k -> Row.of(k, 2)).collect(toList()));
        source.put(1, 3).put(9, 3).flush();

        await().untilAsserted(() -> assertThat(stored(name)).contains(Row.of(9, 3)));
        assertThat(stored(name)).contains(Row.of(1, 3));
    }

    @Test
    void theRowsOfADroppedCompactionShowWithoutNewInput() throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL, v INT").key("k");
        Model source = fluss(shape).put(7, 1).flush();
        List<Row> expected =
                IntStream.range(0, 2000)
                        .mapToObj(k -> Row.of(k, 0))
                        .collect(toCollection(ArrayList::new));
        String name =
                paimon(
                        shape.buckets(1)
                                .option("deletion-vectors.enabled", "true")
                                .option("commit.max-retries", "0"),
                        expected);
        Sql session =
                streaming(
                        "execution.checkpointing.interval", "1h",
                        "parallelism.default", "1",
                        "restart-strategy.type", "fixed-delay",
                        "restart-strategy.fixed-delay.delay", "10ms",
                        "restart-strategy.fixed-delay.attempts", "10");
        session.execute(
                "INSERT INTO lake.shop.%s%s SELECT * FROM %s",
                name, hint("sink.writer-cpu", "1"), source);
        JobID job = session.lastJob();
        MiniCluster cluster = stack.flink().cluster();
        FileStoreTable table = stack.warehouse().table(name);
        Path bucket = new Path(table.location(), "bucket-0");
        int before = table.fileIO().listStatus(bucket).length;

        // A savepoint has the writer finish its files, and commits nothing.
        String folder = stack.directory().resolve("savepoints").toUri().toString();
        await().ignoreExceptions()
                .until(
                        () -> {
                            cluster.triggerSavepoint(
                                            job, folder, false, SavepointFormatType.CANONICAL)
                                    .get();
                            return table.fileIO().listStatus(bucket).length > before;
                        });
        PaimonRows.write(table, List.of(Row.of(8, 2)));

        expected.set(7, Row.of(7, 1));
        expected.set(8, Row.of(8, 2));
        await().ignoreExceptions()
                .untilAsserted(
                        () -> {
                            cluster.triggerCheckpoint(job).get();
                            assertSameRows(stored(name), expected);
                        });
    }
}
