package io.lakeseam.flink.paimon.repair;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * Paimon's append writer may compact the result of a compaction that it has not yet reported. It
 * then lists that interim file as both removed and added, which Paimon's commit refuses.
 */
@Internal
public final class InterimFiles {
    private InterimFiles() {}

    /** Takes the interim files out of an append writer's messages, and deletes them. */
    public static void drop(List<CommitMessage> messages, FileStoreTable table) {
        for (CommitMessage message : messages) {
            CompactIncrement compaction = ((CommitMessageImpl) message).compactIncrement();
            Set<DataFileMeta> interim = new HashSet<>(compaction.compactBefore());
            interim.retainAll(compaction.compactAfter());
            for (DataFileMeta file : interim) {
                compaction.compactBefore().remove(file);
                compaction.compactAfter().remove(file);
                DataFilePathFactory paths =
                        table.store()
                                .pathFactory()
                                .createDataFilePathFactory(message.partition(), message.bucket());
                file.collectFiles(paths).forEach(table.fileIO()::deleteQuietly);
            }
        }
    }
}
