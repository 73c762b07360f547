package io.lakeseam.e2e.move;

import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;

/** Flink 2 completes a deletion that has only its key if the sink asks for that. None is lost. */
class KeyOnlyDeletionsTest extends StackTest {
    private static TableShape shape() {
        return TableShape.of("k INT NOT NULL, v INT").key("k").buckets(2);
    }

    private String writeAndDelete(String hint, String... options) throws Exception {
        String name = paimon(shape().options(map(options)));
        Sql session = streaming("parallelism.default", "1");
        DataStream<Row> changes =
                session.environment()
                        .fromData(
                                Types.ROW_NAMED(new String[] {"k", "v"}, Types.INT, Types.INT),
                                Row.of(1, 5),
                                Row.of(2, 5),
                                Row.ofKind(RowKind.DELETE, 1, null));
        Schema keyed =
                Schema.newBuilder()
                        .column("k", "INT NOT NULL")
                        .column("v", "INT")
                        .primaryKey("k")
                        .build();
        session.tables()
                .createTemporaryView(
                        "changes",
                        session.tables()
                                .fromChangelogStream(changes, keyed, ChangelogMode.upsert()));
        session.run("INSERT INTO lake.shop." + name + hint + " SELECT * FROM changes");
        return name;
    }

    @Test
    void aTableWithASequenceNeedsThemWhole() throws Exception {
        assertSameRows(stored(writeAndDelete("")), List.of(Row.of(2, 5)));
        String remedy = "";
        if (Line.HAS_KEY_ONLY_DELETIONS) {
            assertRefused(
                    () -> writeAndDelete("", "sequence.field", "v"),
                    "[v]",
                    "sink.key-only-deletes.enabled");
            remedy = hint("sink.key-only-deletes.enabled", "false");
        }
        assertSameRows(
                stored(writeAndDelete(remedy, "sequence.field", "v")), List.of(Row.of(2, 5)));
    }

    /** To Flink, a stream of a Paimon table with no changelog has such deletions. */
    @Test
    void aJobFromPaimonsSinkKeepsTheOperatorThatCompletesThem() throws Exception {
        String source =
                paimon(
                        shape().option("continuous.discovery-interval", "100ms"),
                        List.of(Row.of(1, 5), Row.of(2, 5), Row.of(3, 5), Row.of(4, 5)));
        String target = paimon(shape());
        MiniCluster cluster = stack.flink().cluster();
        String folder = stack.directory().resolve("savepoints").toUri().toString();
        String savepoint = null;
        int deleted = 0;
        for (String type : List.of("paimon", "lakeseam", "lakeseam", "lakeseam")) {
            Sql session = Sessions.of(stack, "lakeseam", type, savepoint);
            session.execute(
                    "INSERT INTO history.shop.%s SELECT * FROM history.shop.%s", target, source);
            JobID job = session.lastJob();
            await().until(() -> stack.flink().isRunning(job));
            await().untilAsserted(
                            () -> {
                                cluster.triggerCheckpoint(job).get();
                                assertSameRows(stored(target), stored(source));
                            });
            savepoint = stack.flink().stop(job, folder);
            PaimonRows.write(
                    stack.warehouse().table(source),
                    List.of(Row.ofKind(RowKind.DELETE, ++deleted, 5)));
        }
        assertSameRows(stored(target), List.of(Row.of(4, 5)));
    }
}
