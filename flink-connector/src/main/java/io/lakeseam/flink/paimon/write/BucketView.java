package io.lakeseam.flink.paimon.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.deletionvectors.DeletionVectorsIndexFile;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * A fingerprint of what a bucket holds. A writer sends its own with each commit. If the table's
 * differs, another job has changed the bucket since the writer loaded it, be it by a commit or a
 * rollback.
 */
@Internal
public final class BucketView {
    public static final BucketView EMPTY = new BucketView(0, 0, 0);

    /**
     * Each is the sum of the hashes of some files' names, so that files can be added and removed.
     */
    private final long data;

    private final long hashIndex;
    private final long deletionVectors;

    private BucketView(long data, long hashIndex, long deletionVectors) {
        this.data = data;
        this.hashIndex = hashIndex;
        this.deletionVectors = deletionVectors;
    }

    public static BucketView of(List<DataFileMeta> files, List<IndexFileMeta> indexes) {
        return EMPTY.changed(files, List.of(), indexes, List.of());
    }

    /** The view once a writer's changes are in the table. */
    public BucketView after(CommitMessageImpl changes) {
        return changed(
                        changes.newFilesIncrement().newFiles(),
                        changes.newFilesIncrement().deletedFiles(),
                        changes.newFilesIncrement().newIndexFiles(),
                        changes.newFilesIncrement().deletedIndexFiles())
                .changed(
                        changes.compactIncrement().compactAfter(),
                        changes.compactIncrement().compactBefore(),
                        changes.compactIncrement().newIndexFiles(),
                        changes.compactIncrement().deletedIndexFiles());
    }

    private BucketView changed(
            List<DataFileMeta> added,
            List<DataFileMeta> removed,
            List<IndexFileMeta> addedIndexes,
            List<IndexFileMeta> removedIndexes) {
        return new BucketView(
                data + sum(added) - sum(removed),
                index(HashIndexFile.HASH_INDEX, hashIndex, addedIndexes, removedIndexes),
                index(
                        DeletionVectorsIndexFile.DELETION_VECTORS_INDEX,
                        deletionVectors,
                        addedIndexes,
                        removedIndexes));
    }

    private static long sum(List<DataFileMeta> files) {
        return files.stream().mapToLong(file -> hash(file.fileName() + "@" + file.level())).sum();
    }

    /** A bucket's new index replaces its old one. */
    private static long index(
            String type, long old, List<IndexFileMeta> added, List<IndexFileMeta> removed) {
        long replacement = sum(type, added);
        return replacement != 0 ? replacement : old - sum(type, removed);
    }

    private static long sum(String type, List<IndexFileMeta> files) {
        return files.stream()
                .filter(file -> file.indexType().equals(type))
                .mapToLong(file -> hash(file.fileName()))
                .sum();
    }

    private static long hash(String name) {
        UUID digest = UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
        return digest.getMostSignificantBits() ^ digest.getLeastSignificantBits();
    }

    /** The view once another job has added files. */
    public BucketView plus(List<DataFileMeta> files) {
        return changed(files, List.of(), List.of(), List.of());
    }

    public boolean hasSameRows(BucketView other) {
        return data == other.data && hasSameVectors(other);
    }

    public boolean hasSameVectors(BucketView other) {
        return deletionVectors == other.deletionVectors;
    }

    public boolean hasSameHashIndex(BucketView other) {
        return hashIndex == other.hashIndex;
    }

    void writeTo(DataOutput out) throws IOException {
        out.writeLong(data);
        out.writeLong(hashIndex);
        out.writeLong(deletionVectors);
    }

    static BucketView readFrom(DataInput in) throws IOException {
        return new BucketView(in.readLong(), in.readLong(), in.readLong());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof BucketView
                && hasSameRows((BucketView) other)
                && hasSameHashIndex((BucketView) other);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(data);
    }
}
