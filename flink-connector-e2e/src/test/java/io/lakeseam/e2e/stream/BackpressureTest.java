package io.lakeseam.e2e.stream;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import io.lakeseam.flink.source.StartupMode;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Behind a slow function, a checkpoint waits for a few rows only, and the read resumes there. */
class BackpressureTest extends StackTest {
    private static final int ROWS = 6000;

    /** Where the rows lie that the checkpoint finds the reader in. */
    enum Place {
        LAKE,
        KV_SNAPSHOT,
        TAIL,
        FOLLOWED_LOG
    }

    private Model table(boolean keyed) throws Exception {
        TableShape shape =
                TableShape.of("id INT NOT NULL, v INT")
                        .buckets(1, "id")
                        .option("paimon.read.batch-size", "8192");
        return fluss(keyed ? shape.key("id") : shape);
    }

    /** In a key table, some rows are dead, and the log has an empty batch. */
    private static void fill(Model table, boolean keyed) {
        table.put(0, 10, i -> Row.of(i, -1)).flush();
        if (keyed) {
            table.delete(-1, null).flush();
        }
        table.put(0, ROWS, i -> Row.of(i, 0)).flush();
    }

    @ParameterizedTest
    @CsvSource({
        "LAKE, true, COLUMNAR",
        "LAKE, false, SDK",
        "KV_SNAPSHOT, true, COLUMNAR",
        "TAIL, true, COLUMNAR",
        "TAIL, false, COLUMNAR",
        "FOLLOWED_LOG, true, COLUMNAR",
        "FOLLOWED_LOG, false, COLUMNAR"
    })
    void inAScan(Place place, boolean keyed, Engine engine) throws Exception {
        Model table = table(keyed);
        fill(table, keyed);
        LakeseamSourceBuilder source =
                LakeseamSource.builder().table(table.name()).options(stack.fluss()).engine(engine);
        if (place == Place.LAKE) {
            table.tier().put(0, 50, i -> Row.of(3 * i, 1)).flush();
        } else if (place == Place.KV_SNAPSHOT) {
            table.live().snapshotKv();
            table.put(0, 50, i -> Row.of(3 * i, 1)).flush();
        } else if (place == Place.FOLLOWED_LOG) {
            source.startupMode(StartupMode.EARLIEST).unbounded();
        }
        Recording job = new Recording(stack, source.build()).crawlFrom(100).start(1);

        assertThat(job.checkpoint()).isBetween(100, 900);

        job.crash();
        job.awaitRows(table.rows());
        if (place != Place.FOLLOWED_LOG) {
            assertSameRows(job.awaitEnd(), table.rows());
        }
    }

    @Test
    void inAJoin() throws Exception {
        Model left = table(true).put(0, ROWS, i -> Row.of(i, 1)).flush();
        Model right = table(true).put(0, ROWS, i -> Row.of(i, 2)).flush();
        BucketJoinSource join =
                BucketJoinSource.builder()
                        .left(left.name(), "id")
                        .right(right.name(), "id")
                        .options(stack.fluss())
                        .build();
        Recording job = new Recording(stack, join).crawlFrom(100).start(1);
        assertThat(job.checkpoint()).isBetween(100, 900);
        job.crash();

        assertSameRows(
                job.awaitEnd(),
                IntStream.range(0, ROWS).mapToObj(i -> Row.of(i, 1, 2)).collect(toList()));
    }
}
