package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.provider.Arguments;

/**
 * The kinds of table that the fault tests write, and what each should hold after the first rows of
 * a {@link WriteJob}.
 */
enum Kind {
    APPEND(-1, false, "compaction.min.file-num", "2"),
    BUCKETED_APPEND(3, false, "compaction.min.file-num", "2"),
    DEDUPLICATE(3, true),
    SUMMING(3, true, "merge-engine", "aggregation", "fields.v.aggregate-function", "sum"),
    DELETION_VECTORS(3, true, "deletion-vectors.enabled", "true"),
    FIRST_ROW(3, true, "merge-engine", "first-row"),
    DYNAMIC_BUCKETS(
            -1,
            true,
            "merge-engine",
            "aggregation",
            "fields.v.aggregate-function",
            "sum",
            "dynamic-bucket.target-row-num",
            "15");

    private final int buckets;
    private final boolean keyed;
    private final String[] options;

    Kind(int buckets, boolean keyed, String... options) {
        this.buckets = buckets;
        this.keyed = keyed;
        this.options = options;
    }

    /** It compacts at nearly every commit, so that most have two halves. */
    TableShape shape() {
        TableShape shape =
                TableShape.of("k INT NOT NULL, v BIGINT")
                        .options(StackTest.map(options))
                        .option("num-sorted-run.compaction-trigger", "2")
                        .option("commit.force-compact", "true")
                        .option("manifest.merge-min-count", "4");
        if (keyed) {
            shape.key("k");
        }
        return buckets < 0 ? shape : shape.buckets(buckets, "k");
    }

    /** Old keys come back, and new ones keep coming. A key stays in one lane. */
    static int key(int row) {
        return row % 40 + 40 * (row / 40 % 2 == 0 ? 0 : row / 400);
    }

    static Stream<Row> stream(int from, int to) {
        return IntStream.range(from, to).mapToObj(i -> Row.of(key(i), (long) i));
    }

    List<Row> after(int rows) {
        return merge(stream(0, rows));
    }

    /** What the table holds after these rows. */
    List<Row> merge(Stream<Row> all) {
        if (!keyed) {
            return all.collect(toList());
        }
        BinaryOperator<Row> merge =
                this == FIRST_ROW
                        ? (a, b) -> a
                        : this == SUMMING || this == DYNAMIC_BUCKETS
                                ? (a, b) ->
                                        Row.of(
                                                a.getField(0),
                                                a.<Long>getFieldAs(1) + b.<Long>getFieldAs(1))
                                : (a, b) -> b;
        return new ArrayList<>(
                all.collect(toMap(row -> row.getField(0), row -> row, merge)).values());
    }

    static Stream<Arguments> onBothEngines() {
        return Stream.of(values())
                .flatMap(
                        kind ->
                                Stream.of(
                                        arguments(kind, Engine.COLUMNAR),
                                        arguments(kind, Engine.SDK)));
    }
}
