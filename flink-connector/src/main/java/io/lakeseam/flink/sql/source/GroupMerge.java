package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Serializable;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.MathUtils;

/**
 * The global phase of a GROUP BY whose local phase ran in the readers: a shuffle by the keys, and
 * an operator that combines each group's partial results. Flink's own takes longer to generate and
 * to compile than most such queries take to run.
 */
@Internal
public final class GroupMerge implements Serializable {
    private static final long serialVersionUID = 1L;

    final Aggregation merging;
    final Expression[] results;
    final RowType type;

    /** The limit of the groups' heap, or {@link TaskMemory#FLEXIBLE}. */
    final long memory;

    /**
     * @param results the fields of the type, over each group's combined values
     */
    public GroupMerge(AggregateNode partial, List<Expression> results, RowType type) {
        this.merging = partial.aggregation.merging();
        this.memory = partial.memory().orElse(TaskMemory.FLEXIBLE);
        this.results = results.toArray(new Expression[0]);
        this.type = type;
    }

    /** The provider of the whole aggregate, given that of the readers. */
    DataStreamScanProvider after(DataStreamScanProvider readers, String name) {
        return new DataStreamScanProvider() {
            @Override
            public DataStream<RowData> produceDataStream(
                    ProviderContext context, StreamExecutionEnvironment env) {
                DataStream<RowData> partial = readers.produceDataStream(context, env);
                partial.getTransformation().setOutputType(InternalTypeInfo.of(merging.result()));
                ByKey route = new ByKey(merging);
                return partial.partitionCustom(route, route)
                        .transform(
                                "Merge groups",
                                InternalTypeInfo.of(type),
                                new GroupMergeOperator(GroupMerge.this, name));
            }

            @Override
            public boolean isBounded() {
                return true;
            }
        };
    }

    /** Sends equal keys to one task. */
    private static final class ByKey
            implements KeySelector<RowData, Integer>, Partitioner<Integer> {
        private static final long serialVersionUID = 1L;

        private final Aggregation merging;
        private transient @Nullable RowEncoder encoder;
        private transient @Nullable RowPage key;

        ByKey(Aggregation merging) {
            this.merging = merging;
        }

        @Override
        public Integer getKey(RowData row) {
            if (encoder == null || key == null) {
                encoder = RowEncoder.ofFields(merging.result(), merging.keyFields());
                key = new RowPage(merging.keyFields().length, 64);
            }
            key.clear();
            encoder.append(row, key);
            // A task's hash table and its spill files go by other bits than these.
            return MathUtils.murmurHash(
                    Long.hashCode(KeyTable.hash(key.bytes(), 0, key.usedBytes())));
        }

        @Override
        public int partition(Integer hash, int tasks) {
            return hash % tasks;
        }
    }
}
