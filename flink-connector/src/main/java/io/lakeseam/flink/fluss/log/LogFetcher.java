package io.lakeseam.flink.fluss.log;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.FlussClientSettings;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussClient;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.fluss.cluster.ServerNode;
import org.apache.fluss.exception.LogOffsetOutOfRangeException;
import org.apache.fluss.exception.PartitionNotExistException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.record.MemoryLogRecords;
import org.apache.fluss.rpc.entity.FetchLogResultForBucket;
import org.apache.fluss.rpc.messages.FetchLogRequest;
import org.apache.fluss.rpc.messages.FetchLogResponse;
import org.apache.fluss.rpc.messages.PbFetchLogReqForBucket;
import org.apache.fluss.rpc.messages.PbFetchLogReqForTable;
import org.apache.fluss.rpc.messages.PbFetchLogRespForBucket;
import org.apache.fluss.rpc.messages.PbFetchLogRespForTable;
import org.apache.fluss.rpc.util.CommonRpcMessageUtils;
import org.slf4j.LoggerFactory;

/** Sends the fetches of a {@link LogPoller}, and decides what each answer or failure means. */
final class LogFetcher {

    private final FlussTable table;
    private final FlussCluster cluster;
    private final FlussClientSettings options;
    private final int[] projection;
    private final Executor pollingThread;
    private final FlussClient fluss;
    private final BucketLeaders leaders;
    private final ScannerMetrics metrics;

    LogFetcher(FlussTable table, int[] projection, Executor pollingThread, ScannerMetrics metrics) {
        this.metrics = metrics;
        this.table = table;
        this.cluster = table.cluster();
        this.options = table.scanner();
        this.projection = projection;
        this.pollingThread = pollingThread;
        this.fluss = cluster.call("read " + table.name(), connection -> connection);
        this.leaders = new BucketLeaders(table, fluss);
    }

    void fetch(List<BucketFetchState> due) {
        Map<ServerNode, List<BucketFetchState>> byLeader = new HashMap<>();
        List<BucketFetchState> lost = new ArrayList<>();
        for (BucketFetchState log : due) {
            RemoteSegment remote = log.remote;
            if (remote != null) {
                start(
                        List.of(log),
                        () -> Deadline.start(() -> download(remote)),
                        records -> downloaded(log, remote, records));
            } else if (!leaders.knows(log.bucket)) {
                lost.add(log);
            } else if (log.fetchAlone) {
                send(List.of(log), false);
            } else {
                byLeader.computeIfAbsent(leaders.of(log.bucket), leader -> new ArrayList<>())
                        .add(log);
            }
        }
        byLeader.values().forEach(logs -> send(logs, projection.length > 0));
        if (!lost.isEmpty()) {
            start(lost, () -> Deadline.start(() -> locate(lost)), found -> {});
        }
    }

    /** Runs a request, and hands its outcome to the polling thread. */
    @SuppressWarnings("FutureReturnValueIgnored") // Both outcomes are handled.
    private <T> void start(
            List<BucketFetchState> logs,
            Supplier<CompletableFuture<T>> request,
            Consumer<T> answered) {
        long now = System.nanoTime();
        for (BucketFetchState log : logs) {
            log.inFlight = true;
            log.askedNanos = now;
        }
        Deadline deadline = Deadline.after(cluster.timeout());
        // Wait half of the timeout, so that a leader which hangs leaves time to try its successor.
        long patience = cluster.timeout().toMillis() / 2 + options.waitMillis;
        CompletableFuture.completedFuture(true)
                .thenCompose(begun -> request.get())
                .orTimeout(patience, TimeUnit.MILLISECONDS)
                .whenComplete(
                        (answer, error) ->
                                pollingThread.execute(
                                        () -> {
                                            logs.forEach(log -> log.inFlight = false);
                                            if (error == null) {
                                                answered.accept(answer);
                                            } else {
                                                failed(logs, error, deadline);
                                            }
                                        }));
    }

    private boolean locate(List<BucketFetchState> logs) {
        refreshLeaders(
                "read " + logs.get(0).name, logs.stream().map(log -> log.bucket).collect(toList()));
        logs.forEach(log -> leaders.of(log.bucket));
        return true;
    }

