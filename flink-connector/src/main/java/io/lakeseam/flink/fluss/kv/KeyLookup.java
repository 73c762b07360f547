package io.lakeseam.flink.fluss.kv;

import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussRows;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.FlussTypes;
import io.lakeseam.flink.fluss.log.BucketLeaders;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.List;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.bucketing.BucketingFunction;
import org.apache.fluss.memory.MemorySegment;
import org.apache.fluss.metadata.DataLakeFormat;
import org.apache.fluss.metadata.Schema;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.row.decode.FixedSchemaDecoder;
import org.apache.fluss.row.encode.KeyEncoder;
import org.apache.fluss.rpc.messages.LookupRequest;
import org.apache.fluss.rpc.messages.LookupResponse;
import org.apache.fluss.rpc.messages.PbLookupReqForBucket;
import org.apache.fluss.rpc.messages.PbLookupRespForBucket;
import org.apache.fluss.rpc.messages.PbValue;
import org.apache.fluss.rpc.protocol.ApiError;

/**
 * Asks a bucket's leader for the row of one primary key.
 *
 * <p>Fluss's connector opens a connection for each such query and never closes it, and its client
 * keeps partition ids and waits for more keys. This makes one call on the shared connection.
 */
@Internal
public final class KeyLookup {
    private KeyLookup() {}

    /**
     * The rows that pass a filter, of which there is one at most. Empty if the filter does not name
     * one key, or if the lake may have a row that Fluss has dropped with its partition.
     */
    public static Optional<List<RowData>> find(FlussTable table, Filter filter, RowType columns) {
        TableLayout layout = table.layout();
        RowData key = layout.onlyKey(filter).orElse(null);
        if (key == null) {
            return Optional.empty();
        }
        Long partition = null;
        if (!layout.partitionKey().isEmpty()) {
            int[] fields = RowTypes.indexes(layout.primaryKeyType(), layout.partitionKey());
            RowData values = ProjectedRowData.from(fields).replaceRow(key);
            partition = table.partitions().get(PartitionNames.name(values, layout.partitionType()));
            if (partition == null) {
                return Optional.empty();
            }
        }
        byte[] value = fetch(table, partition, key).orElse(null);
        if (value == null) {
            // The lake may have the key from a backfill, or a dropped partition of this name.
            boolean maybeInLake =
                    partition != null
                            && (table.isTiered()
                                    || (table.mayHaveALake()
                                            && table.latestLakeSnapshot().isPresent()));
            return maybeInLake ? Optional.empty() : Optional.of(List.of());
        }
        MemorySegment bytes = MemorySegment.wrap(value);
        Schema written = table.schema(bytes.getShort(0));
        InternalRow row =
                new FixedSchemaDecoder(table.config().getKvFormat(), written).decode(bytes);
        FlussRows converter = new FlussRows(table.name());
        RowType stored = FlussTypes.toFlink(written.getRowType());
        RowType tested = RowTypes.select(layout.rowType(), List.copyOf(filter.columns()));
        boolean passes = filter.test(converter.copier(stored, tested).apply(row), tested);
        return Optional.of(
                passes ? List.of(converter.copier(stored, columns).apply(row)) : List.of());
    }

    /** Whether Fluss has a row of a primary key, whose values are in the key's order. */
    public static boolean has(FlussTable table, @Nullable Long partition, RowData key) {
        return fetch(table, partition, key).isPresent();
    }

    /** Encodes the key as Fluss's writers do, and returns its stored value if it has one. */
    private static Optional<byte[]> fetch(
            FlussTable table, @Nullable Long partition, RowData values) {
        TableLayout layout = table.layout();
        InternalRow key = FlussRows.toFluss(values, layout.primaryKeyType());
        org.apache.fluss.types.RowType type =
                table.schema((int) layout.schemaId()).getRowType().project(layout.primaryKey());
        DataLakeFormat format = table.lakeFormat();
        boolean sameKey = table.hasDefaultBucketKey();
        byte[] encoded =
                KeyEncoder.ofPrimaryKeyEncoder(
                                type, layout.keyInPartition(), table.config(), sameKey)
                        .encodeKey(key);
        byte[] hashed =
                sameKey
                        ? encoded
                        : KeyEncoder.ofBucketKeyEncoder(type, layout.bucketKey(), format)
                                .encodeKey(key);
        int number = BucketingFunction.of(format).bucketing(hashed, table.bucketCount());
        TableBucket bucket = new TableBucket(table.id(), partition, number);
        FlussCluster.Call<Optional<byte[]>> call =
                fluss -> {
                    BucketLeaders leaders = new BucketLeaders(table, fluss);
                    leaders.refresh(List.of(bucket));
                    return value(
                            leaders.gateway(bucket)
                                    .lookup(request(List.of(bucket), encoded))
                                    .get());
                };
        return table.cluster().call("look up a key of " + table.name(), call);
    }

    /** Asks each of some buckets of one table for a key. */
    static LookupRequest request(List<TableBucket> buckets, byte[] key) {
        LookupRequest request = new LookupRequest().setTableId(buckets.get(0).getTableId());
        for (TableBucket bucket : buckets) {
            PbLookupReqForBucket ofBucket = request.addBucketsReq().setBucketId(bucket.getBucket());
            if (bucket.getPartitionId() != null) {
                ofBucket.setPartitionId(bucket.getPartitionId());
            }
            ofBucket.addKey(key);
        }
        return request;
    }

    private static Optional<byte[]> value(LookupResponse response) {
        PbLookupRespForBucket answer = response.getBucketsRespAt(0);
        if (answer.hasErrorCode()) {
            throw ApiError.fromErrorMessage(answer).exception();
        }
        return answer.getValuesList().stream()
                .filter(PbValue::hasValues)
                .map(PbValue::getValues)
                .findFirst();
    }
}
