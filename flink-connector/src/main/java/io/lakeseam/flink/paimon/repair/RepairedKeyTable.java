package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.compat.DeletedLookups;
import io.lakeseam.flink.compat.LineKeyStore;
import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.KeyValueFileStore;
import org.apache.paimon.io.KeyValueFileReaderFactory;
import org.apache.paimon.mergetree.compact.LookupMergeFunction;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.operation.MergeFileSplitRead;
import org.apache.paimon.operation.RawFileSplitRead;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.ExpireSnapshots;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyFileStoreTable;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.utils.UserDefinedSeqComparator;

/** A key table with Lakeseam's file readers, comparators and nested_update. */
final class RepairedKeyTable extends PrimaryKeyFileStoreTable {
    private static final long serialVersionUID = 1L;

    private transient @Nullable KeyValueFileStore store;

    RepairedKeyTable(FileStoreTable stock) {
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
    public KeyValueFileStore store() {
        if (store == null) {
            Map<String, String> own = new HashMap<>(options());
            if (CountLimits.areSet(own)
                    || Removals.areSet(own)
                    || Comparators.descend(new CoreOptions(own))) {
                // Paimon's sink would first merge the rows with its own function and comparator.
                own.remove(CoreOptions.LOCAL_MERGE_BUFFER_SIZE.key());
            }
            CoreOptions options = new CoreOptions(own);
            store = new Store(this, options, Store.engine(this, options));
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
        return StaleCheckpoints.guarded(
                RepairedTables.guarded(super.newCommit(user), this), this, user);
    }

    @Override
    public TableWriteImpl<KeyValue> newWrite(String user, @Nullable Integer writeId) {
        return StaleBuckets.guarded(
                RepairedTables.guarded(super.newWrite(user, writeId), this), this, user);
    }

    @Override
    public LocalTableQuery newLocalTableQuery() {
        LocalTableQuery query = super.newLocalTableQuery();
        StoreInternals.replaceKeyOrder(query, () -> Comparators.ofKeys(this));
        return query;
    }

    /** Every reader and writer of the table comes from here. */
    private static final class Store extends LineKeyStore {
        private final FileStoreTable table;
        private final CoreOptions plain;
        private final MergeFunctionFactory<KeyValue> engine;

        Store(FileStoreTable table, CoreOptions plain, MergeFunctionFactory<KeyValue> engine) {
            super(table, forWriters(table, plain), engine);
            this.table = table;
            this.plain = plain;
            this.engine = engine;
            StoreInternals.replaceKeyOrder(this, () -> Comparators.ofKeys(table));
        }

        static MergeFunctionFactory<KeyValue> engine(FileStoreTable table, CoreOptions options) {
            MergeFunctionFactory<KeyValue> engine = RepairedTables.mergeEngine(table);
            if (CountLimits.areSet(table.options())) {
                engine =
                        RepairedTables.adjusted(
                                engine, merge -> new CountLimits.Guard(merge, table));
            }
            if (Removals.areSet(table.options())) {
                engine = RepairedTables.adjusted(engine, merge -> new Removals.Guard(merge, table));
            }
            return options.needLookup()
                    ? LookupMergeFunction.wrap(engine, options, keyType(table), table.rowType())
                    : engine;
        }

        private static CoreOptions forWriters(FileStoreTable table, CoreOptions plain) {
            Map<String, String> options = new HashMap<>(plain.toMap());
            if (PaimonTypes.holds(
                    table.schema().logicalPrimaryKeysType(),
                    type -> type.is(DataTypeFamily.BINARY_STRING))) {
                // Paimon's sorted lookup files, the default, cannot compare binary keys.
                options.putIfAbsent("lookup.local-file-type", "hash");
            }
            if ((CountLimits.areSet(options) || Removals.areSet(options)) && !plain.needLookup()) {
                // A compaction that leaves the oldest files out does not know which nested keys
                // are held, and would drop their updates at the limit. It would also merge a
                // deletion away while the deleted row is still there.
                options.put(CoreOptions.COMPACTION_MAX_SIZE_AMPLIFICATION_PERCENT.key(), "0");
                options.remove(CoreOptions.COMPACTION_FORCE_UP_LEVEL_0.key());
            }
            return Comparators.withOwnSequenceOrder(options);
        }

        @Override
        public CoreOptions options() {
            return plain;
        }

        @Override
        public MergeFileSplitRead newRead() {
            KeyValueFileReaderFactory.Builder files = newReaderFactoryBuilder();
            return new MergeFileSplitRead(
                    plain,
                    table.schema(),
                    keyType(table),
                    table.rowType(),
                    newKeyComparator(),
                    engine,
                    files) {
                @Override
                public @Nullable UserDefinedSeqComparator createUdsComparator() {
                    return Comparators.ofSequence(files.readValueType(), plain);
                }
            };
        }

        @Override
        public RawFileSplitRead newBatchRawFileRead() {
            return FileReading.repair(super.newBatchRawFileRead(), table, false);
        }

        @Override
        public KeyValueFileReaderFactory.Builder newReaderFactoryBuilder() {
            return FileReading.repair(super.newReaderFactoryBuilder(), table, false);
        }

        @Override
        public AbstractFileStoreWrite<KeyValue> newWrite(String user, @Nullable Integer writeId) {
            AbstractFileStoreWrite<KeyValue> write = super.newWrite(user, writeId);
            FileReading.repair(StoreInternals.compactionReaders(write), table, true);
            if (plain.deletionVectorsEnabled()) {
                DeletedLookups.hideFrom(write);
            }
            return write;
        }
    }
}
