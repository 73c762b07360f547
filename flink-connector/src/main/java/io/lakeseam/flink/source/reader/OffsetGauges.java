package io.lakeseam.flink.source.reader;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.MetricGroup;
import org.apache.fluss.metadata.TableBucket;

/** The offset of each followed bucket's last record, under the name and scope of Fluss's source. */
final class OffsetGauges {
    private static final long NO_RECORD_YET = -1;

    private final MetricGroup operator;
    private final Map<TableBucket, Long> offsets = new ConcurrentHashMap<>();

    OffsetGauges(MetricGroup operator) {
        this.operator = operator;
    }

    void register(TableBucket bucket) {
        MetricGroup group = operator.addGroup("fluss").addGroup("reader");
        if (bucket.getPartitionId() != null) {
            group = group.addGroup("partition", bucket.getPartitionId().toString());
        }
        group.addGroup("bucket", Integer.toString(bucket.getBucket()))
                .gauge("currentOffset", () -> offsets.getOrDefault(bucket, NO_RECORD_YET));
    }

    void set(TableBucket bucket, long offset) {
        offsets.put(bucket, offset);
    }
}
