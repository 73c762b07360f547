package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.source.LakeseamSource;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Running one statement again and again gives its target each change exactly once. */
class BookmarkTest extends IncrementsTest {
    private static Model add(Model table, int from, int to) {
        return table.put(from, to, i -> Row.of(i, "p" + i % 2, "v" + i)).flush();
    }

    private String faulty(String target) {
        return target
                + " /*+ OPTIONS("
                + Sql.with(FaultyFiles.sinkOptions(stack.warehouse()))
                + ") */";
    }

    @ParameterizedTest
    @ValueSource(strings = {"FULL", "WAL"})
    void oneStatementKeepsAMirror(String image) throws Exception {
        Model table =
                add(fluss(keyed().partitionedBy("p").option("table.changelog.image", image)), 0, 20)
                        .tier();
        String mirror = newName();
        sql.execute(
                "CREATE TABLE lake.shop.%s WITH ('bucket' = '2', 'rowkind.field' = '_row_kind') LIKE %s",
                mirror, shown(table, "$changes"));
        String run = increment(mirror, shown(table, "$changes"));

        sql.run(run);
        assertSameRows(mirrored(mirror), table.rows());
        table.delete(2, "p0", null).put(3, "p1", "changed").put(1, "new", null).flush();
        sql.run(run);
        assertThat(sql.metric("tailRows") + sql.metric("lakeRows")).isEqualTo(3);
        assertSameRows(mirrored(mirror), table.rows());

        table.addColumn("w", new IntType()).put(4, "p0", "wider", 7).delete(5, "p1", null, null);
        sql.execute("ALTER TABLE lake.shop.%s ADD w INT", mirror);
        table.tier().live().retireSegments();
        sql.run(run);
        assertSameRows(mirrored(mirror), table.rows());
    }

    @Test
    void aRunWithNoRowsMovesTheBookmarkToo() throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String target = appendTable();

        sql.run(increment(target, table) + " WHERE v = 'none'");
        sql.run(increment(target, table));
        assertThat(stored(target)).isEmpty();
        add(table, 5, 6);
        sql.run(increment(target, table));
        assertThat(stored(target)).containsExactly(Row.of(5, "p1", "v5"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aCrashAtTheCommitRepeatsAndLosesNothing(boolean landed) throws Exception {
        Model table = fluss(expiring());
        String target = appendTable();
        for (int round = 0; round < 2; round++) {
            add(table, 10 * round, 10 * round + 5);
            FaultyFiles.Hook<Snapshot> crash =
                    snapshot -> {
                        throw new FaultyFiles.Crash();
                    };
            if (landed) {
                FaultyFiles.afterCommit(crash);
            } else {
                FaultyFiles.beforeCommit(crash);
            }
            assertThatThrownBy(() -> sql.run(increment(faulty(target), table)))
                    .hasStackTraceContaining("A crash that the test asked for");
            FaultyFiles.reset();
            PaimonRows.write(paimonTable(target), List.of(Row.of(-1, "other", null)));
            expireSnapshots(target, 1);
            sql.run(increment(target, add(table, 10 * round + 5, 10 * round + 10)));
        }

        List<Row> own = stored(target);
        own.removeIf(row -> row.getField(1).equals("other"));
        assertSameRows(own, table.rows());
    }

    @Test
    void aJobThatRestartsAfterItsCommitAddsNothing() throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String target = appendTable();
        FaultyFiles.afterCommit(
                snapshot -> {
                    FaultyFiles.reset();
                    add(table, 5, 8);
                    throw new FaultyFiles.Crash();
                });
        Sql restarting =
                stack.sql(
                        map(
                                "execution.runtime-mode",
                                "BATCH",
                                "restart-strategy.type",
                                "fixed-delay",
                                "restart-strategy.fixed-delay.delay",
                                "0 s"));

        restarting.run(increment(faulty(target), table));
        assertThat(stored(target)).hasSize(5);
        sql.run(increment(target, table));
        assertSameRows(stored(target), table.rows());
    }

    @Test
    void ofTwoRunsAtOnceOneLands() throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String target = appendTable();
        sql.run(increment(target, table));
        add(table, 5, 10);
        FaultyFiles.beforeCommit(
                snapshot -> {
                    FaultyFiles.reset();
                    assertThatCode(() -> stack.batch().run(increment(target, table)))
                            .doesNotThrowAnyException();
                });
        String overtaken =
                target
                        + " /*+ OPTIONS("
                        + Sql.with(FaultyFiles.options(stack.warehouse()))
                        + ") */";

        assertRefused(
                () -> sql.run(increment(overtaken, table)),
                "'nightly'",
                "has moved",
                "Nothing of this job");
        assertSameRows(stored(target), table.rows());
    }

