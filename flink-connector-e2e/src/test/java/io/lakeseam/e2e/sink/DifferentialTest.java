package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamStatementSet;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Over random schemas and options, both engines leave the rows and the changelog that Paimon's own
 * sink does.
 */
class DifferentialTest extends StackTest {
    static IntStream seeds() {
        return seeds(10);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void agreesWithTheOfficialSink(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        String merge =
                List.of("append", "deduplicate", "aggregation", "partial-update", "first-row")
                        .get(seed % 5);
        boolean retracts = merge.equals("deduplicate");
        TableShape shape = shape(random, merge);
        List<String> writers =
                List.of(
                        "paimon.shop." + paimon(shape),
                        "lake.shop." + paimon(shape),
                        "lake.shop." + paimon(shape));
        Sql jobs =
                stack.sql(
                        map(
                                "table.exec.sink.upsert-materialize",
                                "NONE",
                                "parallelism.default",
                                "1"));
        for (int round = 0; round < 2; round++) {
            List<Row> rows =
                    Stream.generate(() -> row(random, shape.rowType(), retracts))
                            .limit(1 + random.below(1500))
                            .collect(toList());
            StreamStatementSet inserts = jobs.tables().createStatementSet();
            for (int i = 0; i < writers.size(); i++) {
                String view = newName();
                jobs.tables()
                        .createTemporaryView(
                                view,
                                jobs.tables()
                                        .fromChangelogStream(
                                                jobs.environment()
                                                        .fromData(
                                                                rows,
                                                                ExternalTypeInfo.of(
                                                                        DataTypes.of(
                                                                                shape.rowType()))),
                                                Schema.newBuilder().build(),
                                                retracts
                                                        ? ChangelogMode.all()
                                                        : ChangelogMode.insertOnly()));
                inserts.addInsertSql(
                        "INSERT INTO "
                                + writers.get(i)
                                + (i == 0
                                        ? ""
                                        : hint(
                                                "sink.engine",
                                                i == 1 ? "auto" : "sdk",
                                                "sink.parallelism",
                                                random.pick("1", "2")))
                                + " SELECT * FROM "
                                + view);
            }
            inserts.execute().await();
        }
        FileStoreTable official = table(writers.get(0));
        for (String own : writers.subList(1, 3)) {
            assertSameRows(PaimonRows.read(table(own)), PaimonRows.read(official));
            assertSameRows(PaimonRows.changelog(table(own)), PaimonRows.changelog(official));
        }
    }

    private FileStoreTable table(String path) throws Exception {
        return stack.warehouse().table(path.substring(path.lastIndexOf('.') + 1));
    }

    private static TableShape shape(RandomRows random, String merge) {
        TableShape shape =
                TableShape.of(
                                "k "
                                        + random.pick(RandomRows.KEY_TYPES)
                                        + " NOT NULL, id INT NOT NULL, p INT NOT NULL, n INT, "
                                        + random.columns(1 + random.below(5), random.oneIn(4)))
                        .option("file.compression", random.pick("zstd", "snappy", "lz4", "gzip"))
                        .option("target-file-size", random.pick("8kb", "128mb"));
        if (random.oneIn(2)) {
            shape.partitionedBy("p");
        }
        if (!random.oneIn(3)) {
            shape.buckets(1 + random.below(4), "id")
                    .option("bucket-function.type", random.pick("default", "mod"));
        }
        if (merge.equals("append")) {
            return shape;
        }
        String producer =
                merge.equals("first-row")
                        ? random.pick("none", "lookup")
                        : random.pick("none", "input", "lookup", "full-compaction");
        shape.key("k", "id", "p")
                .option("merge-engine", merge)
                .option("changelog-producer", producer)
                .option("data-file.thin-mode", random.pick("true", "false"));
        if (merge.equals("aggregation")) {
            shape.option("fields.n.aggregate-function", random.pick("sum", "max", "first_value"));
        }
        if (merge.equals("deduplicate") && random.oneIn(3)) {
            shape.option("ignore-delete", "true");
        }
        if (!merge.equals("first-row") && !merge.equals("aggregation") && random.oneIn(3)) {
            shape.option("sequence.field", "n");
        }
        if (!merge.equals("first-row") && !producer.equals("full-compaction") && random.oneIn(3)) {
            shape.option("deletion-vectors.enabled", "true");
        }
        return shape;
    }

    private static Row row(RandomRows random, RowType type, boolean retracts) {
        int id = random.below(400);
        Row row = random.row(type);
        row.setField(0, RandomRows.numbered(type.getTypeAt(0), id / 3));
        row.setField(1, id - 50);
        row.setField(2, id % 3);
        row.setField(3, random.oneIn(9) ? null : random.below(20));
        row.setKind(
                retracts
                        ? random.pick(
                                List.of(
                                        RowKind.INSERT,
                                        RowKind.UPDATE_AFTER,
                                        RowKind.UPDATE_AFTER,
                                        RowKind.DELETE))
                        : RowKind.INSERT);
        return row;
    }
}
