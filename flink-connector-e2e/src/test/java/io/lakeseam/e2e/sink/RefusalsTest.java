package io.lakeseam.e2e.sink;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.sink.LakeseamSink;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the sink cannot do exactly is refused by name, before the job starts. */
class RefusalsTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("k INT NOT NULL, p INT NOT NULL").key("k");
    }

    /** SQL hands these to Paimon's sink, but a DataStream job cannot. */
    private void assertSinkRefused(String name, String word) {
        assertRefused(() -> sink(name, List.of()), name, word, "'paimon' connector");
    }

    @Test
    void kindsOfTable() throws Exception {
        assertSinkRefused(paimon(keyed().partitionedBy("p")), "cross-partition");
        assertSinkRefused(paimon(keyed().buckets(-2)), "postponed");
        assertSinkRefused(
                paimon(
                        keyed().key()
                                .option("row-tracking.enabled", "true")
                                .option("data-evolution.enabled", "true")),
                "data-evolution");
        String variant = paimon(keyed());
        stack.warehouse().alter(variant, SchemaChange.addColumn("v", DataTypes.VARIANT()));
        assertRefused(
                () ->
                        LakeseamSink.builder()
                                .table("shop." + variant)
                                .warehouse(stack.warehouse().path())
                                .build(),
                variant,
                "VARIANT",
                Line.HAS_VARIANT ? "'paimon' connector" : "another engine such as Spark");
    }

    @ParameterizedTest
    @CsvSource({
        "log.system, kafka",
        "sink.savepoint.auto-tag, true",
        "partition.idle-time-to-done, 1h",
        "precommit-compact, true",
        "tag.automatic-creation, batch"
    })
    void optionsOfPaimonsOwnSink(String key, String value) throws Exception {
        assertSinkRefused(paimon(keyed().option(key, value)), key);
    }

    @ParameterizedTest
    @CsvSource({
        "execution.checkpointing.mode, AT_LEAST_ONCE",
        "execution.checkpointing.unaligned.enabled, true",
        "execution.checkpointing.checkpoints-after-tasks-finish, false"
    })
    void settingsThatBreakTheGuarantee(String key, String value) throws Exception {
        String name = paimon(keyed());
        assertRefused(
                () ->
                        streaming("execution.checkpointing.interval", "1s", key, value)
                                .run("INSERT INTO lake.shop.%s VALUES (1, 1)", name),
                name,
                key);
    }

    @Test
    void streamsThatCouldNotCommit() throws Exception {
        String name = paimon(keyed());
        Model source = fluss(keyed()).put(1, 1).put(1, 2).flush();
        assertRefused(
                () -> streaming().run("INSERT INTO lake.shop.%s SELECT * FROM %s", name, source),
                name,
                "execution.checkpointing.interval");
        assertRefused(
                () -> streaming().run("INSERT OVERWRITE lake.shop.%s VALUES (1, 1)", name),
                name,
                "BATCH");
        String append = paimon(keyed().key());
        assertRefused(
                () ->
                        streaming("execution.checkpointing.interval", "1s")
                                .run(
                                        "INSERT INTO lake.shop.%s SELECT * FROM %s",
                                        append, source + hint("scan.startup.mode", "earliest")),
                append,
                "no primary key");
        String summing = paimon(keyed().key("p").option("merge-engine", "aggregation"));
        assertRefused(
                () ->
                        streaming("execution.checkpointing.interval", "1s")
                                .run("INSERT INTO lake.shop.%s SELECT * FROM %s", summing, source),
                summing,
                "upsert-materialize");
    }

    @Test
    void anEngineThatCannotBeHonoured() throws Exception {
        String name = paimon(keyed().option("parquet.bloom.filter.enabled", "true"));
        assertRefused(
                () ->
                        LakeseamSink.builder()
                                .table("shop." + name)
                                .warehouse(stack.warehouse().path())
                                .engine(Engine.COLUMNAR)
                                .build(),
                name,
                "parquet.bloom.filter.enabled");
    }

    @Test
    void rowsOfAnotherType() throws Exception {
        String name = paimon(keyed());
        StreamExecutionEnvironment env = stack.flink().environment(Map.of());
        env.fromData(
                        List.<RowData>of(GenericRowData.of(1, 2L)),
                        InternalTypeInfo.ofFields(new IntType(), new BigIntType()))
                .sinkTo(
                        LakeseamSink.builder()
                                .table("shop." + name)
                                .warehouse(stack.warehouse().path())
                                .build());
        assertRefused(env::execute, name, "'p'", "BIGINT");
    }

    @Test
    void aValueOfAnotherTypeInAnUntypedStream() throws Exception {
        String name = paimon(keyed());
        StreamExecutionEnvironment env = stack.flink().environment(Map.of());
        env.fromSequence(1, 1)
                .<RowData>map(n -> GenericRowData.of(1, n), TypeInformation.of(RowData.class))
                .sinkTo(
                        LakeseamSink.builder()
                                .table("shop." + name)
                                .warehouse(stack.warehouse().path())
                                .build());

        assertRefused(env::execute, name, "column 'p'", "INT");
        assertSameRows(stored(name), List.of());
    }

    @Test
    void theUpsertMaterializerBehindAnotherOperator() throws Exception {
        String summing =
                paimon(
                        TableShape.of("k INT NOT NULL, v INT, t TIMESTAMP(3)")
                                .key("k")
                                .buckets(1)
                                .options(
                                        map(
                                                "merge-engine",
                                                "aggregation",
                                                "fields.v.aggregate-function",
                                                "sum")));
        Model source =
                fluss(
                        TableShape.of("id INT NOT NULL, k INT NOT NULL, v INT, t TIMESTAMP(3)")
                                .key("id"));
        Sql stream = streaming("execution.checkpointing.interval", "1s");
        stream.execute("CREATE TEMPORARY TABLE timed (WATERMARK FOR t AS t) LIKE " + source);
        assertRefused(
                () -> stream.execute("INSERT INTO lake.shop.%s SELECT k, v, t FROM timed", summing),
                summing,
                "upsert-materialize");
    }
}
