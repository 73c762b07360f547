package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.SnapshotCommit;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.PartitionIndex;
import org.apache.paimon.io.KeyValueFileWriterFactory;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.operation.FileStoreCommit;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.utils.JsonSerdeUtil;
import org.apache.paimon.utils.SnapshotManager;

/** Lets Lakeseam into steps of Paimon's that have no interface, such as those of a commit. */
@Internal
public final class PaimonHooks {
    private PaimonHooks() {}

    /**
     * Runs a check before each of Paimon's attempts to make a snapshot. The attempt succeeds only
     * if no snapshot follows the one that was checked, so the check is part of the compare-and-set.
     * What it throws ends the commit.
     *
     * @param check gets the snapshot that the attempt builds on, or empty for a new table
     */
    public static void beforeEachAttempt(
            TableCommitImpl commit, Consumer<Optional<Snapshot>> check) {
        Object store = StoreInternals.get(commit, "commit");
        SnapshotManager real = (SnapshotManager) StoreInternals.get(store, "snapshotManager");
        StoreInternals.set(
                store,
                "snapshotManager",
                new SnapshotManager(real.fileIO(), real.tablePath(), real.branch(), null, null) {
                    private static final long serialVersionUID = 1L;

                    @Override
                    public @Nullable Snapshot latestSnapshot() {
                        Snapshot base = real.latestSnapshot();
                        check.accept(Optional.ofNullable(base));
                        return base;
                    }

                    @Override
                    public @Nullable Long latestSnapshotId() {
                        return real.latestSnapshotId();
                    }
                });
    }

    /** Shows the checkpoints among which Paimon looks for those that it has committed already. */
    @SuppressWarnings("unchecked") // A stream's commit is given no other list.
    public static void beforeEachFilter(
            TableCommitImpl commit, Consumer<List<ManifestCommittable>> step) {
        StoreInternals.beforeEachCall(
                commit,
                "commit",
                FileStoreCommit.class,
                List.class,
                list -> step.accept((List<ManifestCommittable>) list));
    }

    /** Shows the messages of each commit to a step that may remove some of them. */
    public static void beforeEachCommit(
            TableCommitImpl commit, Consumer<List<CommitMessage>> step) {
        StoreInternals.beforeEachCall(
                commit,
                "commit",
                FileStoreCommit.class,
                ManifestCommittable.class,
                changes -> step.accept(changes.fileCommittables()));
    }

    /**
     * Runs a check on each snapshot whose manifests are written, before the store or the catalog's
     * server gets it. What the check throws ends the commit.
     */
    public static void beforeEachSnapshot(TableCommitImpl commit, Consumer<Snapshot> check) {
        StoreInternals.beforeEachCall(
                StoreInternals.get(commit, "commit"),
                "snapshotCommit",
                SnapshotCommit.class,
                Snapshot.class,
                check);
    }

    /**
     * Lets a step set the {@code nextRowId} of each snapshot, before the store or the catalog's
     * server gets it. The step gives nothing to leave the snapshot as it is.
     */
    public static void setNextRowIds(
            TableCommitImpl commit, Function<Snapshot, OptionalLong> step) {
        StoreInternals.changeEachCall(
                StoreInternals.get(commit, "commit"),
                "snapshotCommit",
                SnapshotCommit.class,
                Snapshot.class,
                snapshot -> {
                    OptionalLong value = step.apply(snapshot);
                    if (value.isEmpty()) {
                        return snapshot;
                    }
                    // The constructor differs between Paimon's releases, and the JSON does not.
                    ObjectNode fields = JsonSerdeUtil.fromJson(snapshot.toJson(), ObjectNode.class);
                    return Snapshot.fromJson(fields.put("nextRowId", value.getAsLong()).toString());
                });
    }

    /** Lets a key table's file writers use a format that Paimon's class loader cannot find. */
    @SuppressWarnings("unchecked") // The field has this type.
    public static void addFormat(KeyValueFileWriterFactory writers, FileFormat format) {
        ((Map<String, FileFormat>) StoreInternals.get(writers, "formatContext", "formatFactory"))
                .put(format.getFormatIdentifier(), format);
    }

    /** The index of a partition for which an assigner has just assigned a key. */
    public static PartitionIndex indexOf(HashBucketAssigner assigner, BinaryRow partition) {
        Map<?, ?> indexes = (Map<?, ?>) StoreInternals.get(assigner, "partitionIndex");
        return (PartitionIndex) requireNonNull(indexes.get(partition));
    }
}