    private MemoryLogRecords download(RemoteSegment segment) throws IOException {
        metrics.remoteRequests.inc();
        try {
            fluss.prepareRemoteStorage();
            MemoryLogRecords records = segment.read();
            metrics.remoteBytes.inc(records.sizeInBytes());
            return records;
        } catch (IOException | RuntimeException e) {
            metrics.remoteErrors.inc();
            throw e;
        }
    }

    private void downloaded(BucketFetchState log, RemoteSegment segment, MemoryLogRecords records) {
        log.remote = segment.after(records);
        if (log.accept(records, false)) {
            log.stalled = null;
        }
    }

    private void send(List<BucketFetchState> logs, boolean projected) {
        PbFetchLogReqForTable buckets =
                new PbFetchLogReqForTable()
                        .setTableId(table.id())
                        .setProjectionPushdownEnabled(projected);
        if (projected) {
            buckets.setProjectedFields(projection);
        }
        for (BucketFetchState log : logs) {
            ask(buckets, log.bucket, log.fetchFrom, options.bucketBytes);
        }
        boolean wait =
                logs.stream().allMatch(log -> log.stop == LogPoller.NO_STOP && !log.fetchAlone);
        FetchLogRequest request = request(buckets, options.requestBytes);
        if (wait) {
            request.setMinBytes(options.minBytes).setMaxWaitMs(options.waitMillis);
        }
        start(
                logs,
                () -> measured(logs.get(0).bucket, request),
                response -> answered(logs, response, projected));
    }

