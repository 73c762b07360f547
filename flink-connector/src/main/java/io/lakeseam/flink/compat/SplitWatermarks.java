package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.streaming.api.operators.source.NoOpTimestampsAndWatermarks;
import org.apache.flink.streaming.api.operators.source.SourceOutputWithWatermarks;
import org.slf4j.LoggerFactory;

/**
 * Flink's watermarks for the splits of one reader, with what its API does not offer: a split that
 * never goes idle, and a last watermark before the reader does.
 *
 * <p>That watermark matters to SQL. A window's first phase runs beside the reader and keeps its
 * rows until a watermark comes, so those of an idle reader would be late by the time they left.
 */
@Internal
public final class SplitWatermarks {
    private final Map<?, ?> generators;
    private final Map<?, ?> watermarks;
    private final WatermarkOutput combined;
    private final Runnable beforeIdle;
    private long highest = Long.MIN_VALUE;

    private SplitWatermarks(Object splits, Runnable beforeIdle)
            throws ReflectiveOperationException {
        this.beforeIdle = beforeIdle;
        Object multiplexer = PrivateFields.get(splits, "watermarkMultiplexer");
        this.generators = (Map<?, ?>) PrivateFields.get(splits, "localOutputs");
        this.watermarks = (Map<?, ?>) PrivateFields.get(multiplexer, "watermarkPerOutputId");
        this.combined = (WatermarkOutput) PrivateFields.get(multiplexer, "underlyingOutput");
        PrivateFields.set(multiplexer, "underlyingOutput", new Flushing());
    }

    /** Empty in a batch job, and on a Flink whose fields have other names. */
    public static Optional<SplitWatermarks> of(Object readerOutput, Runnable beforeIdle) {
        if (readerOutput.getClass().getEnclosingClass() == NoOpTimestampsAndWatermarks.class) {
            return Optional.empty();
        }
        try {
            return Optional.of(
                    new SplitWatermarks(
                            PrivateFields.get(readerOutput, "splitLocalOutputs"), beforeIdle));
        } catch (ReflectiveOperationException e) {
            LoggerFactory.getLogger(SplitWatermarks.class)
                    .warn(
                            "On this Flink, an idle timeout can make the rows of a table's history late. Set none.",
                            e);
            return Optional.empty();
        }
    }

    /** Removes a split's idle timer, and marks the reader as active. */
    public void keepActive(String split) {
        generators.remove(split);
        combined.markActive();
    }

    /** Returns a split's last watermark, and remembers it after Flink has forgotten the split. */
    public long ending(String split) {
        if (!(generators.get(split) instanceof SourceOutputWithWatermarks)) {
            return Long.MIN_VALUE;
        }
        ((SourceOutputWithWatermarks<?>) generators.get(split)).emitPeriodicWatermark();
        return note(requireNonNull(watermarks.get(split)));
    }

    private long note(Object split) {
        try {
            long watermark = (Long) PrivateFields.get(split, "watermark");
            highest = Math.max(highest, watermark);
            return watermark;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This Flink keeps a split's watermark elsewhere.", e);
        }
    }

    /** Emits the highest watermark of any split before the reader goes idle. */
    private final class Flushing implements WatermarkOutput {
        private long flushed = Long.MIN_VALUE;

        @Override
        public void emitWatermark(Watermark watermark) {
            combined.emitWatermark(watermark);
        }

        @Override
        public void markIdle() {
            beforeIdle.run();
            watermarks.values().forEach(SplitWatermarks.this::note);
            if (highest > flushed) {
                flushed = highest;
                combined.emitWatermark(new Watermark(highest));
            }
            combined.markIdle();
        }

        @Override
        public void markActive() {
            combined.markActive();
        }
    }
}
