package io.lakeseam.e2e.join;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.declared.JoinedTables;
import io.lakeseam.flink.table.Filter;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** A declared join resumes by counting its rows, so a split must give the same ones each time. */
class ResumedJoinTest extends StackTest {
    private static List<Row> rows(IntStream keys) {
        return keys.mapToObj(k -> Row.of(k, k % 1000)).collect(toList());
    }

    /** The built keys and the query's filter each rule out pages of the probing table. */
    @Test
    void resumesWhenFiltersCouldSkipPages() throws Exception {
        String large =
                paimon(
                        TableShape.of("k INT, v INT")
                                .buckets(1, "k")
                                .option("parquet.page.row.count.limit", "100")
                                .option("parquet.page.size.row.check.min", "1"),
                        rows(IntStream.range(0, 50_000)));
        String small =
                paimon(
                        TableShape.of("k INT, w INT").buckets(1, "k"),
                        rows(IntStream.range(20_050, 30_050)));
        JoinedTables tables =
                BucketJoinSource.builder()
                        .left("shop." + large)
                        .right("shop." + small)
                        .warehouse(stack.warehouse().path())
                        .lookUp(Session.dataStream());
        DeclaredJoin join =
                new DeclaredJoin(
                        tables,
                        TableShape.of("k INT, v INT").rowType(),
                        Filter.of(Filter.Op.GREATER_OR_EQUAL, "v", List.of(450)));

        Recording job =
                new Recording(stack, new BucketJoinSource(join.plan(), join))
                        .crawlFrom(100)
                        .start(1);
        assertThat(job.checkpoint()).isBetween(100, 5000);
        job.crash();

        // The join's filter only skips work, and Flink would apply it again.
        assertSameRows(
                job.awaitEnd().stream()
                        .filter(row -> row.<Integer>getFieldAs(1) >= 450)
                        .collect(toList()),
                rows(IntStream.range(20_050, 30_050).filter(k -> k % 1000 >= 450)));
    }
}
