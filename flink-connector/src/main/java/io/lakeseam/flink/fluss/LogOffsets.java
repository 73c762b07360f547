package io.lakeseam.flink.fluss;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.admin.OffsetSpec;
import org.apache.fluss.client.utils.ClientRpcMessageUtils;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rpc.messages.ListOffsetsRequest;
import org.apache.fluss.rpc.messages.PbListOffsetsRespForBucket;
import org.apache.fluss.rpc.protocol.ApiError;

/**
 * Looks up log offsets by partition id, all buckets at once. Fluss's own call goes by name, so it
 * may answer for a recreated partition, and it blocks three times for each.
 */
@Internal
public final class LogOffsets {
    private LogOffsets() {}

    /** The first offset that each bucket still has. Buckets of dropped partitions are left out. */
    public static Map<TableBucket, Long> earliest(
            FlussTable table, Collection<TableBucket> buckets) {
        return lookUp(table, buckets, new OffsetSpec.EarliestSpec());
    }

    /** The offset after each bucket's last committed record. */
    public static Map<TableBucket, Long> latest(FlussTable table, Collection<TableBucket> buckets) {
        return lookUp(table, buckets, new OffsetSpec.LatestSpec());
    }

    /** The first offset that was written at or after a time. */
    public static Map<TableBucket, Long> at(
            FlussTable table, Collection<TableBucket> buckets, long epochMillis) {
        return lookUp(table, buckets, new OffsetSpec.TimestampSpec(epochMillis));
    }

    private static Map<TableBucket, Long> lookUp(
            FlussTable table, Collection<TableBucket> buckets, OffsetSpec spec) {
        Map<TableBucket, Long> offsets = new ConcurrentHashMap<>();
        Set<TableBucket> missing = ConcurrentHashMap.newKeySet();
        missing.addAll(buckets);
        AtomicBoolean retry = new AtomicBoolean();
        return table.cluster()
                .call(
                        "find the log offsets of " + table.name(),
                        fluss -> {
                            boolean stale = retry.getAndSet(true);
                            if (stale) {
                                table.checkStillThere();
                                if (missing.stream()
                                        .anyMatch(bucket -> bucket.getPartitionId() != null)) {
                                    Set<Long> live = new HashSet<>(table.partitions().values());
                                    missing.removeIf(
                                            bucket -> !live.contains(bucket.getPartitionId()));
                                }
                            }
                            Leaders leaders = new Leaders(table, fluss);
                            if (stale || !missing.stream().allMatch(leaders::knows)) {
                                leaders.refresh(missing);
                            }
                            try {
                                request(leaders, missing, spec, offsets).get();
                            } finally {
                                missing.removeAll(offsets.keySet());
                            }
                            return offsets;
                        });
    }

    private static CompletableFuture<Void> request(
            Leaders leaders,
            Set<TableBucket> buckets,
            OffsetSpec spec,
            Map<TableBucket, Long> offsets) {
        List<CompletableFuture<?>> answers = new ArrayList<>();
        for (List<TableBucket> group :
                buckets.stream()
                        .collect(
                                groupingBy(
                                        bucket ->
                                                Arrays.asList(
                                                        bucket.getPartitionId(),
                                                        leaders.of(bucket))))
                        .values()) {
            TableBucket first = group.get(0);
            List<Integer> numbers = group.stream().map(TableBucket::getBucket).collect(toList());
            ListOffsetsRequest request =
                    ClientRpcMessageUtils.makeListOffsetsRequest(
                            first.getTableId(), first.getPartitionId(), numbers, spec);
            answers.add(
                    leaders.gateway(leaders.of(first))
                            .listOffsets(request)
                            .thenAccept(
                                    response -> {
                                        for (PbListOffsetsRespForBucket answer :
                                                response.getBucketsRespsList()) {
                                            if (answer.hasErrorCode()) {
                                                throw ApiError.fromErrorMessage(answer).exception();
                                            }
                                            offsets.put(
                                                    new TableBucket(
                                                            first.getTableId(),
                                                            first.getPartitionId(),
                                                            answer.getBucketId()),
                                                    answer.getOffset());
                                        }
                                    }));
        }
        return CompletableFuture.allOf(answers.toArray(new CompletableFuture<?>[0]));
    }
}
