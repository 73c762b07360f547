package io.lakeseam.flink.fluss.log;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.compat.FlussInternals;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.admin.OffsetSpec;
import org.apache.fluss.client.utils.ClientRpcMessageUtils;
import org.apache.fluss.exception.InvalidTimestampException;
import org.apache.fluss.exception.LeaderNotAvailableException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rpc.gateway.TabletServerGateway;
import org.apache.fluss.rpc.messages.FetchLogResponse;
import org.apache.fluss.rpc.messages.ListOffsetsRequest;
import org.apache.fluss.rpc.messages.ListOffsetsResponse;
import org.apache.fluss.rpc.messages.PbFetchLogReqForTable;
import org.apache.fluss.rpc.messages.PbFetchLogRespForBucket;
import org.apache.fluss.rpc.messages.PbListOffsetsRespForBucket;
import org.apache.fluss.rpc.protocol.ApiError;

/**
 * Looks up log offsets by partition id, for all buckets at once. Fluss's own call takes a
 * partition's name, so it may answer for a recreated one, and it blocks three times for each.
 */
@Internal
public final class LogOffsets {

    /** How long a server whose clock is behind gets to reach a time that is asked for. */
    private static final Duration CLOCK_SKEW = Duration.ofSeconds(2);

    private static final OffsetSpec LATEST = new OffsetSpec.LatestSpec();

    private LogOffsets() {}

    /** The first offset that each bucket still has. Buckets of dropped partitions are left out. */
    public static Map<TableBucket, Long> earliest(
            FlussTable table, Collection<TableBucket> buckets) {
        return lookUp(table, buckets, new OffsetSpec.EarliestSpec());
    }

    /** The offset after each bucket's last committed record. */
    public static Map<TableBucket, Long> latest(FlussTable table, Collection<TableBucket> buckets) {
        return lookUp(table, buckets, LATEST);
    }

    /**
     * Fluss's guess at the first offset that was stamped at or after a time. {@link LogTimes} makes
     * it exact.
     */
    static Map<TableBucket, Long> at(
            FlussTable table, Collection<TableBucket> buckets, long epochMillis) {
        return lookUp(table, buckets, new OffsetSpec.TimestampSpec(epochMillis));
    }

    private static Map<TableBucket, Long> lookUp(
            FlussTable table, Collection<TableBucket> buckets, OffsetSpec spec) {
        Map<TableBucket, Long> offsets = new ConcurrentHashMap<>();
        Set<TableBucket> missing = ConcurrentHashMap.newKeySet();
        missing.addAll(buckets);
        AtomicBoolean retry = new AtomicBoolean();
        Deadline skew = Deadline.after(CLOCK_SKEW);
        if (buckets.isEmpty()) {
            return offsets;
        }
        FlussCluster.Call<Map<TableBucket, Long>> attempt =
                fluss -> {
                    if (retry.getAndSet(true)) {
                        forgetDropped(table, missing);
                    }
                    BucketLeaders leaders = new BucketLeaders(table, fluss);
                    leaders.refresh(missing);
                    try {
                        request(leaders, missing, spec, offsets).get();
                    } catch (ExecutionException e) {
                        if (!Failures.causedBy(e, InvalidTimestampException.class)) {
                            throw e;
                        }
                        if (skew.expired()) {
                            throw refuse(
                                    e.getCause(),
                                    "Cannot read %s at that time: it is in the future by the clock of Fluss's servers (%s). Choose an earlier one.",
                                    table.name(),
                                    Failures.reason(e));
                        }
                        throw new IOException("the server's clock has not reached that time");
                    } finally {
                        missing.removeAll(offsets.keySet());
                    }
                    return offsets;
                };
        return table.cluster().call("find the log offsets of " + table.name(), attempt);
    }

    private static void forgetDropped(FlussTable table, Set<TableBucket> buckets) {
        table.checkStillThere();
        if (buckets.stream().anyMatch(bucket -> bucket.getPartitionId() != null)) {
            Set<Long> live = new HashSet<>(table.partitions().values());
            buckets.removeIf(bucket -> !live.contains(bucket.getPartitionId()));
        }
    }

