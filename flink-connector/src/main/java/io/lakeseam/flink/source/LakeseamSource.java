package io.lakeseam.flink.source;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.LakeseamEnumerator;
import io.lakeseam.flink.source.enumerator.ScanSplitter;
import io.lakeseam.flink.source.enumerator.TableEstimates;
import io.lakeseam.flink.source.pushdown.Pushdown;
import io.lakeseam.flink.source.reader.LakeseamSourceReader;
import io.lakeseam.flink.source.reader.ScanSplitReader;
import io.lakeseam.flink.source.split.ScanSplit;
import io.lakeseam.flink.table.Filter;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.DynamicParallelismInference;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/**
 * Reads a Fluss table as the union of its lake and its log, or a snapshot of a Paimon table.
 *
 * <pre>{@code
 * LakeseamSource source =
 *         LakeseamSource.builder().table("shop.orders").bootstrapServers("localhost:9123").build();
 * env.fromSource(source, WatermarkStrategy.noWatermarks(), "orders");
 * }</pre>
 *
 * <p>With object reuse on, a row is valid only during the call that receives it.
 */
@PublicEvolving
public final class LakeseamSource
        implements Source<RowData, ScanSplit, EnumeratorState<ScanSplit>>,
                ResultTypeQueryable<RowData>,
                DynamicParallelismInference {
    private static final long serialVersionUID = 1L;

    private final SourceTable table;
    private final Pushdown pushdown;
    private final boolean hasWatermarks;

    /**
     * @param hasWatermarks false only if the job is known to take no watermarks from this source
     */
    @Internal
    public LakeseamSource(SourceTable table, Pushdown pushdown, boolean hasWatermarks) {
        this.table = table;
        this.pushdown = pushdown;
        this.hasWatermarks = hasWatermarks;
    }

    public static LakeseamSourceBuilder builder() {
        Dependencies.check();
        return new LakeseamSourceBuilder();
    }

    /** The type of the rows. */
    public RowType rowType() {
        return pushdown.outputType();
    }

    /** A condition that holds for every row that the query needs. */
    @Internal
    public Filter filter() {
        return pushdown.filter();
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return InternalTypeInfo.of(rowType());
    }

    @Override
    public Boundedness getBoundedness() {
        return table.settings.follows ? Boundedness.CONTINUOUS_UNBOUNDED : Boundedness.BOUNDED;
    }

    @Override
    public int inferParallelism(Context context) {
        return TableEstimates.readers(table, pushdown, context.getParallelismInferenceUpperBound());
    }

    @Override
    public SourceReader<RowData, ScanSplit> createReader(SourceReaderContext context) {
        table.checkOneCut(context.getConfiguration());
        return new LakeseamSourceReader<>(
                context, new ScanSplitReader(table, pushdown, context), hasWatermarks);
    }

    @Override
    public SplitEnumerator<ScanSplit, EnumeratorState<ScanSplit>> createEnumerator(
            SplitEnumeratorContext<ScanSplit> context) {
        return restoreEnumerator(context, null);
    }

    @Override
    public SplitEnumerator<ScanSplit, EnumeratorState<ScanSplit>> restoreEnumerator(
            SplitEnumeratorContext<ScanSplit> context, @Nullable EnumeratorState<ScanSplit> state) {
        return new LakeseamEnumerator<>(
                context,
                (jobId, leaseId) -> new ScanSplitter(table, pushdown, jobId, leaseId),
                state);
    }

    @Override
    public SimpleVersionedSerializer<ScanSplit> getSplitSerializer() {
        return new ScanSplit.Serializer();
    }

    @Override
    public SimpleVersionedSerializer<EnumeratorState<ScanSplit>>
            getEnumeratorCheckpointSerializer() {
        return new EnumeratorState.Serializer<>(getSplitSerializer());
    }
}
