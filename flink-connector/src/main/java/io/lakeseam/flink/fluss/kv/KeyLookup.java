package io.lakeseam.flink.fluss.kv;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.fluss.FlussRows;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.FlussTypes;
import io.lakeseam.flink.fluss.log.BucketLeaders;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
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
import org.apache.fluss.row.GenericRow;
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
        RowType keyType = RowTypes.select(layout.rowType(), layout.primaryKey());
        Long partition = null;
        if (!layout.partitionKey().isEmpty()) {
            RowData values =
                    ProjectedRowData.from(RowTypes.indexes(keyType, layout.partitionKey()))
                            .replaceRow(key);
            String name = PartitionNames.name(PartitionNames.parts(values, layout.partitionType()));
            partition = table.partitions().get(name);
            if (partition == null) {
                return Optional.empty();
            }
        }
        FlussRows converter = new FlussRows(table.name());
        RowType tested = RowTypes.select(layout.rowType(), List.copyOf(filter.columns()));
        List<RowData> rows = new ArrayList<>();
        List<byte[]> values = fetch(table, partition, toFluss(key, keyType));
        if (values.isEmpty()
                && partition != null
                && (table.isTiered() || !table.droppedSeams().isEmpty())) {
            // The lake may have the key from a dropped partition of this name.
            return Optional.empty();
        }
        for (byte[] value : values) {
            MemorySegment bytes = MemorySegment.wrap(value);
            Schema written = table.schema(bytes.getShort(0));
            InternalRow row =
                    new FixedSchemaDecoder(table.config().getKvFormat(), written).decode(bytes);
            RowType stored = FlussTypes.toFlink(written.getRowType());
            if (filter.test(converter.copier(stored, tested).apply(row), tested)) {
                rows.add(converter.copier(stored, columns).apply(row));
            }
        }
        return Optional.of(rows);
    }

    /** Whether Fluss has a row of a primary key, whose values are in the key's order. */
    public static boolean has(FlussTable table, @Nullable Long partition, RowData key) {
        RowType type = RowTypes.select(table.layout().rowType(), table.layout().primaryKey());
        return !fetch(table, partition, toFluss(key, type)).isEmpty();
    }

    private static InternalRow toFluss(RowData key, RowType type) {
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < type.getFieldCount(); i++) {
            Object value = RowData.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(key);
            row.setField(i, FlussRows.toFluss(requireNonNull(value), type.getTypeAt(i)));
        }
        return row;
    }

    /** Encodes the key as Fluss's writers do, and returns its stored value if it has one. */
    private static List<byte[]> fetch(FlussTable table, @Nullable Long partition, InternalRow key) {
        TableLayout layout = table.layout();
        org.apache.fluss.types.RowType type =
                table.schema((int) layout.schemaId()).getRowType().project(layout.primaryKey());
        List<String> withinPartition = new ArrayList<>(layout.primaryKey());
        withinPartition.removeAll(layout.partitionKey());
        DataLakeFormat format = table.config().getDataLakeFormat().orElse(null);
        byte[] encoded =
                KeyEncoder.ofPrimaryKeyEncoder(
                                type, withinPartition, table.config(), table.hasDefaultBucketKey())
                        .encodeKey(key);
        byte[] hashed =
                table.hasDefaultBucketKey()
                        ? encoded
                        : KeyEncoder.ofBucketKeyEncoder(type, layout.bucketKey(), format)
                                .encodeKey(key);
        TableBucket bucket =
                new TableBucket(
                        table.id(),
                        partition,
                        BucketingFunction.of(format).bucketing(hashed, table.bucketCount()));
        return table.cluster()
                .call(
                        "look up a key of " + table.name(),
                        fluss -> {
                            BucketLeaders leaders = new BucketLeaders(table, fluss);
                            leaders.refresh(List.of(bucket));
                            return values(
                                    leaders.gateway(bucket).lookup(request(bucket, encoded)).get());
                        });
    }

    private static LookupRequest request(TableBucket bucket, byte[] key) {
        LookupRequest request = new LookupRequest().setTableId(bucket.getTableId());
        PbLookupReqForBucket ofBucket = request.addBucketsReq().setBucketId(bucket.getBucket());
        if (bucket.getPartitionId() != null) {
            ofBucket.setPartitionId(bucket.getPartitionId());
        }
        ofBucket.addKey(key);
        return request;
    }

    private static List<byte[]> values(LookupResponse response) {
        PbLookupRespForBucket answer = response.getBucketsRespAt(0);
        if (answer.hasErrorCode()) {
            throw ApiError.fromErrorMessage(answer).exception();
        }
        return answer.getValuesList().stream()
                .filter(PbValue::hasValues)
                .map(PbValue::getValues)
                .collect(toList());
    }
}
