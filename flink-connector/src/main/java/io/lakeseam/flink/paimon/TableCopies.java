package io.lakeseam.flink.paimon;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.options.MemorySize;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.utils.SegmentsCache;

/** Copies of a Paimon table with options that only this process sees. */
@Internal
public final class TableCopies {
    private TableCopies() {}

    /** Unlike Paimon's own copy, this does not validate the options. */
    public static FileStoreTable with(FileStoreTable table, Map<String, String> changes) {
        Map<String, String> options = new HashMap<>(table.options());
        options.putAll(changes);
        return table.copy(table.schema().copy(options));
    }

    /** Has a table keep its small manifests. Each bucket in one takes at least a page of 1 KB. */
    public static void cacheManifests(FileStoreTable table, long bytes) {
        table.setManifestCache(new SegmentsCache<>(1 << 10, new MemorySize(bytes), 1 << 20));
    }

    public static FileStoreTable withDeletionVectors(FileStoreTable table, boolean enabled) {
        return with(
                table,
                Map.of(CoreOptions.DELETION_VECTORS_ENABLED.key(), Boolean.toString(enabled)));
    }

    /** One of Paimon's plain tables in the same folder, reached through another file system. */
    public static FileStoreTable over(FileIO files, FileStoreTable table, TableSchema schema) {
        return FileStoreTableFactory.createWithoutFallbackBranch(
                files, table.location(), schema, new Options(), table.catalogEnvironment());
    }
}
