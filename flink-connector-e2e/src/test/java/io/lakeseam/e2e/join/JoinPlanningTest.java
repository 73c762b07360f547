package io.lakeseam.e2e.join;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.BucketJoinSourceBuilder;
import io.lakeseam.flink.join.JoinType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which pairs of tables a join takes, and what it reads of them. */
class JoinPlanningTest extends StackTest {
    private static TableShape plain(int buckets) {
        return TableShape.of("k INT, j INT, v INT").buckets(buckets, "k");
    }

    private String filled(TableShape shape, int rows) throws Exception {
        String name = paimon(shape);
        PaimonRows.write(
                stack.warehouse().table(name),
                IntStream.range(0, rows).mapToObj(i -> Row.of(i, i % 2, i)).collect(toList()));
        return name;
    }

    private String declare(String columns, String left, String right, String... more) {
        Map<String, String> options =
                map(
                        "connector",
                        "lakeseam-join",
                        "left.table",
                        "shop." + left,
                        "right.table",
                        "shop." + right,
                        "paimon.warehouse",
                        stack.warehouse().path());
        options.putAll(map(more));
        String name = newName();
        sql.execute("CREATE TABLE %s (%s) WITH (%s)", name, columns, Sql.with(options));
        return name;
    }

    private BucketJoinSourceBuilder builder(String left, String right) {
        return BucketJoinSource.builder()
                .left("shop." + left)
                .right("shop." + right)
                .warehouse(stack.warehouse().path());
    }

    private void assertJoinRefused(
            String columns, String left, String right, String difference, String... options) {
        assertRefused(
                () -> sql.rows("SELECT * FROM " + declare(columns, left, right, options)),
                "shop." + left,
                "shop." + right,
                difference,
                "plain JOIN");
    }

    @Test
    void refusesTablesThatAreNotBucketedAlike() throws Exception {
        String left = filled(plain(2), 10);
        assertJoinRefused("k INT", left, paimon(TableShape.of("k INT")), "no fixed bucket key");
        assertJoinRefused(
                "j INT",
                left,
                left,
                "do not cover the bucket keys",
                "left.keys",
                "j",
                "right.keys",
                "j");
        assertJoinRefused(
                "k INT",
                paimon(plain(2).buckets(2, "k", "j")),
                paimon(plain(2).buckets(2, "j", "k")),
                "same order",
                "left.keys",
                "k,j",
                "right.keys",
                "k,j");
        assertJoinRefused(
                "k INT",
                left,
                paimon(plain(2).option("bucket-function.type", "mod")),
                "bucket functions differ");
        assertJoinRefused(
                "k INT",
                left,
                paimon(TableShape.of("k BIGINT").buckets(2, "k")),
                "key types differ");
        assertJoinRefused(
                "k TIMESTAMP(6)",
                paimon(TableShape.of("k TIMESTAMP(3)").buckets(2, "k")),
                paimon(TableShape.of("k TIMESTAMP(6)").buckets(2, "k")),
                "TIMESTAMP(3)");
        assertJoinRefused("k INT", left, filled(plain(3), 10), "no common factor");
        assertJoinRefused("nowhere INT", left, left, "neither side");
        assertJoinRefused("v INT", left, left, "'left_v' or 'right_v'");
        assertRefused(
                () -> sql.rows("SELECT * FROM " + declare("k INT", left, left, "join.typ", "left")),
                "Did you mean 'join.type'");
    }

    @Test
    void hasNoExchangeAndSkipsBucketsThatOneSideLacks() throws Exception {
        String query =
                "SELECT left_v FROM "
                        + declare(
                                "k INT, left_v INT, right_v INT",
                                filled(plain(8).option("scan.mode", "latest-full"), 800),
                                filled(plain(8), 1))
                        + " WHERE left_v >= 0";
        assertThat(sql.explain(query))
                .doesNotContain("Exchange")
                .contains("filter=[>=(left_v, 0)]", "project=[left_v]");
        assertThat(sql.rows(query)).containsExactly(Row.of(0));
        assertThat(sql.metric("lakeRows")).isLessThan(200);
    }

    @Test
    void goesByTheCountThatEachFileWasWrittenWith() throws Exception {
        String rescaled = paimon(plain(2).partitionedBy("j"));
        PaimonRows.write(
                stack.warehouse().table(rescaled),
                IntStream.range(0, 50).mapToObj(i -> Row.of(i, 0, i)).collect(toList()));
        stack.warehouse().alter(rescaled, SchemaChange.setOption("bucket", "8"));
        PaimonRows.write(
                stack.warehouse().table(rescaled),
                IntStream.range(0, 50).mapToObj(i -> Row.of(i, 1, i)).collect(toList()));
        stack.warehouse().alter(rescaled, SchemaChange.setOption("bucket", "7"));
        assertThat(
                        sql.rows(
                                "SELECT COUNT(*) FROM "
                                        + declare("k INT", rescaled, filled(plain(4), 50))))
                .containsExactly(Row.of(100L));
    }

    @Test
    void checksAgainWhatChangedAfterPlanning() throws Exception {
        String left = filled(plain(2), 10);
        String right = filled(plain(2), 5);
        BucketJoinSource source = builder(left, right).columns("k", "right_v").build();
        stack.warehouse().alter(right, SchemaChange.addColumn("added", DataTypes.INT()));
        PaimonRows.write(stack.warehouse().table(right), List.of(Row.of(9, 0, 9, 0)));
        assertThat(Recording.bounded(stack, source)).hasSize(6);
        stack.warehouse().alter(right, SchemaChange.updateColumnType("v", DataTypes.BIGINT()));
        assertRefused(() -> Recording.bounded(stack, source), right, "'v'");
    }