    @Test
    void itOutlastsOtherJobsAndGoesBackWithARollback() throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String target = appendTable();
        sql.run(increment(target, table));
        paimonTable(target).createTag("first");
        sql.run(increment(target, add(table, 5, 10)));
        paimonTable(target).rollbackTo("first");
        List<Row> others = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            others.add(Row.of(-i, "other", null));
            sql.run(
                    "INSERT INTO paimon.shop.%s VALUES (%d, 'other', CAST(NULL AS STRING))",
                    target, -i);
        }
        PaimonRows.compact(paimonTable(target), true);
        expireSnapshots(target, 1);

        sql.run(increment(target, add(table, 10, 15)));
        others.addAll(table.rows());
        assertSameRows(stored(target), others);
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    void eachTargetOfAStatementSetHasItsOwnPosition(String optimizer) throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String ahead = appendTable();
        String behind = appendTable();
        sql.run(increment(ahead, table));
        add(table, 5, 10);
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", optimizer);
        sql.execute("CREATE TEMPORARY VIEW added AS SELECT * FROM " + table + bookmark("nightly"));

        sql.run(
                "EXECUTE STATEMENT SET BEGIN INSERT INTO lake.shop.%s SELECT * FROM added; INSERT INTO lake.shop.%s SELECT * FROM added; END",
                ahead, behind);
        assertSameRows(stored(ahead), table.rows());
        assertSameRows(stored(behind), table.rows());
    }

    private void runInOneStream(Model table, String... targets) throws Exception {
        StreamExecutionEnvironment env =
                stack.flink().environment(map("execution.runtime-mode", "BATCH"));
        DataStream<RowData> rows =
                env.fromSource(
                        LakeseamSource.builder()
                                .table(table.name())
                                .options(stack.fluss())
                                .bookmark("nightly")
                                .build(),
                        WatermarkStrategy.noWatermarks(),
                        "new rows");
        // Flink's own list of a step's predecessors ends at a broadcast.
        DataStream<RowData> joined =
                rows.map(row -> row, rows.getType())
                        .connect(
                                env.fromData(1)
                                        .broadcast(
                                                new MapStateDescriptor<>(
                                                        "rules", Integer.class, Integer.class)))
                        .process(new PassOn(), rows.getType());
        for (String target : targets) {
            joined.sinkTo(
                    LakeseamSink.builder()
                            .table("shop." + target)
                            .warehouse(stack.warehouse().path())
                            .build());
        }
        env.getExecutionPlan();
        env.execute();
    }

    @Test
    void targetsOfOneDataStreamFirstMeetAndThenGoOnTogether() throws Exception {
        Model table = add(fluss(expiring()), 0, 5);
        String ahead = appendTable();
        String behind = appendTable();
        runInOneStream(table, ahead, behind);
        sql.run(increment(ahead, add(table, 5, 10)));
        List<Row> met = table.rows();

        runInOneStream(add(table, 10, 15), ahead, behind);
        assertSameRows(stored(ahead), met);
        assertSameRows(stored(behind), met);
        runInOneStream(table, ahead, behind);
        assertSameRows(stored(ahead), table.rows());
        assertSameRows(stored(behind), table.rows());
    }

    @Test
    void severalSourcesMoveInOneCommit() throws Exception {
        Model log = add(fluss(expiring()), 0, 5);
        String lake =
                paimon(TableShape.of(COLUMNS).partitionedBy("p"), List.of(Row.of(100, "a", "x")));
        String target = appendTable();
        String run =
                increment(target, log)
                        + " UNION ALL SELECT * FROM lake.shop."
                        + lake
                        + bookmark("nightly");
        sql.run(run);
        add(log, 5, 8);
        PaimonRows.write(paimonTable(lake), List.of(Row.of(101, "a", "y"), Row.of(102, "b", "y")));
        PaimonRows.compact(paimonTable(lake), true);
        PaimonRows.write(paimonTable(lake), List.of(Row.of(103, "b", "z")));

        assertThat(
                        sql.rows(
                                "SELECT bookmark, source_table, `lag`, problem, age BETWEEN 0 AND 600 FROM lake.shop.`%s$bookmarks`",
                                target))
                .containsExactlyInAnyOrder(
                        Row.of("nightly", log.name(), 3L, null, true),
                        Row.of("nightly", "shop." + lake, 3L, null, true));
        sql.run(run);
        assertSameRows(
                stored(target),
                Stream.concat(log.rows().stream(), stored(lake).stream()).collect(toList()));
        assertThat(paimonTable(target).snapshotManager().snapshotCount()).isEqualTo(2);
    }

    @Test
    void anIncrementJoinsAndAggregatesInTheReaders() throws Exception {
        Model table = add(fluss(expiring().buckets(2, "k")), 0, 4);
        Model names = add(fluss(keyed()), 0, 10);
        String target = paimon(TableShape.of("p STRING, n BIGINT"));
        String run =
                String.format(
                        "INSERT INTO lake.shop.%s SELECT n.p, COUNT(*) FROM %s%s t JOIN %s n ON t.k = n.k GROUP BY n.p",
                        target, table, bookmark("counts"), names);

        assertThat(sql.explain(run)).contains("fragment=[");
        sql.run(run);
        add(table, 4, 5);
        sql.run(run);
        assertThat(stored(target))
                .containsExactlyInAnyOrder(Row.of("p0", 2L), Row.of("p1", 2L), Row.of("p0", 1L));
    }

    @Test
    void anAuditTableStartsFromTheRowsIfTheFirstChangesAreGone() throws Exception {
        Model table =
                fluss(keyed().option("table.datalake.enabled", "false"))
                        .put(1, "a", "old")
                        .put(1, "a", "new");
        table.live().retireSegments();
        String audit = paimon(TableShape.of("change STRING, log_offset BIGINT, v STRING"));
        String run =
                "INSERT INTO lake.shop."
                        + audit
                        + " SELECT _change_type, _log_offset, v FROM "
                        + shown(table, "$changelog")
                        + bookmark("audit");

        sql.run(run);
        table.delete(1, "a", null).flush();
        sql.run(run);
        assertThat(stored(audit))
                .containsExactlyInAnyOrder(
                        Row.of("insert", -1L, "new"), Row.of("delete", 3L, "new"));
    }

    @Test
    void aResetReadsTheWholeTableAgain() throws Exception {
        Model table = add(fluss(expiring()), 0, 2);
        String target = appendTable();
        sql.run(increment(target, table));

        assertRefused(
                () -> sql.rows("CALL lake.sys.reset_bookmark('shop.%s', 'Nightly')", target),
                "[nightly]");
        sql.rows("CALL lake.sys.reset_bookmark('shop.%s', 'nightly')", target);
        assertThat(sql.rows("SELECT * FROM lake.shop.`%s$bookmarks`", target)).isEmpty();
        sql.run(increment(target, table));
        assertThat(stored(target)).hasSize(4);
    }

    @Test
    void aTableObjectServesManyRunsButNoQuery() throws Exception {
        Model table = add(fluss(expiring()), 0, 2);
        String target = appendTable();
        Table added = sql.tables().sqlQuery("SELECT * FROM " + table + bookmark("nightly"));

        added.executeInsert("lake.shop." + target).await();
        add(table, 2, 4);
        added.executeInsert("lake.shop." + target).await();
        assertSameRows(stored(target), table.rows());
        assertRefused(() -> added.execute().collect().hasNext(), "must commit with the rows");
    }

    @Test
    void aNewTargetOfOneDataStreamNeedsNoOldSnapshot() throws Exception {
        Model table = add(fluss(expiring()), 0, 5).tier();
        String first = appendTable();
        String added = appendTable();
        runInOneStream(table, first);
        add(table, 5, 10).tier();
        expireSnapshots(table.live().name(), 1);

        runInOneStream(table, first, added);
        assertSameRows(stored(added), table.rows());
        runInOneStream(table, first, added);
        assertSameRows(stored(first), table.rows());
        assertSameRows(stored(added), table.rows());
    }

    private static final class PassOn extends BroadcastProcessFunction<RowData, Integer, RowData> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(RowData row, ReadOnlyContext context, Collector<RowData> out) {
            out.collect(row);
        }

        @Override
        public void processBroadcastElement(Integer rule, Context context, Collector<RowData> out) {
            // Only the shape of the job matters.
        }
    }
}
