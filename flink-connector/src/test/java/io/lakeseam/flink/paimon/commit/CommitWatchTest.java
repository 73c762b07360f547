package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.testing.LocalTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileIOLoader;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.table.sink.CommitMessage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A rival that found the same snapshot id free replaces our snapshot, as it can on S3. */
class CommitWatchTest {
    private static final Commit.Run RUN = new Commit.Run("user", "run", 0);
    private static Runnable afterSnapshot = () -> {};

    @TempDir private java.nio.file.Path warehouse;
    private LocalTable local;

    @BeforeEach
    void create() {
        afterSnapshot = () -> {};
        local =
                new LocalTable(
                        warehouse,
                        "s3disk:",
                        Map.of(
                                "commit.max-retries",
                                "1",
                                "num-sorted-run.compaction-trigger",
                                "2"));
    }

    private TableCommitter committer(long restored) {
        return new TableCommitter(
                local.table, "job", null, restored, null, new String[] {warehouse.toString()});
    }

    private Commit commit(long checkpoint, FileChanges files) {
        return new Commit(
                RUN,
                checkpoint,
                "token " + checkpoint,
                local.table.latestSnapshotId(),
                Commit.NO_WATERMARK,
                Commit.Ending.MORE,
                files);
    }

    private FileChanges row(long checkpoint, int key) throws Exception {
        return local.write(RUN.user, checkpoint, GenericRowData.of(key, key));
    }

    /** Puts a copy of the snapshot before in a snapshot's place. */
    private void replace(long id) {
        java.nio.file.Path folder = warehouse.resolve("shop.db/t/snapshot");
        try {
            Files.writeString(
                    folder.resolve("snapshot-" + id),
                    Files.readString(folder.resolve("snapshot-" + (id - 1)))
                            .replace("\"id\" : " + (id - 1), "\"id\" : " + id)
                            .replace("\"user\"", "\"rival\""));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Commits two rows, and gives a compaction of them. */
    private FileChanges compactionOfTwoRows(TableCommitter committer) throws Exception {
        committer.commit(commit(1, row(1, 1)));
        FileChanges second = row(2, 2);
        committer.commit(commit(2, second.appends()));
        assertThat(second.compactions().isEmpty()).isFalse();
        return second.compactions();
    }

    @Test
    void rowsThatAreReplacedBeforeTheirCompactionAreCommittedAgain() throws Exception {
        Commit pending;
        try (TableCommitter committer = committer(0)) {
            List<CommitMessage> both = new ArrayList<>(compactionOfTwoRows(committer).messages());
            both.addAll(row(3, 3).appends().messages());
            pending = commit(3, new FileChanges(both));
            afterSnapshot =
                    () -> {
                        afterSnapshot = () -> {};
                        replace(3);
                    };
            assertThatThrownBy(() -> committer.commit(pending))
                    .hasMessageContainingAll("replaced snapshot 3", "loses nothing");
        }
        try (TableCommitter restarted = committer(3)) {
            restarted.commit(pending);
        }
        assertThat(local.readByPaimon()).containsExactlyInAnyOrder("1=1", "2=2", "3=3");
    }

    @Test
    void rowsThatAreReplacedLaterStopTheJob() throws Exception {
        try (TableCommitter committer = committer(0)) {
            compactionOfTwoRows(committer);
            replace(2);
            assertThatThrownBy(() -> committer.commit(commit(3, row(3, 3))))
                    .hasMessageContainingAll("replaced snapshot 2", "rows of checkpoint 2");
        }
    }

    @Test
    void aCompactionThatIsReplacedLaterCostsARestart() throws Exception {
        try (TableCommitter committer = committer(0)) {
            committer.commit(commit(3, compactionOfTwoRows(committer)));
            replace(3);
            assertThatThrownBy(() -> committer.commit(commit(4, row(4, 4))))
                    .hasMessageContainingAll("replaced snapshot 3", "loses nothing");
        }
    }

    /** Like Hadoop's S3A under Paimon 1.3, it is an object store only by its scheme. */
    public static final class Loader implements FileIOLoader {
        private static final long serialVersionUID = 1L;

        @Override
        public String getScheme() {
            return "s3disk";
        }

        @Override
        public FileIO load(Path path) {
            return new Disk();
        }
    }

    private static final class Disk extends LocalFileIO {
        private static final long serialVersionUID = 1L;

        @Override
        public boolean rename(Path from, Path to) throws IOException {
            boolean renamed = super.rename(from, to);
            if (to.getName().startsWith("snapshot-")) {
                afterSnapshot.run();
            }
            return renamed;
        }
    }
}
