package io.lakeseam.flink.source.reader;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.metrics.groups.UnregisteredMetricGroups;
import org.apache.flink.streaming.api.operators.source.TimestampsAndWatermarks;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.io.PushingAsyncDataInput;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.util.clock.ManualClock;
import org.junit.jupiter.api.Test;

/**
 * The hold on Flink's own watermark logic. This is also the canary for the private fields that
 * {@code SplitWatermarks} uses.
 */
class WatermarkHoldTest {
    private static final Duration IDLE = Duration.ofSeconds(1);
    private final ManualClock clock = new ManualClock(1);
    private final List<Object> emitted = new ArrayList<>();
    private final TimestampsAndWatermarks<Long> flink =
            TimestampsAndWatermarks.createProgressiveEventTimeLogic(
                    WatermarkStrategy.<Long>forMonotonousTimestamps()
                            .withTimestampAssigner((time, none) -> time + 1)
                            .withIdleness(IDLE),
                    new UnregisteredMetricsGroup(),
                    null,
                    0,
                    clock,
                    clock,
                    UnregisteredMetricGroups.createUnregisteredTaskMetricGroup()
                            .getIOMetricGroup());
    private final ReaderOutput<Long> output =
            flink.createMainOutput(
                    downstream(PushingAsyncDataInput.DataOutput.class),
                    downstream(TimestampsAndWatermarks.WatermarkUpdateListener.class));
    private final WatermarkHold hold = new WatermarkHold(output, () -> {}, false);

    private void row(String split, long time) {
        output.createOutputForSplit(split).collect(time);
        hold.gaveRows(split);
        flink.emitImmediateWatermark(0);
    }

    private void passTheIdleTimeout() {
        for (int i = 0; i < 3; i++) {
            clock.advanceTime(IDLE.multipliedBy(2));
            flink.emitImmediateWatermark(0);
        }
    }

    @Test
    void nothingLeavesAHeldReaderHoweverLongItsHistoryTakes() {
        hold.hold();
        row("a", 50);
        passTheIdleTimeout();
        assertThat(emitted).isEmpty();
        hold.release();
        row("a", 60);
        assertThat(emitted).containsExactly(60L);
    }

    @Test
    void aReaderGivesTheWatermarkOfItsEndedSplitsBeforeItGoesIdle() {
        hold.hold();
        row("a", 50);
        hold.ending("a");
        output.releaseOutputForSplit("a");
        hold.markIdle();
        assertThat(emitted).containsExactly(50L, WatermarkStatus.IDLE);
    }

    @Test
    void aBacklogOfEmptyBatchesCostsASplitNeitherItsWatermarkNorItsIdleness() {
        hold.hold();
        row("a", 50);
        row("b", 90);
        passTheIdleTimeout();
        hold.holdBehind(List.of("a"));
        hold.caughtUp("a"::equals);
        hold.release();
        row("b", 95);
        assertThat(emitted).containsExactly(50L);
        passTheIdleTimeout();
        assertThat(emitted).endsWith(95L, WatermarkStatus.IDLE);
    }

    @Test
    void aSplitKeepsItsWatermarkWhenItsIdleTimerIsRenewed() {
        hold.hold();
        row("a", 50);
        row("b", 10);
        hold.holdBehind(List.of("a"));
        hold.caughtUp("a"::equals);
        hold.release();
        row("b", 95);
        assertThat(emitted).containsExactly(10L, 50L);
    }

    /**
     * Keeps the watermarks and the changes of status. The interfaces' other methods differ between
     * the lines of Flink.
     */
    private <T> T downstream(Class<T> type) {
        return type.cast(
                Proxy.newProxyInstance(
                        type.getClassLoader(),
                        new Class<?>[] {type},
                        (proxy, method, arguments) -> {
                            if (method.getName().startsWith("emitWatermark")) {
                                emitted.add(
                                        arguments[0] instanceof Watermark
                                                ? ((Watermark) arguments[0]).getTimestamp()
                                                : arguments[0]);
                            }
                            return null;
                        }));
    }
}
