package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.KeyBuckets;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.Collections;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.runtime.partitioner.RebalancePartitioner;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.apache.fluss.metadata.TableBucket;

/**
 * The partitions of a Fluss key table in which the lake may have rows that Fluss lacks, because
 * they were backfilled, or dropped after they were tiered. A scan finds those rows, but Fluss
 * ignores their deletion, and its sink would create their partition again to update them.
 */
@Internal
public final class LakeOnlyPartitions implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TableName table;
    private final RowType partitionType;
    private final HashSet<String> live;

    /** The partitions that may have such rows, whether or not they are live again. */
    private final TreeSet<String> doubted;

    /** The buckets that no round of tiering has reached, of those that are live again. */
    private final HashSet<Map.Entry<String, Integer>> untiered = new HashSet<>();

    private final KeyBuckets buckets;
    private final int bucketCount;

    private LakeOnlyPartitions(FlussTable fluss, RecreatedPartitions.Watch watch) {
        Map<TableBucket, Long> seams = fluss.partitionSeams();
        Map<String, Long> ids = fluss.partitions();
        this.table = fluss.name();
        this.partitionType = fluss.layout().partitionType();
        this.live = new HashSet<>(ids.keySet());
        this.doubted = new TreeSet<>(watch.mayHaveLakeOnlyRows());
        this.buckets = new KeyBuckets(fluss, fluss.layout());
        this.bucketCount = fluss.bucketCount();
        for (String name : doubted) {
            Long id = ids.get(name);
            for (int bucket = 0; id != null && bucket < bucketCount; bucket++) {
                if (seams.getOrDefault(new TableBucket(fluss.id(), id, bucket), 0L) <= 0) {
                    untiered.add(new SimpleImmutableEntry<>(name, bucket));
                }
            }
        }
    }

    /** Empty unless a key table has dropped a partition that it had tiered, or had a backfill. */
    public static Optional<LakeOnlyPartitions> of(StoredTable store) {
        FlussTable fluss = store.log();
        TableLayout layout = fluss.layout();
        if (!layout.hasPrimaryKey()
                || layout.partitionKey().isEmpty()
                || !layout.bucketFunction().equals("paimon")) {
            return Optional.empty();
        }
        RecreatedPartitions.Watch watch = new RecreatedPartitions.Watch(store);
        watch.look();
        return watch.hasSeenAny()
                ? Optional.of(new LakeOnlyPartitions(fluss, watch))
                : Optional.empty();
    }

    boolean isLive(RowData partition) {
        return live.contains(PartitionNames.name(partition, partitionType));
    }

    void checkTruncation() {
        if (!doubted.isEmpty()) {
            throw refuse(
                    "Cannot truncate %s: its lake may have rows of partition %s that Fluss lacks, because a partition was dropped or backfilled. Nothing was deleted. Use DELETE, and leave out the partitions that Fluss no longer has.",
                    table, doubted.first());
        }
    }

    /**
     * Checks the rows that a statement writes or deletes. The blocking exchange after the check
     * lets no row reach the sink before all have passed.
     *
     * @param verb follows "Cannot" in an error
     */
    public DataStream<RowData> guard(DataStream<RowData> rows, RowType type, String verb) {
        int[] fields = RowTypes.indexes(type, partitionType.getFieldNames());
        int[] key = RowTypes.indexes(type, buckets.keyType().getFieldNames());
        DataStream<RowData> checked =
                rows.map(row -> check(row, fields, key, verb), rows.getType())
                        .name("Check partitions");
        DataStream<RowData> complete =
                new DataStream<>(
                        rows.getExecutionEnvironment(),
                        new PartitionTransformation<>(
                                checked.getTransformation(),
                                new RebalancePartitioner<>(),
                                StreamExchangeMode.BATCH));
        if (Collections.disjoint(doubted, live)) {
            return complete;
        }
        return complete.flatMap(
                        (RowData row, Collector<RowData> out) -> makeDeletable(row, fields, out),
                        rows.getType())
                .name("Write before deleting");
    }

    private String partition(RowData row, int[] fields) {
        return PartitionNames.name(ProjectedRowData.from(fields).replaceRow(row), partitionType);
    }

    private RowData check(RowData row, int[] fields, int[] key, String verb) {
        String partition = partition(row, fields);
        if (!live.contains(partition)) {
            throw refuse(
                    "Cannot %s %s: only its lake has the rows of partition %s, because it was backfilled or Fluss has dropped it. Nothing was written. Leave that partition out, or replace its rows with INSERT OVERWRITE on %2$s$lake.",
                    verb, table, partition);
        }
        // A bucket's first round may start from a KV snapshot, which has no deletions.
        if (row.getRowKind() == RowKind.DELETE
                && doubted.contains(partition)
                && untiered.contains(
                        Map.entry(
                                partition,
                                buckets.bucketOf(
                                        ProjectedRowData.from(key).replaceRow(row),
                                        bucketCount)))) {
            throw refuse(
                    "Cannot %s %s yet: its lake has rows from before partition %s was dropped and created again, which could come back. Nothing was written. Write the rows that are to go once more, with INSERT INTO and a SELECT of them, and try again after the next round of tiering.",
                    verb, table, partition);
        }
        return row;
    }

    /**
     * Fluss logs a deletion only for a key that it has, so a row that it may lack is written first.
     */
    private void makeDeletable(RowData row, int[] fields, Collector<RowData> out) {
        if (row.getRowKind() == RowKind.DELETE && doubted.contains(partition(row, fields))) {
            row.setRowKind(RowKind.INSERT);
            out.collect(row);
            row.setRowKind(RowKind.DELETE);
        }
        out.collect(row);
    }
}