    private static CompletableFuture<Void> request(
            BucketLeaders leaders,
            Set<TableBucket> buckets,
            OffsetSpec spec,
            Map<TableBucket, Long> offsets) {
        List<CompletableFuture<?>> answers = new ArrayList<>();
        Function<TableBucket, Object> asked =
                bucket -> Arrays.asList(bucket.getPartitionId(), leaders.of(bucket));
        for (List<TableBucket> group : buckets.stream().collect(groupingBy(asked)).values()) {
            TableBucket first = group.get(0);
            ListOffsetsRequest request = listing(group, spec);
            if (spec instanceof OffsetSpec.TimestampSpec) {
                // Ask as a follower, which is also told of records that are stamped but not yet
                // acknowledged.
                request.setFollowerServerId(0);
            }
            TabletServerGateway server = leaders.gateway(first);

            if (spec instanceof OffsetSpec.EarliestSpec
                    || group.stream().noneMatch(leaders::isReplicated)) {
                answers.add(list(server, first, request).thenAccept(offsets::putAll));
            } else {
                // A replica that lags gives too low an offset, so its answer counts only once it is
                // known to lead and to have caught up.
                answers.add(
                        list(server, first, listing(group, LATEST))
                                .thenCompose(listed -> checkLeads(server, listed))
                                .thenCompose(ends -> checkCaughtUp(server, group, ends))
                                .thenCompose(checked -> list(server, first, request))
                                .thenAccept(offsets::putAll));
            }
        }
        return CompletableFuture.allOf(answers.toArray(new CompletableFuture<?>[0]));
    }

    private static CompletableFuture<Map<TableBucket, Long>> list(
            TabletServerGateway server, TableBucket like, ListOffsetsRequest request) {
        return server.listOffsets(request).thenApply(response -> offsets(like, response));
    }

    private static Map<TableBucket, Long> offsets(TableBucket like, ListOffsetsResponse response) {
        Map<TableBucket, Long> offsets = new HashMap<>();
        for (PbListOffsetsRespForBucket answer : response.getBucketsRespsList()) {
            if (answer.hasErrorCode()
                    && !ErrorTexts.isTimeWithoutRecords(
                            ApiError.fromErrorMessage(answer).exception())) {
                throw ApiError.fromErrorMessage(answer).exception();
            }
            offsets.put(
                    new TableBucket(like.getTableId(), like.getPartitionId(), answer.getBucketId()),
                    answer.hasErrorCode() ? 0 : answer.getOffset());
        }
        return offsets;
    }

    /**
     * Any replica lists offsets, but only a leader answers a fetch. Gives each bucket's high
     * watermark by its number.
     */
    private static CompletableFuture<Map<Integer, Long>> checkLeads(
            TabletServerGateway server, Map<TableBucket, Long> from) {
        PbFetchLogReqForTable buckets =
                new PbFetchLogReqForTable().setProjectionPushdownEnabled(false);
        from.forEach(
                (bucket, offset) ->
                        LogFetcher.ask(buckets.setTableId(bucket.getTableId()), bucket, offset, 1));
        return server.fetchLog(LogFetcher.request(buckets, 1))
                .thenApply(LogOffsets::highWatermarks);
    }

    private static Map<Integer, Long> highWatermarks(FetchLogResponse response) {
        Map<Integer, Long> ends = new HashMap<>();
        for (PbFetchLogRespForBucket answer : response.getTablesRespAt(0).getBucketsRespsList()) {
            if (answer.hasErrorCode()) {
                throw ApiError.fromErrorMessage(answer).exception();
            }
            ends.put(answer.getBucketId(), answer.getHighWatermark());
        }
        return ends;
    }

    /**
     * A new leader's high watermark can lag what its predecessor had acknowledged, until it has
     * reached the end that its log had when it took over.
     */
    private static CompletableFuture<Void> checkCaughtUp(
            TabletServerGateway server, List<TableBucket> group, Map<Integer, Long> ends) {
        ListOffsetsRequest request =
                listing(group, LATEST).setOffsetType(FlussInternals.END_WHEN_ELECTED);
        return list(server, group.get(0), request)
                .thenAccept(elected -> checkReached(elected, ends));
    }

    /** The request for some buckets of one partition. */
    private static ListOffsetsRequest listing(List<TableBucket> group, OffsetSpec spec) {
        List<Integer> numbers = group.stream().map(TableBucket::getBucket).collect(toList());
        return ClientRpcMessageUtils.makeListOffsetsRequest(
                group.get(0).getTableId(), group.get(0).getPartitionId(), numbers, spec);
    }

    private static void checkReached(Map<TableBucket, Long> elected, Map<Integer, Long> ends) {
        for (Map.Entry<TableBucket, Long> end : elected.entrySet()) {
            int bucket = end.getKey().getBucket();
            if (ends.getOrDefault(bucket, -1L) < end.getValue()) {
                throw new LeaderNotAvailableException(
                        "the new leader of bucket " + bucket + " has not caught up");
            }
        }
    }
}
