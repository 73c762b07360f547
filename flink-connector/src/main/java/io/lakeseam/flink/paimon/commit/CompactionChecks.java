package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.DataFilePathFactories;

/** Checks that Paimon does not make before it commits a compaction that has waited. */
final class CompactionChecks {
    private CompactionChecks() {}

    /** Whether all files of a compaction still exist. Orphan clean-up may have deleted them. */
    static boolean areWhole(SinkTable table, FileChanges changes) throws IOException {
        DataFilePathFactories paths =
                new DataFilePathFactories(table.unwrap().store().pathFactory());
        for (CommitMessage message : changes.messages()) {
            DataFilePathFactory bucket = paths.get(message.partition(), message.bucket());
            for (DataFileMeta file :
                    ((CommitMessageImpl) message).compactIncrement().compactAfter()) {
                if (!table.unwrap().fileIO().exists(bucket.toPath(file))) {
                    return false;
                }
            }
        }
        return true;
    }
}
