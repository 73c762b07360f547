package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.KeyValueFileStore;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils;
import org.apache.paimon.types.RowType;

/** A key table's store, made as Paimon 2.0 makes it, with the given options and merge function. */
@Internal
public class LineKeyStore extends KeyValueFileStore {
    protected LineKeyStore(
            FileStoreTable table, CoreOptions options, MergeFunctionFactory<KeyValue> engine) {
        super(
                table.fileIO(),
                table.schemaManager(),
                table.schema(),
                table.schema().crossPartitionUpdate(),
                options,
                table.schema().logicalPartitionType(),
                keyType(table),
                table.rowType(),
                PrimaryKeyTableUtils.PrimaryKeyFieldsExtractor.EXTRACTOR,
                engine,
                table.name(),
                table.catalogEnvironment());
    }

    /** The key, as the table's files have it. */
    protected static RowType keyType(FileStoreTable table) {
        return new RowType(
                PrimaryKeyTableUtils.PrimaryKeyFieldsExtractor.EXTRACTOR.keyFields(table.schema()));
    }
}
