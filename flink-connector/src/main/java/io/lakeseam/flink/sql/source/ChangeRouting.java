package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import javax.annotation.Nullable;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformationWrapper;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Partitions the changes of a source that has its own parallelism, so that each key's changes stay
 * in order. Flink would do that itself, but it wrongly takes the key's positions from before the
 * projection.
 */
final class ChangeRouting implements KeySelector<RowData, Integer> {
    private static final long serialVersionUID = 1L;

    private final RowType type;
    private final int[] fields;
    private transient @Nullable RowEncoder encoder;
    private transient @Nullable RowPage key;

    /**
     * @param fields the fields to partition by: the primary key, or if the output lacks it, fields
     *     that are equal in a row and in its retraction
     */
    ChangeRouting(RowType output, int[] fields) {
        this.type = output;
        this.fields = fields.clone();
    }

    /**
     * The wrapper gives the operators after the source the job's parallelism again, as in Flink's
     * own plan. A custom partitioner would rule out unaligned checkpoints.
     */
    DataStream<RowData> apply(DataStreamSource<RowData> source) {
        return new DataStream<>(
                source.getExecutionEnvironment(),
                new PartitionTransformation<>(
                        new SourceTransformationWrapper<>(source.getTransformation()),
                        new KeyGroupStreamPartitioner<>(
                                this,
                                KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM)));
    }

    @Override
    public Integer getKey(RowData row) {
        if (encoder == null || key == null) {
            encoder = RowEncoder.ofFields(type, fields);
            key = new RowPage(fields.length, 64);
        }
        key.clear();
        encoder.append(row, key);
        return (int) (KeyTable.hash(key.bytes(), 0, key.usedBytes()) >>> 33);
    }
}
