package io.lakeseam.flink.paimon.bookmark;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.table.TableName;
import io.lakeseam.flink.testing.LocalTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** This is also the canary for how Paimon's writers pass on a snapshot's {@code nextRowId}. */
class BookmarkFilesTest {
    @TempDir private Path warehouse;
    private LocalTable local;
    private FileStoreTable paimon;

    @BeforeEach
    void create() {
        local = LocalTable.summing(warehouse);
        paimon = local.table.unwrap();
    }

    private static Bookmark at(int position) {
        String context =
                "{\"id\":\"" + position + "\",\"table\":{\"database\":\"shop\",\"name\":\"s\"}}";
        return new Bookmark(
                "nightly", "shop.s", 7, "" + position, context, 3, Map.of("warehouse", "/w"));
    }

    private void moveTo(int position) throws Exception {
        TableCommitter.commitAlone(
                local.table,
                BookmarkMove.between(position == 1 ? null : at(position - 1), at(position)));
    }

    private Bookmarks bookmarks() {
        try (PaimonCatalog catalog =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", warehouse.toString())))) {
            return BookmarkFiles.latest(catalog.table(TableName.parse("shop.t"), Map.of()));
        }
    }

    private Optional<String> position() {
        return bookmarks().find("nightly", "shop.s").map(mark -> mark.id);
    }

