package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.LinkedFiles;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.RpcServiceSharing;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Splits that are larger than a message of Flink's reach their readers. {@code -Dlakeseam.files}
 * sets the number of files.
 */
class ManyFilesTest extends StackTest {
    private static final int FILES = Integer.getInteger("lakeseam.files", 4000);

    private static FlinkCluster remote;

    /** Only remote calls have a limit. A tenth of the default one needs a tenth of the files. */
    @BeforeAll
    static void startCluster() throws Exception {
        Map<String, String> limits =
                map("pekko.framesize", "1048576b", "blob.offload.minsize", "65536");
        remote = new FlinkCluster(1, 2, Configuration.fromMap(limits), RpcServiceSharing.DEDICATED);
    }

    @AfterAll
    static void stopCluster() throws Exception {
        remote.close();
    }

    /** A table of one bucket, whose files are all links to one with the row (1, 2). */
    private String manyFiles() throws Exception {
        String name =
                paimon(
                        TableShape.of("id INT, v INT")
                                .buckets(1, "id")
                                .option("write-only", "true"),
                        List.of(Row.of(1, 2)));
        LinkedFiles.inOneBucket(stack.warehouse().table(name), FILES);
        return "lake.shop." + name;
    }

    /** The same, with each file in a partition of its own. */
    private String manyPartitions() throws Exception {
        String name =
                paimon(
                        TableShape.of("id INT, v INT, p INT").partitionedBy("p").buckets(1, "id"),
                        List.of(Row.of(1, 2, 0)));
        LinkedFiles.inPartitions(stack.warehouse().table(name), FILES);
        return "lake.shop." + name;
    }

    @Test
    void inOneBucket() throws Exception {
        scanAndJoin(manyFiles());
    }

    @Test
    void inManyPartitions() throws Exception {
        scanAndJoin(manyPartitions());
    }

    @Test
    void aBucketPastTheLimitIsRefusedBeforeAFileIsOpened() throws Exception {
        String name =
                paimon(TableShape.of("v INT").option("write-only", "true"), List.of(Row.of(1)));
        LinkedFiles.listOnly(stack.warehouse().table(name), 524_285);

        assertRefused(
                () -> sql.rows("SELECT v FROM lake.shop." + name),
                name,
                "has 524286 files",
                "Compact the table");
    }

    /** One split has all of a followed bucket's files. */
    @Test
    void inAStream() throws Exception {
        Model table = fluss(TableShape.of("id INT, v INT").buckets(1, "id")).put(1, 2).tier();
        LinkedFiles.inOneBucket(stack.warehouse().table(table.live().name()), FILES);
        table.put(2, 3).tier().put(3, 4).flush();
        Sql session = new Sql(remote.environment(map()), stack.fluss(), stack.warehouse());
        try (CloseableIterator<Row> sums =
                session.execute(
                                "SELECT * FROM (SELECT COUNT(*), SUM(v) AS total, MAX(id) AS newest FROM "
                                        + table
                                        + ") WHERE newest = 3")
                        .collect()) {
            assertThat(sums.next())
                    .isEqualTo(Row.ofKind(RowKind.UPDATE_AFTER, FILES + 2L, 2 * FILES + 7, 3));
        }
    }

    private void scanAndJoin(String many) throws Exception {
        String one =
                paimon(
                        TableShape.of("id INT, w INT").buckets(1, "id"),
                        IntStream.range(0, FILES).mapToObj(i -> Row.of(i, 3)).collect(toList()));
        Sql session =
                new Sql(
                        remote.environment(
                                map("execution.runtime-mode", "BATCH", "parallelism.default", "1")),
                        stack.fluss(),
                        stack.warehouse());

        assertSameRows(session.rows("SELECT SUM(v) FROM " + many), List.of(Row.of(2 * FILES)));
        String join =
                "SELECT SUM(v * w) FROM " + many + " a JOIN lake.shop." + one + " b ON a.id = b.id";
        assertThat(session.explain(join))
                .doesNotContain("HashJoin", "SortMergeJoin", "NestedLoopJoin");
        assertSameRows(session.rows(join), List.of(Row.of(6 * FILES)));
    }
}
