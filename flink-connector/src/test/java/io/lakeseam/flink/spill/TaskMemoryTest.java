package io.lakeseam.flink.spill;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.spill.TaskMemory.Budget;
import java.io.Closeable;
import java.io.IOException;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Who may hold how much of a TaskManager's heap. */
class TaskMemoryTest {
    private static final long MB = 1 << 20;

    private final TaskMemory memory = new TaskMemory(120 * MB);

    private Budget flexible() {
        return memory.newBudget(TaskMemory.FLEXIBLE);
    }

    /** Grows a holder a megabyte at a time, as far as it may. */
    private static long fill(Budget budget) {
        long bytes = 0;
        while (budget.allows(bytes + MB)) {
            bytes += MB;
        }
        return bytes / MB;
    }

    private long mostOfOneHolder() {
        Budget alone = flexible();
        long most = fill(alone);
        alone.release();
        return most;
    }

    @Test
    void onlyTheSlotsThatHaveATaskCount() throws IOException {
        memory.addTask("first", 4);
        memory.addTask("first", 4);
        assertThat(mostOfOneHolder()).isEqualTo(30);
        assertThat(memory.safeLimit()).isEqualTo(30 * MB / 2 / 2);
        Closeable second = memory.addTask("second", 4);
        assertThat(mostOfOneHolder()).isEqualTo(60);
        second.close();
        assertThat(mostOfOneHolder()).isEqualTo(30);
    }

    @Test
    void aNewcomerGetsItsShareBackFromALargeHolder() {
        Budget large = flexible();
        assertThat(large.allows(100 * MB)).isTrue();
        Budget newcomer = flexible();
        assertThat(newcomer.allows(10 * MB)).isTrue();
        assertThat(large.mustGiveBack(100 * MB)).isFalse();

        assertThat(fill(newcomer)).isEqualTo(60);
        assertThat(large.mustGiveBack(100 * MB)).isTrue();
        large.release();
        assertThat(fill(newcomer)).isEqualTo(120);
    }

    @Test
    void aHolderKeepsItsMemoryIfTheNeedHasPassed() {
        Budget large = flexible();
        assertThat(large.allows(100 * MB)).isTrue();
        assertThat(mostOfOneHolder()).isEqualTo(60);
        assertThat(large.mustGiveBack(100 * MB)).isFalse();
    }

    @Test
    void aHolderThatCanDoWithoutTakesOnlyWhatIsFree() {
        Budget table = flexible();
        assertThat(table.allows(100 * MB)).isTrue();
        Budget rowGroup = flexible();
        assertThat(rowGroup.allowsIfFree(40 * MB)).isFalse();
        assertThat(rowGroup.allowsIfFree(10 * MB)).isTrue();
        assertThat(table.mustGiveBack(100 * MB)).isFalse();
    }

    @Test
    void aLimitHoldsWhateverOthersNeed() {
        Budget flexible = flexible();
        assertThat(flexible.allows(100 * MB)).isTrue();
        Budget fixed = memory.newBudget(200 * MB);
        assertThat(fill(fixed)).isEqualTo(200);
        assertThat(flexible.mustGiveBack(100 * MB)).isTrue();
        flexible.release();

        assertThat(fill(flexible)).isEqualTo(60);
        assertThat(fixed.mustGiveBack(200 * MB)).isFalse();
    }

    @Test
    void holdersThatGiveBackWhenAskedStayWithinTheWhole() {
        Random random = new Random(1);
        Budget[] budgets = Stream.generate(this::flexible).limit(6).toArray(Budget[]::new);
        long[] held = new long[budgets.length];
        for (int round = 0; round < 5000; round++) {
            int growing = random.nextInt(budgets.length);
            held[growing] += random.nextInt(8) * MB;
            for (int i = growing, left = budgets.length;
                    left > 0;
                    i = (i + 1) % budgets.length, left--) {
                if (i == growing ? !budgets[i].allows(held[i]) : budgets[i].mustGiveBack(held[i])) {
                    held[i] = 0;
                    budgets[i].release();
                }
            }
            assertThat(LongStream.of(held).sum()).isLessThanOrEqualTo(120 * MB);
        }
    }

    @Test
    void runningWorkTakesTheCachesMemoryBack() {
        for (int key = 0; key < 10; key++) {
            memory.cache.put(key, "value", 10 * MB);
            assertThat(memory.cache.get(0, String.class)).contains("value");
        }
        assertThat(memory.cache.bytes()).isEqualTo(60 * MB);
        Budget running = flexible();
        assertThat(running.allows(99 * MB)).isTrue();
        assertThat(
                        IntStream.range(0, 10)
                                .filter(key -> memory.cache.get(key, String.class).isPresent()))
                .containsExactly(0, 9);
        running.release();
        memory.cache.put("large", "value", 61 * MB);
        memory.cache.put("small", "value", 40 * MB);
        assertThat(memory.cache.bytes()).isEqualTo(60 * MB);
    }
}
