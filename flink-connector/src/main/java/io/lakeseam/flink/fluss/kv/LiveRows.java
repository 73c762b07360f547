package io.lakeseam.flink.fluss.kv;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.lakeseam.flink.fluss.FlussClient;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussRows;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.FlussTypes;
import io.lakeseam.flink.fluss.log.BucketLeaders;
import io.lakeseam.flink.fluss.log.LogOffsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.client.utils.ClientRpcMessageUtils;
import org.apache.fluss.cluster.ServerNode;
import org.apache.fluss.exception.InvalidTableException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.record.DefaultValueRecordBatch;
import org.apache.fluss.record.ValueRecord;
import org.apache.fluss.record.ValueRecordBatch;
import org.apache.fluss.row.DataGetters;
import org.apache.fluss.row.decode.RowDecoder;
import org.apache.fluss.rpc.gateway.TabletServerGateway;
import org.apache.fluss.rpc.messages.ErrorMessage;
import org.apache.fluss.rpc.messages.GetTableStatsRequest;
import org.apache.fluss.rpc.messages.GetTableStatsResponse;
import org.apache.fluss.rpc.messages.LimitScanRequest;
import org.apache.fluss.rpc.messages.LimitScanResponse;
import org.apache.fluss.rpc.messages.PbTableStatsRespForBucket;
import org.apache.fluss.rpc.protocol.ApiError;
import org.apache.fluss.types.DataType;

/** Asks the buckets' leaders for the number of a table's rows, or for a few of them. */
@Internal
public final class LiveRows {
    private static final int BUCKETS_AT_ONCE = 32;

    private LiveRows() {}

    /**
     * Empty for a key table whose rows Fluss does not count: one with a WAL changelog, or one from
     * before Fluss 0.9, for which the servers give a wrong number and no error.
     */
    public static Optional<Long> count(FlussTable table) {
        if (!table.layout().hasPrimaryKey()) {
            return Optional.of(countRecords(table));
        }
        if (table.config().getKvFormatVersion().isEmpty()) {
            return Optional.empty();
        }
        FlussCluster.Call<Long> call =
                fluss -> {
                    long rows = 0;
                    for (Map.Entry<ServerNode, List<TableBucket>> led :
                            byLeader(table, fluss).entrySet()) {
                        rows += countKeys(fluss.tabletServer(led.getKey()), led.getValue());
                    }
                    return rows;
                };
        return table.cluster()
                .callOrEmpty(
                        "count the rows of " + table.name(), call, InvalidTableException.class);
    }

    private static long countRecords(FlussTable table) {
        // Fluss tells offsets to anyone. This call needs the right to read, as a scan would.
        GetTableStatsRequest none = new GetTableStatsRequest().setTableId(table.id());
        FlussCluster.Call<?> checkRight =
                fluss -> {
                    for (ServerNode server : byLeader(table, fluss).keySet()) {
                        fluss.tabletServer(server).getTableStats(none).get();
                    }
                    return none;
                };
        table.cluster().call("count the rows of " + table.name(), checkRight);
        Map<TableBucket, Long> starts = LogOffsets.earliest(table, buckets(table));
        return LogOffsets.latest(table, starts.keySet()).entrySet().stream()
                .mapToLong(end -> end.getValue() - requireNonNull(starts.get(end.getKey())))
                .sum();
    }

    /** Any rows of a key table. */
    public static List<RowData> first(FlussTable table, int limit, RowType columns) {
        FlussCluster.Call<List<RowData>> call =
                fluss -> {
                    List<RowData> rows = new ArrayList<>();
                    Deque<CompletableFuture<LimitScanResponse>> asked = new ArrayDeque<>();
                    for (Map.Entry<ServerNode, List<TableBucket>> led :
                            byLeader(table, fluss).entrySet()) {
                        TabletServerGateway server = fluss.tabletServer(led.getKey());
                        for (TableBucket bucket : led.getValue()) {
                            if (asked.size() == BUCKETS_AT_ONCE) {
                                rows.addAll(decode(table, asked.remove().get(), columns));
                            }
                            if (rows.size() < limit) {
                                asked.add(server.limitScan(limitScan(bucket, limit - rows.size())));
                            }
                        }
                    }
                    while (rows.size() < limit && !asked.isEmpty()) {
                        rows.addAll(decode(table, asked.remove().get(), columns));
                    }
                    return rows.subList(0, Math.min(limit, rows.size()));
                };
        return table.cluster().call("fetch rows of " + table.name(), call);
    }

