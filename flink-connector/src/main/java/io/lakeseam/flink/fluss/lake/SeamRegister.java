package io.lakeseam.flink.fluss.lake;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import java.io.Serializable;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.exception.LakeTableSnapshotNotExistException;
import org.apache.fluss.fs.FSDataInputStream;
import org.apache.fluss.fs.FsPath;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rpc.messages.CommitLakeTableSnapshotRequest;
import org.apache.fluss.rpc.messages.PbBucketOffset;
import org.apache.fluss.rpc.messages.PbCommitLakeTableSnapshotRespForTable;
import org.apache.fluss.rpc.messages.PbLakeTableOffsetForBucket;
import org.apache.fluss.rpc.messages.PbLakeTableSnapshotInfo;
import org.apache.fluss.rpc.messages.PbLakeTableSnapshotMetadata;
import org.apache.fluss.rpc.messages.PbPrepareLakeTableRespForTable;
import org.apache.fluss.rpc.messages.PbTableOffsets;
import org.apache.fluss.rpc.messages.PrepareLakeTableSnapshotRequest;
import org.apache.fluss.rpc.protocol.ApiError;
import org.apache.fluss.utils.json.TableBucketOffsets;

/**
 * The list in which Fluss pairs a table's lake snapshots with their seams.
 *
 * <p>The seams lie in a file that the coordinator writes to its remote storage. An entry names a
 * snapshot, the file of what has been tiered, and the file of what a read of the snapshot shows.
 * The last entry counts, whatever its snapshot id. There is no compare-and-set, and an entry that
 * is dropped from the list takes its files with it.
 */
@Internal
public final class SeamRegister {
    /** In place of the oldest snapshot whose entry must stay. */
    public static final long KEEP_ALL = -1;

    private final FlussTable table;
    private final FlussCluster cluster;

    public SeamRegister(FlussTable table) {
        this.table = table;
        this.cluster = table.cluster();
    }

    /** The last entry, with what has been tiered. */
    public Seams latest() {
        return ask(admin -> admin.getLatestLakeSnapshot(table.path()));
    }

    /** The last entry that can be read, with what a read of its snapshot shows. */
    public Seams readable() {
        return ask(admin -> admin.getReadableLakeSnapshot(table.path()));
    }

    /** What had been tiered at a snapshot, if that has an entry whose file is still there. */
    public Optional<Map<TableBucket, Long>> at(long snapshotId) {
        return Optional.of(ask(admin -> admin.getLakeSnapshot(table.path(), snapshotId)))
                .filter(entry -> entry.snapshotId > 0)
                .map(entry -> entry.offsets);
    }

    /** Whether a snapshot has an entry whose file is gone. */
    public boolean isDangling(long snapshotId) {
        return ask(admin -> admin.getLakeSnapshot(table.path(), snapshotId)).isDangling;
    }

    private Seams ask(Function<Admin, CompletableFuture<LakeSnapshot>> request) {
        return cluster.call(
                "find the seams of " + table.name(),
                fluss -> {
                    try {
                        LakeSnapshot entry = request.apply(fluss.getAdmin()).get();
                        return new Seams(
                                entry.getSnapshotId(), entry.getTableBucketsOffset(), false);
                    } catch (ExecutionException e) {
                        boolean gone = ErrorTexts.isSeamsFileGone(e);
                        if (gone
                                || Failures.causedBy(e, LakeTableSnapshotNotExistException.class)) {
                            return new Seams(0, Map.of(), gone);
                        }
                        throw e;
                    }
                });
    }

    /** Has the coordinator write exactly these seams to a new file, and gives its path. */
    public String write(Map<TableBucket, Long> seams) {
        return cluster.call(
                "store the seams of " + table.name(),
                fluss -> {
                    PbPrepareLakeTableRespForTable answer =
                            fluss.coordinator()
                                    .prepareLakeTableSnapshot(writing(seams))
                                    .get()
                                    .getPrepareLakeTableRespAt(0);
                    if (answer.hasErrorCode()) {
                        throw ApiError.fromErrorMessage(answer).exception();
                    }
                    return answer.getLakeTableOffsetsPath();
                });
    }

    private PrepareLakeTableSnapshotRequest writing(Map<TableBucket, Long> seams) {
        PrepareLakeTableSnapshotRequest request =
                new PrepareLakeTableSnapshotRequest().setIgnorePreviousTableOffsets(true);
        PbTableOffsets offsets = request.addBucketOffset().setTableId(table.id());
        offsets.setTablePath()
                .setDatabaseName(table.name().database())
                .setTableName(table.name().table());
        seams.forEach(
                (bucket, seam) -> {
                    PbBucketOffset offset =
                            offsets.addBucketOffset()
                                    .setBucketId(bucket.getBucket())
                                    .setLogEndOffset(seam);
                    Optional.ofNullable(bucket.getPartitionId()).ifPresent(offset::setPartitionId);
                });
        return request;
    }

