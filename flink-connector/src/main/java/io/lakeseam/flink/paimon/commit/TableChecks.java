package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.Snapshot;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.DataFilePathFactories;

/** Checks that a table still has what a job relies on, which Paimon does not before a commit. */
final class TableChecks {
    private TableChecks() {}

    /**
     * Refuses a table that was dropped and created again. A file names its schema by a number,
     * which would mean other columns there.
     */
    static void checkSameTable(SinkTable table) {
        TableSchema planned = table.unwrap().schema();
        SchemaManager schemas = table.unwrap().schemaManager();
        TableSchema stored;
        try {
            stored = schemas.schema(planned.id());
        } catch (RuntimeException e) {
            if (!Failures.causedBy(e, FileNotFoundException.class) || schemas.latest().isEmpty()) {
                throw e;
            }
            stored = null;
        }
        if (stored == null
                || !stored.fields().equals(planned.fields())
                || !stored.primaryKeys().equals(planned.primaryKeys())
                || !stored.partitionKeys().equals(planned.partitionKeys())
                || !stored.bucketKeys().equals(planned.bucketKeys())
                || (stored.numBuckets() > 0) != (planned.numBuckets() > 0)) {
            throw refuse(
                    "Cannot go on writing %s: it has been dropped and created again, with other columns or keys, since this job was planned. Start the job afresh.",
                    table);
        }
    }

    /**
     * Refuses to go on with a job without checkpoints that has restarted, if the snapshot that
     * would show its earlier commit may have expired.
     */
    static void checkEarlierAttemptShows(SinkTable table, SnapshotWriter snapshots) {
        Snapshot earliest = table.unwrap().snapshotManager().earliestSnapshot();
        if (earliest != null
                && earliest.id() > Snapshot.FIRST_SNAPSHOT_ID
                && earliest.timeMillis() > table.plannedMillis()
                && snapshots.latest().isEmpty()) {
            throw refuse(
                    "Cannot write %s: this job has restarted, and all snapshots from before its start have expired, so it cannot be told whether it has committed its rows already. Look for them in the table, and run the job again if they are missing. Raise snapshot.time-retained above the job's running time.",
                    table);
        }
    }

    /** Whether all files of a compaction still exist. Orphan clean-up may have deleted them. */
    static boolean areWhole(SinkTable table, FileChanges changes) throws IOException {
        DataFilePathFactories paths =
                new DataFilePathFactories(table.unwrap().store().pathFactory());
        for (CommitMessageImpl message : changes.all()) {
            DataFilePathFactory bucket = paths.get(message.partition(), message.bucket());
            List<DataFileMeta> added = new ArrayList<>(message.newFilesIncrement().newFiles());
            added.addAll(message.newFilesIncrement().changelogFiles());
            added.addAll(message.compactIncrement().compactAfter());
            for (DataFileMeta file : added) {
                if (!table.unwrap().fileIO().exists(bucket.toPath(file))) {
                    return false;
                }
            }
        }
        return true;
    }
}
