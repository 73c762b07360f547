package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.DiskStore;
import io.lakeseam.flink.paimon.commit.SharedTable.Kind;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.Snapshot.CommitKind;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ScanMode;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Another job commits to a bucket during every compaction that the committer runs. */
class FastWriterTest {
    @TempDir private Path folder;

    @AfterEach
    void reset() {
        DiskStore.beforeUpload = path -> {};
    }

    private static List<RowData> rows(int value, int... keys) {
        return IntStream.of(keys)
                .<RowData>mapToObj(key -> GenericRowData.of(0, key, value))
                .collect(toList());
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "DEDUPLICATE",
                "DELETION_VECTORS",
                "SUMMING_BY_LOOKUP",
                "DYNAMIC_DELETION_VECTORS",
                "BUCKETED_APPEND"
            })
    void theCompactionLands(Kind kind) throws Exception {
        SharedTable table = new SharedTable(folder.resolve("strict"), "s3disk:", kind);
        if (!kind.name().startsWith("DYNAMIC")) {
            table.alter("bucket", "1");
        }
        table.alter("num-sorted-run.stop-trigger", "2");
        try (SteppedJob compacting = new SteppedJob(table, true, false)) {
            table.alter("write-only", "true");
            try (SteppedJob fast = new SteppedJob(table, true, false)) {
                for (int value = 1; value < 4; value++) {
                    compacting.write(rows(value, 1, 2)).checkpoint();
                    fast.write(rows(10 * value, 2, 3)).checkpoint().commit();
                    commitBeside(table, compacting, fast);
                    assertThat(table.paimon().latestSnapshot().orElseThrow().commitKind())
                            .isEqualTo(
                                    value == 1 && !table.paimon().coreOptions().needLookup()
                                            ? CommitKind.APPEND
                                            : CommitKind.COMPACT);
                }
            }

            compacting.write(rows(7, 1)).checkpoint().commit();
        }
        table.assertExact();
        if (kind == Kind.SUMMING_BY_LOOKUP) {
            assertChangelogLeadsToTheRows(table);
        }
    }

    private void commitBeside(SharedTable table, SteppedJob compacting, SteppedJob fast)
            throws Exception {
        List<List<Integer>> before = List.copyOf(table.model);
        List<RowData> inOrder = new ArrayList<>(compacting.pending.element().getValue());
        AtomicBoolean writing = new AtomicBoolean();
        DiskStore.beforeUpload =
                path -> {
                    if (Thread.currentThread().getName().startsWith("lakeseam-compaction")
                            && path.getName().startsWith("data-")
                            && !writing.getAndSet(true)) {
                        List<RowData> rows = rows(100 + inOrder.size(), 1, 3);
                        inOrder.addAll(rows);
                        ThrowingRunnable.unchecked(() -> fast.write(rows).checkpoint().commit())
                                .run();
                        writing.set(false);
                    }
                };
        compacting.commit();
        reset();
        // The fast writer's snapshots came after the rows of the commit that was under way.
        table.model.clear();
        table.model.addAll(before);
        table.apply(inOrder);
    }

    private static void assertChangelogLeadsToTheRows(SharedTable shared) throws Exception {
        FileStoreTable table = shared.paimon();
        Map<Integer, List<Integer>> rows = new HashMap<>();
        for (long id = 1; id <= table.snapshotManager().latestSnapshotId(); id++) {
            table.newRead()
                    .createReader(
                            table.newSnapshotReader()
                                    .withSnapshot(id)
                                    .withMode(ScanMode.CHANGELOG)
                                    .read()
                                    .splits())
                    .forEachRemaining(
                            change -> {
                                List<Integer> row = List.of(0, change.getInt(1), change.getInt(2));
                                if (change.getRowKind().isAdd()) {
                                    assertThat(rows.put(row.get(1), row)).isNull();
                                } else {
                                    assertThat(rows.remove(row.get(1))).isEqualTo(row);
                                }
                            });
        }
        assertThat(rows.values()).containsExactlyInAnyOrderElementsOf(shared.model);
    }
}