    private static List<TableBucket> buckets(FlussTable table) {
        Collection<Long> partitions =
                table.layout().partitionKey().isEmpty()
                        ? Collections.singleton(null)
                        : table.partitions().values();
        List<TableBucket> buckets = new ArrayList<>();
        for (Long partition : partitions) {
            for (int bucket = 0; bucket < table.bucketCount(); bucket++) {
                buckets.add(new TableBucket(table.id(), partition, bucket));
            }
        }
        return buckets;
    }

    private static Map<ServerNode, List<TableBucket>> byLeader(FlussTable table, FlussClient fluss)
            throws ExecutionException, InterruptedException {
        // This waits until a new leader has all that its predecessor had acknowledged.
        Set<TableBucket> buckets = LogOffsets.latest(table, buckets(table)).keySet();
        BucketLeaders leaders = new BucketLeaders(table, fluss);
        leaders.refresh(buckets);
        return buckets.stream().collect(groupingBy(leaders::of));
    }

    /** A server that does not lead a bucket answers with the length of its log, and no error. */
    private static long countKeys(TabletServerGateway server, List<TableBucket> buckets)
            throws ExecutionException, InterruptedException {
        checkLeads(server, buckets);
        GetTableStatsResponse counts =
                server.getTableStats(ClientRpcMessageUtils.makeGetTableStatsRequest(buckets)).get();
        checkLeads(server, buckets);
        counts.getBucketsRespsList().forEach(LiveRows::checkAnswered);
        return counts.getBucketsRespsList().stream()
                .mapToLong(PbTableStatsRespForBucket::getRowCount)
                .sum();
    }

    /** Only a leader answers a lookup. */
    private static void checkLeads(TabletServerGateway server, List<TableBucket> buckets)
            throws ExecutionException, InterruptedException {
        server.lookup(KeyLookup.request(buckets, new byte[1]))
                .get()
                .getBucketsRespsList()
                .forEach(LiveRows::checkAnswered);
    }

    private static void checkAnswered(ErrorMessage answer) {
        if (answer.hasErrorCode()) {
            throw ApiError.fromErrorMessage(answer).exception();
        }
    }

    private static LimitScanRequest limitScan(TableBucket bucket, int limit) {
        LimitScanRequest request =
                new LimitScanRequest()
                        .setTableId(bucket.getTableId())
                        .setBucketId(bucket.getBucket())
                        .setLimit(limit);
        return bucket.getPartitionId() == null
                ? request
                : request.setPartitionId(bucket.getPartitionId());
    }

    private static List<RowData> decode(
            FlussTable table, LimitScanResponse answer, RowType columns) {
        checkAnswered(answer);
        List<RowData> rows = new ArrayList<>();
        if (answer.hasRecords()) {
            Map<Integer, RowDecoder> decoders = new HashMap<>();
            ValueRecordBatch.ReadContext context =
                    id ->
                            decoders.computeIfAbsent(
                                    id,
                                    absent ->
                                            RowDecoder.create(
                                                    table.config().getKvFormat(),
                                                    table.schema(id)
                                                            .getRowType()
                                                            .getChildren()
                                                            .toArray(new DataType[0])));
            Map<Short, Function<DataGetters, RowData>> copiers = new HashMap<>();
            FlussRows converter = new FlussRows(table.name());
            for (ValueRecord value :
                    DefaultValueRecordBatch.pointToBytes(answer.getRecords()).records(context)) {
                rows.add(
                        copiers.computeIfAbsent(
                                        value.schemaId(),
                                        id ->
                                                converter.copier(
                                                        FlussTypes.toFlink(
                                                                table.schema(id).getRowType()),
                                                        columns))
                                .apply(value.getRow()));
            }
        }
        return rows;
    }
}
