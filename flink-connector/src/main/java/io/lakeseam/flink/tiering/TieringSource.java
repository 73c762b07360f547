package io.lakeseam.flink.tiering;

import io.lakeseam.flink.config.TieringSettings;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * A source without rows, splits or state: the lake and Fluss's seams say how far tiering is. Work
 * goes to the readers as events, since Flink keeps each assigned split until a checkpoint.
 */
final class TieringSource implements Source<Void, TieringSource.Nothing, TieringSource.Nothing> {
    private static final long serialVersionUID = 1L;

    private final TieringSettings settings;

    TieringSource(TieringSettings settings) {
        this.settings = settings;
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<Void, Nothing> createReader(SourceReaderContext context) {
        return new TieringReader(context, settings.address);
    }

    @Override
    public SplitEnumerator<Nothing, Nothing> createEnumerator(
            SplitEnumeratorContext<Nothing> context) {
        return new TieringEnumerator(context, settings);
    }

    @Override
    public SplitEnumerator<Nothing, Nothing> restoreEnumerator(
            SplitEnumeratorContext<Nothing> context, Nothing state) {
        return createEnumerator(context);
    }

    @Override
    public SimpleVersionedSerializer<Nothing> getSplitSerializer() {
        return new Nothing();
    }

    @Override
    public SimpleVersionedSerializer<Nothing> getEnumeratorCheckpointSerializer() {
        return new Nothing();
    }

    /** Stands for the splits and the state, also for those in a savepoint of Fluss's job. */
    static final class Nothing implements SourceSplit, SimpleVersionedSerializer<Nothing> {
        @Override
        public String splitId() {
            return "";
        }

        @Override
        public int getVersion() {
            return 0;
        }

        @Override
        public byte[] serialize(Nothing nothing) {
            return new byte[0];
        }

        @Override
        public Nothing deserialize(int version, byte[] ignored) {
            return this;
        }
    }
}
