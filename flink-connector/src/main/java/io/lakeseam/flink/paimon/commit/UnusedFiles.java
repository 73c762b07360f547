package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.write.FileChanges;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.FileStorePathFactory;

/** Deletes the files of changes that are certain never to be in a snapshot. */
@Internal
public final class UnusedFiles {
    private UnusedFiles() {}

    /**
     * Paimon's own abort also deletes a file that a compaction has only moved to another level,
     * which the table still has.
     */
    public static void delete(FileStoreTable table, FileChanges changes) {
        FileStorePathFactory paths = table.store().pathFactory();
        for (CommitMessageImpl message : changes.all()) {
            DataIncrement data = message.newFilesIncrement();
            CompactIncrement compaction = message.compactIncrement();
            Set<String> inputs =
                    compaction.compactBefore().stream()
                            .map(DataFileMeta::fileName)
                            .collect(toSet());
            List<DataFileMeta> written = new ArrayList<>(compaction.compactAfter());
            written.removeIf(file -> inputs.contains(file.fileName()));
            written.addAll(compaction.changelogFiles());
            written.addAll(data.newFiles());
            written.addAll(data.changelogFiles());
            DataFilePathFactory bucket =
                    paths.createDataFilePathFactory(message.partition(), message.bucket());
            written.forEach(file -> table.fileIO().deleteFilesQuietly(file.collectFiles(bucket)));
            for (IndexFileMeta index : compaction.newIndexFiles()) {
                table.fileIO()
                        .deleteQuietly(
                                paths.indexFileFactory(message.partition(), message.bucket())
                                        .toPath(index));
            }
        }
    }
}