    @Test
    void anEmptyResultKeepsItsSchema() throws Exception {
        BucketJoinSource source =
                builder(paimon(plain(2)), paimon(plain(2))).type(JoinType.FULL).build();
        assertThat(source.rowType().getFieldNames())
                .containsExactly("k", "left_j", "left_v", "right_j", "right_v");
        assertThat(Recording.bounded(stack, source)).isEmpty();
    }

    @Test
    void readsASideAtASavedContext() throws Exception {
        Model orders =
                fluss(TableShape.of("k INT NOT NULL, o INT").key("k").buckets(2))
                        .put(0, 10, i -> Row.of(i, 1))
                        .tier()
                        .put(10, 1)
                        .flush();
        ReadContext before = ReadContexts.capture(orders.name(), stack.fluss());
        orders.put(0, 20, i -> Row.of(i, 2)).flush();
        BucketJoinSource source =
                BucketJoinSource.builder()
                        .left(orders.name())
                        .leftContext(before)
                        .right(orders.name())
                        .options(stack.fluss())
                        .type(JoinType.RIGHT)
                        .build();
        assertSameRows(
                Recording.bounded(stack, source),
                IntStream.range(0, 20)
                        .mapToObj(i -> Row.of(i, i <= 10 ? 1 : null, 2))
                        .collect(toList()));
        assertSameRows(
                Recording.bounded(
                        stack,
                        BucketJoinSource.builder()
                                .left(orders.name())
                                .right(orders.name())
                                .rightContext(before)
                                .options(stack.fluss())
                                .build()),
                IntStream.rangeClosed(0, 10).mapToObj(i -> Row.of(i, 2, 1)).collect(toList()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"8kb", "128mb"})
    void resumesInTheMiddleOfASkewedSplit(String memory) throws Exception {
        String skewed = paimon(plain(1));
        PaimonRows.write(
                stack.warehouse().table(skewed),
                IntStream.range(0, 400)
                        .mapToObj(i -> Row.of(i < 200 ? 0 : i, 0, i))
                        .collect(toList()));
        BucketJoinSource source =
                builder(skewed, skewed)
                        .type(JoinType.FULL)
                        .columns("left_v", "right_v")
                        .option("join.memory", memory)
                        .build();
        Recording job = new Recording(stack, source).slowFrom(1).start(1);
        assertThat(job.checkpoint()).isBetween(1, 40_000);
        job.crash();
        assertSameRows(
                job.awaitEnd(),
                IntStream.range(0, 400)
                        .boxed()
                        .flatMap(
                                i ->
                                        i < 200
                                                ? IntStream.range(0, 200)
                                                        .mapToObj(j -> Row.of(i, j))
                                                : Stream.of(Row.of(i, i)))
                        .collect(toList()));
        assertThat(JobMetrics.sum(job.id(), "bytesSpilled") > 0).isEqualTo(memory.equals("8kb"));
    }

    @Test
    void resumesWithinABatchOfAnotherSize() throws Exception {
        String table = filled(plain(1), 12_000);
        Function<String, BucketJoinSource> source =
                rows ->
                        builder(table, table)
                                .columns("left_v", "right_v")
                                .option("read.batch-size", rows)
                                .build();
        String savepoint = new Recording(stack, source.apply("101")).slowFrom(1).start(1).stop();

        assertSameRows(
                new Recording(stack, source.apply("8192")).from(savepoint).launch(1).awaitEnd(),
                IntStream.range(0, 12_000).mapToObj(i -> Row.of(i, i)).collect(toList()));
    }

    @Test
    void carriesEveryTypeFromALakeAndAKvSnapshot() throws Exception {
        List<String> types = new ArrayList<>(RandomRows.FLAT_TYPES);
        types.addAll(RandomRows.NESTED_TYPES);
        TableShape shape =
                TableShape.of("k INT NOT NULL, " + RandomRows.columns(types)).key("k").buckets(2);
        RandomRows random = new RandomRows(1);
        IntFunction<Row> row =
                k -> {
                    Row values = random.row(shape.rowType());
                    values.setField(0, k);
                    return values;
                };
        Model left = fluss(shape).put(0, 30, row).tier();
        Model right = fluss(shape).put(0, 30, row);
        right.live().snapshotKv();
        List<Row> lefts = left.rows();
        List<Row> rights = right.rows();
        int[] values = IntStream.rangeClosed(1, types.size()).toArray();

        assertSameRows(
                Recording.bounded(
                        stack,
                        BucketJoinSource.builder()
                                .left(left.name())
                                .right(right.name())
                                .options(stack.fluss())
                                .build()),
                IntStream.range(0, 30)
                        .mapToObj(k -> Row.join(lefts.get(k), Row.project(rights.get(k), values)))
                        .collect(toList()));
    }

    @Test
    void aSidesMemoryBoundsItsHashTable() throws Exception {
        String small = filled(plain(1), 2000);
        String large = filled(plain(1), 4000);
        for (String side : List.of("left", "right")) {
            assertThat(
                            sql.rows(
                                    "SELECT * FROM "
                                            + declare(
                                                    "k INT",
                                                    small,
                                                    large,
                                                    side + ".join.memory",
                                                    "1kb")))
                    .hasSize(2000);
            assertThat(sql.metric("bytesSpilled") > 0)
                    .as("spills with little memory on the %s", side)
                    .isEqualTo(side.equals("left"));
        }
        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + declare("k INT", small, large, "left.join.type", "left")),
                "'left.join.type'");
    }
}
