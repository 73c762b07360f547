package io.lakeseam.flink.join;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.plan.Distribution;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.TreeSource;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.enumerator.LakeseamEnumerator;
import io.lakeseam.flink.source.reader.LakeseamSourceReader;
import io.lakeseam.flink.source.reader.PlanReader;
import io.lakeseam.flink.source.split.JoinSplit;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.source.split.SplitTransport;
import io.lakeseam.flink.state.ForeignState;
import java.util.UUID;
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
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/**
 * Joins two tables that are bucketed alike on their join key, bucket by bucket and with no shuffle.
 * Each is a Fluss table or a snapshot of a Paimon table.
 *
 * <p>With object reuse on, a row is valid only during the call that receives it.
 */
@PublicEvolving
public final class BucketJoinSource
        implements Source<RowData, LakeseamSplit, EnumeratorState<JoinSplit>>,
                ResultTypeQueryable<RowData>,
                DynamicParallelismInference,
                TreeSource {
    private static final long serialVersionUID = 1L;

    private final PlanNode root;
    private final @Nullable DeclaredJoin declared;

    /**
     * @param root a tree that joins, or that groups by a bucket key
     * @param declared what the tree was made from, or null for a plain JOIN
     */
    @Internal
    public BucketJoinSource(PlanNode root, @Nullable DeclaredJoin declared) {
        this.root = root;
        this.declared = declared;
    }

    public static BucketJoinSourceBuilder builder() {
        Dependencies.check();
        return new BucketJoinSourceBuilder();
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

    @Override
    public TypeInformation<RowData> getProducedType() {
        return InternalTypeInfo.of(rowType());
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public int inferParallelism(Context context) {
        int limit = context.getParallelismInferenceUpperBound();
        if (root.distribution().grain == Distribution.Grain.ONE_SPLIT) {
            return 1;
        }
        if (root.scans().stream().allMatch(scan -> scan.source.layout().bucketCount() >= limit)) {
            return limit;
        }
        try (JoinSplitter splitter =
                new JoinSplitter(root, declared, UUID.randomUUID().toString(), "")) {
            return Math.max(1, Math.min(limit, splitter.countSplits(limit)));
        }
    }

    @Override
    public SourceReader<RowData, LakeseamSplit> createReader(SourceReaderContext context) {

        return new LakeseamSourceReader<>(
                context, new PlanReader<JoinSplit>(root, context), transport(), true);
    }

    @Override
    public SplitEnumerator<LakeseamSplit, EnumeratorState<JoinSplit>> createEnumerator(
            SplitEnumeratorContext<LakeseamSplit> context) {
        return restoreEnumerator(context, null);
    }

    @Override
    public SplitEnumerator<LakeseamSplit, EnumeratorState<JoinSplit>> restoreEnumerator(
            SplitEnumeratorContext<LakeseamSplit> context,
            @Nullable EnumeratorState<JoinSplit> state) {
        return new LakeseamEnumerator<>(
                context,
                transport(),
                (jobId, leaseId) -> new JoinSplitter(root, declared, jobId, leaseId),
                state);
    }

    @Override
    public SimpleVersionedSerializer<LakeseamSplit> getSplitSerializer() {
        return transport();
    }

    private SplitTransport<JoinSplit> transport() {
        return new SplitTransport<>(
                JoinSplit.class, ForeignState.refusing(new JoinSplit.Serializer(), root));
    }

    @Override
    public SimpleVersionedSerializer<EnumeratorState<JoinSplit>>
            getEnumeratorCheckpointSerializer() {
        return EnumeratorState.refusingForeign(
                new EnumeratorState.Serializer<>(new JoinSplit.Serializer()), root);
    }
}
