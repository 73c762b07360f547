package io.lakeseam.flink.paimon.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.Optional;
import org.apache.paimon.fs.Path;

/**
 * The last checkpoint that a commit user has begun to commit, in a small file in the table's
 * folder. The user's snapshots say more, so it is read only when they have all expired.
 */
final class Progress {
    final long checkpoint;
    final String job;
    final String committer;

    Progress(long checkpoint, String job, String committer) {
        this.checkpoint = checkpoint;
        this.job = job;
        this.committer = committer;
    }

    private static Path path(SinkTable table, String user) {
        return new Path(
                table.unwrap().location(), "lakeseam/progress-" + URLEncoder.encode(user, UTF_8));
    }

    void write(SinkTable table, String user) throws IOException {
        table.filesForWriting()
                .overwriteFileUtf8(path(table, user), checkpoint + "\t" + job + "\t" + committer);
    }

    /** Empty if the user has committed nothing, or if a crash has cut the file short. */
    static Optional<Progress> read(SinkTable table, String user) throws IOException {
        return table.unwrap()
                .fileIO()
                .readOverwrittenFileUtf8(path(table, user))
                .map(text -> text.split("\t", -1))
                .filter(fields -> fields.length == 3)
                .map(fields -> new Progress(Long.parseLong(fields[0]), fields[1], fields[2]));
    }
}
