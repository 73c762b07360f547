package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.TieredLake;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.AppendOnlyFileStore;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.operation.RawFileSplitRead;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.AppendOnlyFileStoreTable;
import org.apache.paimon.table.ExpireSnapshots;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.table.source.StreamDataTableScan;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.RowType;

/**
 * An append table with Lakeseam's file readers. After an ALTER, and in a stream, it skips no
 * buckets by their key, since a row stays in the bucket that the key's type of that time chose, and
 * an ALTER can change that type even while a stream runs.
 */
final class RepairedAppendTable extends AppendOnlyFileStoreTable {
    private static final long serialVersionUID = 1L;

    /** Marks the copy that a stream scans. It is never stored. */
    private static final String STREAMED = "lakeseam.streamed";

    private transient @Nullable AppendOnlyFileStore store;

    /** Whether another schema has a column in a type that must be cast. Null until it is asked. */
    private transient @Nullable Boolean casts;

    RepairedAppendTable(FileStoreTable stock) {
        super(stock.fileIO(), stock.location(), stock.schema(), stock.catalogEnvironment());
    }

    @Override
    public FileStoreTable copy(TableSchema schema) {
        return RepairedTables.of(super.copy(schema));
    }

    @Override
    public FileStoreTable switchToBranch(String branch) {
        return RepairedTables.of(super.switchToBranch(branch));
    }

    @Override
    public AppendOnlyFileStore store() {
        if (store == null) {
            store = new Store(this);
        }
        return store;
    }

    @Override
    public ExpireSnapshots newExpireSnapshots() {
        return LakeOptions.areOfALake(options())
                ? TieredLake.expiryUpToTheSeams(this)
                : super.newExpireSnapshots();
    }

    @Override
    public TableCommitImpl newCommit(String user) {
        return RepairedTables.guarded(super.newCommit(user), this);
    }

    /**
     * Paimon 2.0 answers MIN and MAX by casting the bounds of each file, and after a narrowing cast
     * those need not be its extremes. Without statistics in its splits it reads the rows.
     */
    @Override
    public SnapshotReader newSnapshotReader() {
        if (casts == null) {
            casts =
                    schema().id() > 0
                            && schemaManager().listAll().stream()
                                    .flatMap(old -> old.fields().stream())
                                    .anyMatch(old -> FileReading.needsACast(old, rowType()));
        }
        return casts ? super.newSnapshotReader().dropStats() : super.newSnapshotReader();
    }

    @Override
    public StreamDataTableScan newStreamScan() {
        return options().containsKey(STREAMED)
                ? super.newStreamScan()
                : TableCopies.with(this, Map.of(STREAMED, "true")).newStreamScan();
    }

    /** The columns by which a scan may skip buckets. */
    private static RowType bucketKeyOfScans(FileStoreTable table) {
        boolean neverChanged =
                !table.schema().bucketKeys().isEmpty()
                        && !table.options().containsKey(STREAMED)
                        && table.schema().id() == 0
                        && !table.schemaManager().schemaExists(1);
        return neverChanged ? table.schema().logicalBucketKeyType() : new RowType(List.of());
    }

    @Override
    public TableWriteImpl<InternalRow> newWrite(String user, @Nullable Integer writeId) {
        return StoreInternals.afterEachPrepare(
                RepairedTables.guarded(super.newWrite(user, writeId), this),
                messages -> InterimFiles.drop(messages, this));
    }

    /** Every reader and writer of the table comes from here. */
    private static final class Store extends AppendOnlyFileStore {
        private final FileStoreTable table;

        Store(FileStoreTable table) {
            super(
                    table.fileIO(),
                    table.schemaManager(),
                    table.schema(),
                    new CoreOptions(table.options()),
                    table.schema().logicalPartitionType(),
                    bucketKeyOfScans(table),
                    table.rowType().notNull(),
                    table.name(),
                    table.catalogEnvironment());
            this.table = table;
        }

        @Override
        public RawFileSplitRead newRead() {
            return FileReading.repair(super.newRead(), table, false);
        }

        /** Only the compactor of a table without buckets calls this overload. */
        @Override
        public BaseAppendFileStoreWrite newWrite(String user) {
            if (table.schema().id() > 0) {
                new SchemaHistory(table.fullName(), table).checkCompactable();
            }
            return newWrite(user, null);
        }

        @Override
        public BaseAppendFileStoreWrite newWrite(String user, @Nullable Integer writeId) {
            BaseAppendFileStoreWrite write = super.newWrite(user, writeId);
            FileReading.repair(StoreInternals.appendCompactionReader(write), table, true);
            return write;
        }
    }
}