    private CompletableFuture<FetchLogResponse> measured(
            TableBucket bucket, FetchLogRequest request) {
        long sent = System.nanoTime();
        metrics.requests.inc();
        return leaders.gateway(bucket)
                .fetchLog(request)
                .thenApply(
                        response -> {
                            metrics.latencyMillis =
                                    TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sent);
                            return response;
                        });
    }

    /** A request that the server answers at once. */
    static FetchLogRequest request(PbFetchLogReqForTable buckets, int maxBytes) {
        return new FetchLogRequest()
                .setFollowerServerId(-1)
                .setMaxBytes(maxBytes)
                .setMinBytes(0)
                .setMaxWaitMs(0)
                .addAllTablesReqs(List.of(buckets));
    }

    static void ask(PbFetchLogReqForTable table, TableBucket bucket, long offset, int bytes) {
        PbFetchLogReqForBucket request =
                table.addBucketsReq()
                        .setBucketId(bucket.getBucket())
                        .setFetchOffset(offset)
                        .setMaxFetchBytes(bytes);
        if (bucket.getPartitionId() != null) {
            request.setPartitionId(bucket.getPartitionId());
        }
    }

    private void answered(
            List<BucketFetchState> logs, FetchLogResponse response, boolean projected) {
        metrics.bytesPerRequest.update(response.totalSize());
        Map<TableBucket, FetchLogResultForBucket> results = new HashMap<>();
        for (PbFetchLogRespForTable tableAnswer : response.getTablesRespsList()) {
            for (PbFetchLogRespForBucket answer : tableAnswer.getBucketsRespsList()) {
                Long partition = answer.hasPartitionId() ? answer.getPartitionId() : null;
                TableBucket bucket = new TableBucket(table.id(), partition, answer.getBucketId());
                results.put(
                        bucket,
                        CommonRpcMessageUtils.getFetchLogResultForBucket(
                                bucket, table.path(), answer));
            }
        }
        List<BucketFetchState> refused = new ArrayList<>();
        Throwable error = new IOException("the server left a bucket out of its answer");
        for (BucketFetchState log : logs) {
            FetchLogResultForBucket result = results.get(log.bucket);
            if (result == null) {
                refused.add(log);
            } else if (!result.failed()) {
                accept(log, result, projected);
            } else if (!skipsExpired(log, result.getError().exception())) {
                refused.add(log);
                error = result.getError().exception();
            }
        }
        if (!refused.isEmpty()) {
            failed(refused, error, Deadline.after(cluster.timeout()));
        }
    }

    private void accept(BucketFetchState log, FetchLogResultForBucket result, boolean projected) {
        boolean wasAlone = log.fetchAlone;
        boolean wasBehind = log.fetchFrom < Math.min(log.highWatermark, result.getHighWatermark());
        log.fetchAlone = false;

        log.startMayExpire &= result.fetchFromRemote() || log.fetchFrom < result.getHighWatermark();
        log.endsAt(result.getHighWatermark());
        if (result.fetchFromRemote()) {
            log.remote = RemoteSegment.first(requireNonNull(result.remoteLogFetchInfo()));
        } else if (log.accept(result.recordsOrEmpty(), projected)) {
            log.stalled = null;
        } else if (wasAlone && wasBehind && !movesToEarliest(log)) {
            // For offsets that now live only in a log table's lake, Fluss answers "nothing".
            throw expired(log, "they have been tiered and removed from the log");
        } else if (log.fetchFrom < log.highWatermark) {
            // Other buckets filled the answer, or projection hid a run of empty batches.
            log.fetchAlone = true;
        } else if (log.stop == LogPoller.NO_STOP) {
            log.stalled = null;
        } else {
            failed(
                    List.of(log),
                    new IOException(
                            "its log ends at offset " + log.highWatermark + ", before " + log.stop),
                    Deadline.after(cluster.timeout()));
        }
    }

    /** If the range's start has expired and may move, moves it to the earliest retained offset. */
    private boolean movesToEarliest(BucketFetchState log) {
        Long earliest =
                log.startMayExpire
                        ? LogOffsets.earliest(table, List.of(log.bucket)).get(log.bucket)
                        : null;
        if (earliest == null || earliest <= log.fetchFrom) {
            return false;
        }
        LoggerFactory.getLogger(LogFetcher.class)
                .warn(
                        "The offsets {} to {} of {} expired before the read began.",
                        log.fetchFrom,
                        earliest,
                        log.name);
        log.fetchFrom = Math.min(earliest, log.stop);
        log.next = log.fetchFrom;
        return true;
    }

    /**
     * Whether the error says that the range's start has expired, and the range has moved on. One
     * that may not move is refused.
     */
    private boolean skipsExpired(BucketFetchState log, Throwable error) {
        if (!(error instanceof LogOffsetOutOfRangeException)) {
            return false;
        }
        if (movesToEarliest(log)) {
            return true;
        }
        Long earliest = LogOffsets.earliest(table, List.of(log.bucket)).get(log.bucket);
        if (earliest != null && earliest > log.fetchFrom) {
            throw expired(log, "the log now starts at " + earliest);
        }
        return false;
    }

    private static LakeseamException expired(BucketFetchState log, String cause) {
        return refuse(
                "Cannot read %s: it needs log offsets %s, but %s. Start from a new context, or raise table.log.ttl and table.log.tiered.local-segments.",
                log.name,
                log.stop == LogPoller.NO_STOP
                        ? "from " + log.fetchFrom
                        : log.fetchFrom + " to " + log.stop,
                cause);
    }

    /**
     * Handles a failed fetch: ends the ranges of dropped partitions, and schedules a retry for the
     * others until their deadline has passed.
     */
    private void failed(List<BucketFetchState> logs, Throwable error, Deadline fromRequest) {
        String what = "read " + logs.get(0).name;
        Set<Long> partitions = new HashSet<>();
        table.checkStillThere();
        if (logs.get(0).bucket.getPartitionId() != null) {
            partitions.addAll(table.partitions().values());
        }
        List<TableBucket> live = new ArrayList<>();
        for (BucketFetchState log : logs) {
            log.dropped =
                    log.bucket.getPartitionId() != null
                            && !partitions.contains(log.bucket.getPartitionId());
            if (log.dropped) {
                log.fetched.clear();
                continue;
            }
            cluster.refuseIfPermanent(what, error);
            Deadline stalled = requireNonNullElse(log.stalled, fromRequest);
            if (stalled.expired()) {
                throw log.remote == null ? cluster.noAnswer(what, error) : unreadable(log, error);
            }
            log.stalled = stalled;
            log.notBeforeNanos = System.nanoTime() + stalled.nextPauseNanos();
            // Ask the server again: the segment may have expired since.
            log.remote = null;
            live.add(log.bucket);
        }
        refreshLeaders(what, live);
    }

    private void refreshLeaders(String what, List<TableBucket> buckets) {
        cluster.callOrEmpty(
                what,
                connection -> {
                    leaders.refresh(buckets);
                    return true;
                },
                PartitionNotExistException.class);
    }

    private static LakeseamException unreadable(BucketFetchState log, Throwable error) {
        return unavailable(
                error,
                "Cannot read %s at offset %d from Fluss's remote storage: %s. Check that Flink can reach remote.data.dir and has the Fluss file system jar for it.",
                log.name,
                log.fetchFrom,
                Failures.reason(error));
    }
}
