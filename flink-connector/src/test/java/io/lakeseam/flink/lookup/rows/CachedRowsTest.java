package io.lakeseam.flink.lookup.rows;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.spill.TaskMemory;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The heap's and the disk's rows, against a plain map. */
@Timeout(60)
class CachedRowsTest {
    private static final RowType TYPE =
            RowType.of(
                    new LogicalType[] {
                        new IntType(),
                        new VarCharType(VarCharType.MAX_LENGTH),
                        new VarCharType(VarCharType.MAX_LENGTH)
                    },
                    new String[] {"id", "kind", "text"});

    @TempDir Path temp;

    private CachedRows open(List<String> key, List<String> primaryKey, long limit) {
        return new CachedRows(
                "shop.t",
                new RowCodec(TYPE, key, primaryKey),
                new TaskMemory(1 << 30).newBudget(limit),
                new String[] {temp.toString()});
    }

    private static void apply(CachedRows rows, RowKind kind, int id, String group, String text) {
        RowData row =
                GenericRowData.ofKind(
                        kind, id, StringData.fromString(group), StringData.fromString(text));
        rows.apply(RowBatch.of(1, index -> row), any -> !text.equals("unwanted"));
    }

    private static String text(RowData row) {
        return row.getInt(0) + " " + row.getString(1) + " " + row.getString(2);
    }

    @ParameterizedTest
    @CsvSource({
        "id,true,1000000000",
        "kind,true,1000000000",
        "kind,false,1000000000",
        "id,true,600000",
        "kind,true,600000",
        "kind,false,600000"
    })
    void eachKeyHasTheRowsThatItsChangesLeave(String key, boolean keyed, long limit) {
        Random random = new Random(key.length() + limit);
        List<String> primaryKey = keyed ? List.of("id") : List.of();
        RowCodec reader = new RowCodec(TYPE, List.of(key), primaryKey);
        Map<Integer, List<String>> model = new HashMap<>();
        try (CachedRows rows = open(List.of(key), primaryKey, limit)) {
            for (int step = 1; step <= 30_000; step++) {
                int id = keyed ? random.nextInt(4000) : step;
                String group =
                        "g".repeat(1 + random.nextInt(12)) + random.nextInt(1 + random.nextInt(30));
                String text =
                        random.nextInt(20) == 0
                                ? "unwanted"
                                : "x"
                                        .repeat(
                                                random.nextInt(
                                                        random.nextInt(2000) == 0 ? 300_000 : 200));
                boolean deletes = keyed && random.nextInt(5) == 0;
                apply(rows, deletes ? RowKind.DELETE : RowKind.UPDATE_AFTER, id, group, text);
                model.compute(
                        id,
                        (same, old) ->
                                deletes || text.equals("unwanted")
                                        ? null
                                        : List.of("" + id, group, text));
                if (step % 5000 == 0) {
                    int column = TYPE.getFieldIndex(key);
                    Map<String, Set<String>> expected = new HashMap<>(Map.of("-1", Set.of()));
                    model.values()
                            .forEach(
                                    row ->
                                            expected.computeIfAbsent(
                                                            row.get(column),
                                                            first -> new HashSet<>())
                                                    .add(String.join(" ", row)));
                    expected.forEach(
                            (value, wanted) -> {
                                List<RowData> found =
                                        rows.find(
                                                GenericRowData.of(
                                                        column == 0
                                                                ? (Object) Integer.parseInt(value)
                                                                : StringData.fromString(value)),
                                                reader);
                                assertThat(found)
                                        .hasSameSizeAs(wanted)
                                        .allMatch(
                                                row ->
                                                        row.getRowKind() == RowKind.INSERT
                                                                && wanted.remove(text(row)));
                            });
                    assertThat(rows.size()).isEqualTo(model.size());
                }
            }
            assertThat(rows.isOnDisk()).isEqualTo(limit < 1 << 20);
        }
        assertThat(temp).isEmptyDirectory();
    }

    @Test
    void theGapsThatUpdatesLeaveAreClosed() {
        Random random = new Random(1);
        int count = 100_000;
        try (CachedRows rows = open(List.of("id"), List.of("id"), Long.MAX_VALUE)) {
            for (int step = 0; step < 8 * count; step++) {
                apply(
                        rows,
                        RowKind.INSERT,
                        step < count ? step : random.nextInt(count),
                        "",
                        "x".repeat(random.nextBoolean() ? 24 : 40));
            }
            int meanRowBytes = 32 + 32;
            assertThat(rows.bytes()).isLessThan(count * meanRowBytes * 3L / 2);
        }
    }
}