    /** Whether a file of seams is one of this table, and not of an earlier one of its name. */
    public boolean isOwnFile(String file) {
        return file.contains("/" + table.name().table() + "-" + table.id() + "/metadata/");
    }

    /** The seams in a file that has no entry. This needs access to Fluss's remote storage. */
    public Map<TableBucket, Long> read(String file) {
        return cluster.call(
                "read the seams of " + table.name() + " from Fluss's remote storage",
                fluss -> {
                    fluss.prepareRemoteStorage();
                    FsPath path = new FsPath(file);
                    try (FSDataInputStream in = path.getFileSystem().open(path)) {
                        return TableBucketOffsets.fromJsonBytes(in.readAllBytes()).getOffsets();
                    }
                });
    }

    /**
     * Appends an entry. A request that comes twice or late drops no later entry, since Fluss keeps
     * all if it does not find {@code keepFrom}. Fluss's own job asks it to drop all others.
     *
     * @param readable null if a read of the snapshot does not show all that has been tiered
     * @param keepFrom the oldest snapshot whose entry must stay
     * @param moved the buckets whose servers are told that their seams have moved
     */
    public void add(
            long snapshotId,
            String tiered,
            @Nullable String readable,
            long keepFrom,
            Map<TableBucket, Position> moved,
            Runnable beforeEachAttempt) {
        cluster.call(
                "register lake snapshot " + snapshotId + " of " + table.name(),
                fluss -> {
                    beforeEachAttempt.run();
                    CommitLakeTableSnapshotRequest request = new CommitLakeTableSnapshotRequest();
                    PbLakeTableSnapshotMetadata entry =
                            request.addLakeTableSnapshotMetadata()
                                    .setTableId(table.id())
                                    .setSnapshotId(snapshotId)
                                    .setTieredBucketOffsetsFilePath(tiered)
                                    .setEarliestSnapshotIdToKeep(keepFrom);
                    if (readable != null) {
                        entry.setReadableBucketOffsetsFilePath(readable);
                    }
                    if (!moved.isEmpty()) {
                        tell(request.addTablesReq().setSnapshotId(snapshotId), moved);
                    }
                    PbCommitLakeTableSnapshotRespForTable answer =
                            fluss.coordinator()
                                    .commitLakeTableSnapshot(request)
                                    .get()
                                    .getTableRespAt(0);
                    if (answer.hasErrorCode()) {
                        throw ApiError.fromErrorMessage(answer).exception();
                    }
                    return true;
                });
    }

    /**
     * As the other {@code add}, for a caller without a lease. It moves no seam and drops no entry.
     */
    public void add(long snapshotId, String tiered, @Nullable String readable) {
        add(snapshotId, tiered, readable, KEEP_ALL, Map.of(), () -> {});
    }

    private void tell(PbLakeTableSnapshotInfo servers, Map<TableBucket, Position> moved) {
        servers.setTableId(table.id());
        moved.forEach(
                (bucket, position) -> {
                    PbLakeTableOffsetForBucket offset =
                            servers.addBucketsReq()
                                    .setBucketId(bucket.getBucket())
                                    .setLogEndOffset(position.seam)
                                    .setMaxTimestamp(position.stamp);
                    Optional.ofNullable(bucket.getPartitionId()).ifPresent(offset::setPartitionId);
                });
    }

    /** One entry of the list, or with a snapshot id of 0 none. */
    public static final class Seams {
        public final long snapshotId;
        public final Map<TableBucket, Long> offsets;

        /**
         * Whether the entry's file has been deleted, because the entry came after a later one had
         * dropped it. No tiering job gets past that until another entry is added.
         */
        public final boolean isDangling;

        Seams(long snapshotId, Map<TableBucket, Long> offsets, boolean isDangling) {
            this.snapshotId = snapshotId;
            this.offsets = offsets;
            this.isDangling = isDangling;
        }
    }

    /** How far a bucket has been tiered. */
    public static final class Position implements Serializable {
        private static final long serialVersionUID = 1L;

        public final long seam;

        /** The stamp of the last record before the seam, or -1. */
        public final long stamp;

        public Position(long seam, long stamp) {
            this.seam = seam;
            this.stamp = stamp;
        }
    }
}