    private void writeByPaimon() throws Exception {
        BatchWriteBuilder builder = paimon.newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.write(GenericRow.of(1, 1));
            commit.commit(write.prepareCommit());
        }
    }

    /** Makes the newest snapshot look like that of another writer. */
    private void rewriteNewest(Consumer<ObjectNode> change) throws IOException {
        Snapshot newest = paimon.snapshotManager().latestSnapshot();
        ObjectNode fields = (ObjectNode) Bookmarks.JSON.readTree(newest.toJson());
        change.accept(fields);
        paimon.fileIO()
                .overwriteFileUtf8(
                        paimon.snapshotManager().snapshotPath(newest.id()), fields.toString());
        paimon.snapshotManager().invalidateCache();
    }

    private void keepOnlyTheNewestSnapshot() {
        paimon.newExpireSnapshots()
                .config(
                        ExpireConfig.builder()
                                .snapshotRetainMin(1)
                                .snapshotRetainMax(1)
                                .snapshotMaxDeletes(1000)
                                .build())
                .expire();
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(warehouse.resolve("shop.db/t/lakeseam/bookmarks"))) {
            return files.filter(file -> file.toString().endsWith(".json")).collect(toList());
        }
    }

    private void assertLostUntilReset() throws Exception {
        assertThatThrownBy(this::position).hasMessageContainingAll("shop.t", "sys.reset_bookmark");
        TableCommitter.commitAlone(local.table, BookmarkMove.forgetting("nightly"));
        assertThat(position()).isEmpty();
        assertThat(bookmarks().mayHaveLost("another")).isTrue();
    }

    @Test
    void paimonsOwnCommitsPassThemOn() throws Exception {
        moveTo(1);
        writeByPaimon();
        try (BatchTableCommit commit = paimon.newBatchWriteBuilder().newCommit()) {
            commit.truncateTable();
        }
        keepOnlyTheNewestSnapshot();

        assertThat(position()).contains("1");
    }

    @Test
    void aMoveMustStartWhereTheBookmarkIs() throws Exception {
        moveTo(1);
        moveTo(2);

        assertThatThrownBy(() -> moveTo(2)).hasStackTraceContaining("has moved");
        assertThatThrownBy(() -> moveTo(1)).hasStackTraceContaining("has moved");
        assertThat(position()).contains("2");
    }

    @Test
    void anOldWritersCommitIsLookedPastUntilItsPredecessorExpires() throws Exception {
        moveTo(1);
        writeByPaimon();
        rewriteNewest(snapshot -> snapshot.remove("nextRowId"));
        writeByPaimon();

        assertThat(position()).contains("1");
        keepOnlyTheNewestSnapshot();
        assertLostUntilReset();
    }

    @Test
    void aRollbackToBeforeTheFirstRunLeavesNone() throws Exception {
        writeByPaimon();
        moveTo(1);
        paimon.rollbackTo(1);
        writeByPaimon();

        assertThat(position()).isEmpty();
    }

    @Test
    void aRollbackAsTheLatestIsFollowedBackButNotForward() throws Exception {
        moveTo(1);
        long first = paimon.snapshotManager().latestSnapshot().nextRowId();
        moveTo(2);
        Consumer<ObjectNode> rollback =
                snapshot ->
                        snapshot.put("commitUser", "rollback-to-as-latest-1")
                                .put("nextRowId", first);
        writeByPaimon();
        rewriteNewest(rollback);
        assertThat(position()).contains("1");

        writeByPaimon();
        rewriteNewest(rollback);
        writeByPaimon();
        assertLostUntilReset();
    }

    @Test
    void aFailedRunAfterARollbackOfAnotherJobsCommitLosesNothing() throws Exception {
        moveTo(1);
        writeByPaimon();
        rewriteNewest(snapshot -> snapshot.put("commitUser", "rollback-to-as-latest-1"));
        Snapshot rollback = paimon.snapshotManager().latestSnapshot();
        while (System.currentTimeMillis() <= rollback.timeMillis()) {
            Thread.onSpinWait();
        }
        new BookmarkFiles("shop.t", paimon)
                .write(Optional.of(rollback), List.of(BookmarkMove.between(at(1), at(2))));

        assertThat(position()).contains("1");
    }

    @Test
    void onlyTheFilesThatNothingNamesAreDeleted() throws Exception {
        moveTo(1);
        paimon.createTag("first");
        for (int position = 2; position <= 17; position++) {
            keepOnlyTheNewestSnapshot();
            moveTo(position);
        }

        assertThat(files()).hasSize(3);
        assertThat(position()).contains("17");
        paimon.rollbackTo("first");
        assertThat(position()).contains("1");
    }

    @Test
    void aFileThatIsDamagedOrGoneIsRefused() throws Exception {
        moveTo(1);
        Path file = files().get(0);

        Files.writeString(file, "{\"version\":1,\"bookm");
        assertThatThrownBy(this::position)
                .hasMessageContainingAll("damaged", file.getFileName().toString());
        Files.writeString(file, "{\"version\":2}");
        assertThatThrownBy(this::position).hasMessageContaining("Upgrade Lakeseam");
        Files.delete(file);
        assertLostUntilReset();
    }

    /** This text is never changed: a new version adds its own. */
    @Test
    void versionOneOpensWhole() {
        String released =
                "{\"version\":1,\"bookmarks\":[{\"name\":\"nightly\",\"address\":{\"warehouse\":\"/w\"},"
                        + "\"source_created\":7,\"last_partition_id\":3,\"context\":{\"id\":\"5\",\"table\":{\"database\":\"shop\",\"name\":\"s\"}}}],"
                        + "\"reset_since_loss\":[\"nightly\"]}";

        Bookmarks read = Bookmarks.fromJson("shop.t", released, "1.json");
        assertThat(read.named("nightly")).usingRecursiveComparison().isEqualTo(List.of(at(5)));
        assertThat(read.toJson()).isEqualTo(released);
    }

    @Test
    void aPendingCommitKeepsItsMoves() throws Exception {
        Commit commit =
                new Commit(
                                new Commit.Run("user", "run", 0),
                                1,
                                "token",
                                0,
                                Commit.NO_WATERMARK,
                                Commit.Ending.ONLY,
                                new FileChanges(List.of()))
                        .moving(
                                List.of(
                                        BookmarkMove.between(at(1), at(2)),
                                        BookmarkMove.between(null, at(1)),
                                        BookmarkMove.forgetting("old")));
        Commit.Serializer serializer = new Commit.Serializer();

        assertThat(serializer.deserialize(serializer.getVersion(), serializer.serialize(commit)))
                .usingRecursiveComparison()
                .isEqualTo(commit);
    }
}
