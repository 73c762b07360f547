package io.lakeseam.flink.join.hash;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Readers load a small side together, and none waits for one that has failed. */
@Timeout(60)
class SharedTableTest {
    private static final RowType SIDE = Types.row("k INT, s STRING");
    private static final int PARTS = 8;
    private static final int ROWS = 3000;

    private final TaskMemory memory = new TaskMemory(64 << 20);
    private final String id = UUID.randomUUID().toString();
    private final AtomicInteger partsRead = new AtomicInteger();

    private SharedTable open(long limit) {
        return SharedTable.open(id, PARTS, memory.newBudget(limit));
    }

    private static JoinInput side() {
        return new JoinInput(SIDE, new int[] {0}, new int[] {0, 1}, () -> null);
    }

    private BatchReader<?> part(int part) {
        partsRead.incrementAndGet();
        List<List<Object>> rows =
                IntStream.range(part * ROWS, (part + 1) * ROWS)
                        .mapToObj(key -> List.<Object>of(key, "row " + key))
                        .collect(toList());
        return Batches.of(SIDE, rows, new Random(part));
    }

    private static void assertWhole(BuildTable table) {
        assertThat(
                        IntStream.range(0, table.size())
                                .mapToObj(row -> table.row(row).getString(1).toString())
                                .sorted())
                .isEqualTo(
                        IntStream.range(0, PARTS * ROWS)
                                .mapToObj(key -> "row " + key)
                                .sorted()
                                .collect(toList()));
    }

    @Test
    void eachPartIsReadOnceForAllReaders() throws Exception {
        try (SharedTable held = open(TaskMemory.FLEXIBLE)) {
            List<CompletableFuture<Boolean>> readers = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                readers.add(
                        Deadline.start(
                                () -> {
                                    try (SharedTable shared = open(TaskMemory.FLEXIBLE)) {
                                        assertWhole(shared.load(side(), this::part));
                                        return shared.equals(held);
                                    }
                                }));
            }
            assertThat(readers).allMatch(CompletableFuture::join);
        }
        assertThat(partsRead).hasValue(PARTS);
        assertThat(memory.newBudget(TaskMemory.FLEXIBLE).allowsIfFree(64 << 20)).isTrue();
    }

    @Test
    void aWaitingReaderTakesOverThePartOfOneThatFails() throws Exception {
        CompletableFuture<Boolean> begun = new CompletableFuture<>();
        CompletableFuture<Boolean> othersRead = new CompletableFuture<>();
        try (SharedTable shared = open(TaskMemory.FLEXIBLE)) {
            BatchReader<RowBatch> broken =
                    () -> {
                        begun.complete(true);
                        othersRead.join();
                        throw new IOException("lost");
                    };
            CompletableFuture<BuildTable> failing =
                    Deadline.start(() -> shared.load(side(), part -> broken));
            begun.get();
            assertWhole(
                    shared.load(
                            side(),
                            part -> {
                                if (part == PARTS - 1) {
                                    othersRead.complete(true);
                                }
                                return part(part);
                            }));
            assertThatThrownBy(failing::get).hasRootCauseMessage("lost");
        }
    }

    @Test
    void itIsGivenUpOnlyIfItOutgrowsItsBudget() throws Exception {
        try (SharedTable shared = open(100_000)) {
            assertThat(shared.load(side(), this::part)).isNull();
        }
        TaskMemory tight = new TaskMemory(3 << 20);
        try (SharedTable shared =
                SharedTable.open(id, PARTS, tight.newBudget(TaskMemory.FLEXIBLE))) {
            assertWhole(shared.load(side(), this::part));
            assertThat(tight.newBudget(TaskMemory.FLEXIBLE).allows(3 << 19)).isTrue();
            assertWhole(shared.load(side(), this::part));
        }
    }
}
