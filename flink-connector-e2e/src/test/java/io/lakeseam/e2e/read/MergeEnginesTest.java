package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Overlapping files of every merge engine stay on the columnar engine, and give the rows of
 * Paimon's own reader.
 */
class MergeEnginesTest extends StackTest {
    /** The options of each case. It takes retractions if it starts with a minus. */
    private static final List<String> CASES =
            List.of(
                    "merge-engine=partial-update",
                    "-merge-engine=partial-update ignore-delete=true sequence.field=a",
                    "-merge-engine=partial-update partial-update.remove-record-on-delete=true",
                    "-merge-engine=partial-update fields.a.sequence-group=b,s fields.c.sequence-group=r fields.b.aggregate-function=sum",
                    "-merge-engine=partial-update fields.c.sequence-group=s,r partial-update.remove-record-on-sequence-group=c",
                    "merge-engine=aggregation fields.a.aggregate-function=max fields.s.aggregate-function=listagg fields.l.aggregate-function=collect",
                    "-merge-engine=aggregation fields.b.aggregate-function=sum aggregation.remove-record-on-delete=true",
                    "merge-engine=aggregation fields.b.aggregate-function=sum changelog-producer=lookup",
                    "merge-engine=first-row",
                    "-sequence.field=a,c",
                    "-sequence.field=a sequence.field.sort-order=descending file.format=orc",
                    "-ignore-delete=true");

    static IntStream seeds() {
        return seeds(CASES.size());
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void givesPaimonsRows(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        String options = CASES.get(seed % CASES.size());
        TableShape shape =
                TableShape.of(
                                "id INT NOT NULL, k "
                                        + random.pick(RandomRows.KEY_TYPES)
                                        + " NOT NULL, a INT, b BIGINT, c INT, s STRING, r ROW<x INT, y STRING>, l ARRAY<INT>")
                        .key("id", "k")
                        .buckets(1 + random.below(2), "id")
                        .option("write-only", "true")
                        .option("parquet.page.row.count.limit", random.pick("100", "20000"))
                        .option("read.batch-size", random.pick("30", "8192"))
                        .option("target-file-size", random.pick("10kb", "128mb"));
        Stream.of(options.replaceFirst("^-", "").split(" "))
                .map(option -> option.split("="))
                .forEach(option -> shape.option(option[0], option[1]));
        String name = paimon(shape);
        FileStoreTable table = stack.warehouse().table(name);
        PaimonRows.forgetComparators();
        for (int commit = 0, commits = 3 + random.below(9); commit < commits; commit++) {
            PaimonRows.write(
                    table,
                    drawRows(
                            random,
                            shape.rowType(),
                            commit == 0 ? 3000 : 300,
                            options.startsWith("-")));
            if (commit == 0 && random.oneIn(2)) {
                PaimonRows.compact(table, true);
            }
        }
        List<Row> rows = stored(name);
        PaimonRows.forgetComparators();

        String from = " FROM lake.shop." + name + hint("scan.engine", "columnar");
        assertSameRows(sql.rows("SELECT *" + from), rows);
        assertSameRows(
                sql.rows("SELECT r.y, b" + from + " WHERE id BETWEEN 700 AND 1500 AND a > 0"),
                rows.stream()
                        .filter(
                                row ->
                                        row.<Integer>getFieldAs(0) >= 700
                                                && row.<Integer>getFieldAs(0) <= 1500
                                                && row.getField(2) != null
                                                && row.<Integer>getFieldAs(2) > 0)
                        .map(
                                row ->
                                        Row.of(
                                                row.getField(6) == null
                                                        ? null
                                                        : row.<Row>getFieldAs(6).getField(1),
                                                row.getField(3)))
                        .collect(toList()));
        assertSameRows(
                sql.rows("SELECT s, COUNT(*)" + from + " GROUP BY s"),
                rows.stream()
                        .collect(
                                Collectors.groupingBy(
                                        row -> Row.of(row.getField(5)), Collectors.counting()))
                        .entrySet()
                        .stream()
                        .map(group -> Row.of(group.getKey().getField(0), group.getValue()))
                        .collect(toList()));
        assertSameRows(sql.rows("SELECT COUNT(*)" + from), List.of(Row.of((long) rows.size())));
    }

    private static List<Row> drawRows(
            RandomRows random, RowType type, int count, boolean retracts) {
        return Stream.generate(
                        () -> {
                            Row row = random.row(type);
                            int id = random.below(4000);
                            row.setField(0, id / 2);
                            row.setField(1, RandomRows.numbered(type.getTypeAt(1), id % 2));
                            row.setField(
                                    3, random.oneIn(4) ? null : (Object) (long) random.below(100));
                            row.setKind(
                                    retracts && random.oneIn(5) ? RowKind.DELETE : RowKind.INSERT);
                            return row;
                        })
                .limit(count)
                .collect(toList());
    }

    @Test
    void versionsThatTieHaveOneWinnerWhateverIsRead() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, a INT")
                                .key("k")
                                .buckets(1)
                                .option("merge-engine", "partial-update")
                                .option("write-only", "true"));
        // Two writers that start together give their rows the same sequence numbers.
        StreamWriteBuilder builder = stack.warehouse().table(name).newStreamWriteBuilder();
        try (StreamTableWrite first = builder.newWrite();
                StreamTableWrite second = builder.newWrite();
                StreamTableCommit commit = builder.newCommit()) {
            for (int k = 0; k < 3000; k++) {
                first.write(GenericRow.of(k, 1));
                second.write(GenericRow.of(k, 2));
            }
            second.write(GenericRow.of(-1, 2));
            commit.commit(1, first.prepareCommit(true, 1));
            commit.commit(2, second.prepareCommit(true, 2));
        }

        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name + hint("read.batch-size", "7")),
                sql.rows("SELECT * FROM lake.shop." + name));
    }
}
