package io.lakeseam.flink.paimon.write;

import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.IndexFilePathFactories;

/**
 * Reads an index manifest once. It lists the whole table, and Paimon would read it again for each
 * partition that a writer opens.
 */
@Internal
public final class CachedIndexFiles extends IndexFileHandler {
    private @Nullable String manifest;
    private Map<BinaryRow, List<IndexManifestEntry>> entries = Map.of();

    public CachedIndexFiles(FileStoreTable table) {
        super(
                table.fileIO(),
                table.snapshotManager(),
                table.store().indexManifestFileFactory().create(),
                new IndexFilePathFactories(table.store().pathFactory()),
                table.coreOptions().dvIndexFileTargetSize(),
                table.coreOptions().deletionVectorBitmap64());
    }

    @Override
    public synchronized List<IndexManifestEntry> scanEntries(
            Snapshot snapshot, String indexType, BinaryRow partition) {
        String name = snapshot.indexManifest();
        if (!Objects.equals(name, manifest)) {
            entries =
                    name == null
                            ? Map.of()
                            : readManifest(name).stream()
                                    .collect(groupingBy(IndexManifestEntry::partition));
            manifest = name;
        }
        List<IndexManifestEntry> found =
                new ArrayList<>(entries.getOrDefault(partition, List.of()));
        found.removeIf(entry -> !entry.indexFile().indexType().equals(indexType));
        return found;
    }
}
