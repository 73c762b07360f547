package io.lakeseam.flink.source;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.TreeSource;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.Downstream;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.FlussStateSerializer;
import io.lakeseam.flink.source.enumerator.LakeseamEnumerator;
import io.lakeseam.flink.source.enumerator.ScanSplitter;
import io.lakeseam.flink.source.enumerator.TableEstimates;
import io.lakeseam.flink.source.reader.LakeseamSourceReader;
import io.lakeseam.flink.source.reader.ScanSplitReader;
import io.lakeseam.flink.source.split.FlussSplitSerializer;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.source.split.ScanSplit;
import io.lakeseam.flink.source.split.SplitTransport;
import io.lakeseam.flink.state.ForeignState;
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
        implements Source<RowData, LakeseamSplit, EnumeratorState<ScanSplit>>,
                ResultTypeQueryable<RowData>,
                DynamicParallelismInference,
                TreeSource {
    private static final long serialVersionUID = 1L;

    private final PlanNode root;
    private final Downstream downstream;

    /**
     * @param root a tree with one scan
     */
    @Internal
    public LakeseamSource(PlanNode root, Downstream downstream) {
        this.root = root;
        this.downstream = downstream;
    }

    private ScanSpec scan() {
        return root.scans().get(0);
    }

    public static LakeseamSourceBuilder builder() {
        Dependencies.check();
        return new LakeseamSourceBuilder();
    }

    @Internal
    @Override
    public PlanNode tree() {
        return root;
    }

    /** The type of the rows. */
    public RowType rowType() {
        return root.type();
    }

    /** A condition that holds for every row that the query needs. */
    @Internal
    public Filter filter() {
        return scan().filter;
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return InternalTypeInfo.of(rowType());
    }

    @Override
    public Boundedness getBoundedness() {
        return scan().source.settings.follows
                ? Boundedness.CONTINUOUS_UNBOUNDED
                : Boundedness.BOUNDED;
    }

    @Override
    public int inferParallelism(Context context) {
        return TableEstimates.readers(scan(), context.getParallelismInferenceUpperBound());
    }

    @Override
    public SourceReader<RowData, LakeseamSplit> createReader(SourceReaderContext context) {

        return new LakeseamSourceReader<>(
                context,
                new ScanSplitReader(root, context, downstream.flussFilter()),
                transport(),
                downstream.takesWatermarks);
    }

    @Override
    public SplitEnumerator<LakeseamSplit, EnumeratorState<ScanSplit>> createEnumerator(
            SplitEnumeratorContext<LakeseamSplit> context) {
        return restoreEnumerator(context, null);
    }

    @Override
    public SplitEnumerator<LakeseamSplit, EnumeratorState<ScanSplit>> restoreEnumerator(
            SplitEnumeratorContext<LakeseamSplit> context,
            @Nullable EnumeratorState<ScanSplit> state) {
        return new LakeseamEnumerator<>(
                context,
                transport(),
                (jobId, leaseId) -> new ScanSplitter(scan(), downstream, jobId, leaseId),
                state);
    }

    @Override
    public SimpleVersionedSerializer<LakeseamSplit> getSplitSerializer() {
        return transport();
    }

    private SplitTransport<ScanSplit> transport() {
        SourceTable table = scan().source;
        SimpleVersionedSerializer<ScanSplit> own =
                ForeignState.refusing(new ScanSplit.Serializer(), table.location());
        return new SplitTransport<>(
                ScanSplit.class,
                table.settings.follows
                        ? new FlussSplitSerializer(table, own, downstream.isFlussCompatible(table))
                        : own);
    }

    @Override
    public SimpleVersionedSerializer<EnumeratorState<ScanSplit>>
            getEnumeratorCheckpointSerializer() {
        SourceTable table = scan().source;
        return EnumeratorState.refusingForeign(
                table.settings.follows
                        ? new FlussStateSerializer(table, downstream)
                        : new EnumeratorState.Serializer<>(new ScanSplit.Serializer()),
                table.location());
    }
}
