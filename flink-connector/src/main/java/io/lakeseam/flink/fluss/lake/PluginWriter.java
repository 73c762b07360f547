package io.lakeseam.flink.fluss.lake;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.table.LogColumns;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.flink.row.FlinkAsFlussRow;
import org.apache.fluss.flink.tiering.source.TieringWriterInitContext;
import org.apache.fluss.lake.lakestorage.LakeStoragePluginSetUp;
import org.apache.fluss.lake.writer.LakeTieringFactory;
import org.apache.fluss.lake.writer.LakeWriter;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.record.ChangeType;
import org.apache.fluss.record.GenericRecord;

/**
 * Writes a table's records with Fluss's own Paimon plugin, as Fluss's tiering job does. It serves
 * the lakes that Lakeseam's writer does not support.
 */
@Internal
public final class PluginWriter implements AutoCloseable {
    private final FlussTable table;
    private final Buckets<?> buckets;
    private final ProjectedRowData ownColumns;
    private final int offsetField;
    private final int stampField;
    private final int stampPrecision;

    /**
     * @param lake the type of the rows, which ends in the {@link LogColumns}
     * @param reason why Lakeseam's writer is not used
     */
    public PluginWriter(FlussTable table, StoreAddress catalog, RowType lake, String reason) {
        this.table = table;
        this.offsetField = lake.getFieldIndex(LogColumns.OFFSET);
        this.stampField = lake.getFieldIndex(LogColumns.STAMP);
        this.stampPrecision = Storage.precision(lake.getTypeAt(stampField));
        this.ownColumns =
                ProjectedRowData.from(
                        IntStream.range(0, lake.getFieldCount() - LogColumns.ALL.size()).toArray());
        try {
            LakeTieringFactory<?, ?> plugin =
                    LakeStoragePluginSetUp.fromDataLakeFormat("paimon", null)
                            .createLakeStorage(Configuration.fromMap(catalog.catalogOptions()))
                            .createLakeTieringFactory();
            this.buckets = new Buckets<>(plugin);
        } catch (UnsupportedOperationException e) {
            throw refuse(
                    e,
                    "Cannot tier %s: it needs Fluss's own writer, because %s. Put fluss-lake-paimon into Flink's lib folder.",
                    table.name(),
                    reason);
        }
    }

    public void write(TableBucket bucket, @Nullable String partition, RowPage rows)
            throws IOException {
        LakeWriter<?> writer = buckets.open(bucket, partition);
        FlinkAsFlussRow values = new FlinkAsFlussRow(ownColumns);
        for (int i = 0; i < rows.size(); i++) {
            RowData row = rows.row(i);
            ownColumns.replaceRow(row);
            writer.write(
                    new GenericRecord(
                            row.getLong(offsetField),
                            row.getTimestamp(stampField, stampPrecision).getMillisecond(),
                            changeType(row.getRowKind()),
                            values));
        }
    }

    private static ChangeType changeType(RowKind kind) {
        switch (kind) {
            case UPDATE_BEFORE:
                return ChangeType.UPDATE_BEFORE;
            case UPDATE_AFTER:
                return ChangeType.UPDATE_AFTER;
            case DELETE:
                return ChangeType.DELETE;
            default:
                return ChangeType.INSERT;
        }
    }

    /** Ends the files, and gives Paimon's serialized commit message for each bucket. */
    public List<byte[]> finish() throws IOException {
        return buckets.finish();
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(buckets.open.values());
    }

    /** The plugin has a writer for each bucket. Only it can name the class of their results. */
    private final class Buckets<R> {
        private final LakeTieringFactory<R, ?> plugin;
        private final Map<TableBucket, LakeWriter<R>> open = new LinkedHashMap<>();

        Buckets(LakeTieringFactory<R, ?> plugin) {
            this.plugin = plugin;
        }

        LakeWriter<R> open(TableBucket bucket, @Nullable String partition) throws IOException {
            LakeWriter<R> writer = open.get(bucket);
            if (writer == null) {
                writer =
                        plugin.createLakeWriter(
                                new TieringWriterInitContext(
                                        table.path(), bucket, partition, table.info()));
                open.put(bucket, writer);
            }
            return writer;
        }

        List<byte[]> finish() throws IOException {
            List<byte[]> messages = new ArrayList<>();
            for (LakeWriter<R> writer : open.values()) {
                messages.add(plugin.getWriteResultSerializer().serialize(writer.complete()));
            }
            return messages;
        }
    }
}
