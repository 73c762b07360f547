package io.lakeseam.flink.paimon.write;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static java.util.stream.Collectors.toUnmodifiableList;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.io.DataInputDeserializer;
import org.apache.paimon.io.DataOutputSerializer;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.CommitMessageSerializer;

/** The files that writers have added and compacted, in the order they did so. */
@Internal
public final class FileChanges {
    private final List<CommitMessageImpl> messages;

    /** What each bucket held before these changes, as its writer saw it. It may be unknown. */
    private final Map<BucketId, BucketView> views;

    public FileChanges(List<CommitMessage> messages) {
        this(messages, Map.of());
    }

    public FileChanges(List<? extends CommitMessage> messages, Map<BucketId, BucketView> views) {
        this.messages =
                messages.stream().map(CommitMessageImpl.class::cast).collect(toUnmodifiableList());
        this.views = new HashMap<>(views);
        this.views.keySet().retainAll(buckets());
    }

    /**
     * Joins changes in their order. A bucket is in two parts if a checkpoint was aborted between
     * them. If its writer loaded it anew there, its view becomes unknown.
     */
    public static FileChanges concat(List<FileChanges> parts) {
        List<CommitMessage> messages = new ArrayList<>();
        Map<BucketId, BucketView> views = new HashMap<>();
        Map<BucketId, BucketView> reached = new HashMap<>();
        Set<BucketId> seen = new HashSet<>();
        for (FileChanges part : parts) {
            for (BucketId bucket : part.buckets()) {
                BucketView view = part.views.get(bucket);
                if (seen.add(bucket) && view != null) {
                    views.put(bucket, view);
                } else if (view == null || !view.equals(reached.get(bucket))) {
                    views.remove(bucket);
                }
            }
            reached.putAll(part.viewsAfter());
            messages.addAll(part.messages);
        }
        return new FileChanges(messages, views);
    }

    public Optional<BucketView> view(BucketId bucket) {
        return Optional.ofNullable(views.get(bucket));
    }

    /** What the buckets hold once these changes are in the table. */
    public Map<BucketId, BucketView> viewsAfter() {
        Map<BucketId, BucketView> after = new HashMap<>(views);
        for (CommitMessageImpl message : messages) {
            after.computeIfPresent(BucketId.of(message), (bucket, view) -> view.after(message));
        }
        return after;
    }

    public List<CommitMessage> messages() {
        return List.copyOf(messages);
    }

    public boolean isEmpty() {
        return messages.isEmpty();
    }

    public long newBytes() {
        return newFiles().mapToLong(DataFileMeta::fileSize).sum();
    }

    public long newRows() {
        return newFiles().mapToLong(DataFileMeta::rowCount).sum();
    }

    private Stream<DataFileMeta> newFiles() {
        return messages.stream()
                .flatMap(message -> message.newFilesIncrement().newFiles().stream());
    }

    /** What goes into the APPEND snapshot. */
    public FileChanges appends() {
        return withoutCompactions(bucket -> true);
    }

    public FileChanges withoutCompactions(Predicate<BucketId> of) {
        UnaryOperator<CommitMessageImpl> newRows =
                both -> with(both, both.newFilesIncrement(), CompactIncrement.emptyIncrement());
        return keep(both -> of.test(BucketId.of(both)) ? newRows.apply(both) : both, views);
    }

    /** What goes into the COMPACT snapshot, which follows the APPEND one. */
    public FileChanges compactions() {
        Map<BucketId, BucketView> appended = new HashMap<>(views);
        appended.putAll(appends().viewsAfter());
        return keep(
                both -> with(both, DataIncrement.emptyIncrement(), both.compactIncrement()),
                appended);
    }

    public FileChanges only(Predicate<BucketId> buckets) {
        return new FileChanges(
                messages.stream()
                        .filter(message -> buckets.test(BucketId.of(message)))
                        .collect(toList()),
                views);
    }

    private static CommitMessageImpl with(
            CommitMessageImpl bucket, DataIncrement data, CompactIncrement compaction) {
        return new CommitMessageImpl(
                bucket.partition(), bucket.bucket(), bucket.totalBuckets(), data, compaction);
    }

    public Set<BucketId> buckets() {
        return messages.stream().map(BucketId::of).collect(toSet());
    }

    private FileChanges keep(
            UnaryOperator<CommitMessageImpl> half, Map<BucketId, BucketView> before) {
        return new FileChanges(
                messages.stream().map(half).filter(message -> !message.isEmpty()).collect(toList()),
                before);
    }

    /** The messages as the class that shows their files. */
    public List<CommitMessageImpl> all() {
        return messages;
    }

    /**
     * Paimon's own format, after its version. Paimon reads its older ones. Each message's view
     * follows, if it is known.
     */
    public byte[] toBytes() throws IOException {
        CommitMessageSerializer serializer = new CommitMessageSerializer();
        DataOutputSerializer out = new DataOutputSerializer(1024);
        out.writeInt(serializer.getVersion());
        serializer.serializeList(messages(), out);
        for (CommitMessage message : messages) {
            BucketView view = views.get(BucketId.of(message));
            out.writeBoolean(view != null);
            if (view != null) {
                view.writeTo(out);
            }
        }
        return out.getCopyOfBuffer();
    }

    /** Reads single commit messages that Paimon has serialized in its current version. */
    public static FileChanges ofMessages(List<byte[]> serialized) throws IOException {
        CommitMessageSerializer serializer = new CommitMessageSerializer();
        List<CommitMessage> messages = new ArrayList<>();
        for (byte[] message : serialized) {
            messages.add(serializer.deserialize(serializer.getVersion(), message));
        }
        return new FileChanges(messages);
    }

    public static FileChanges fromBytes(byte[] bytes) throws IOException {
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        List<CommitMessage> messages =
                new CommitMessageSerializer().deserializeList(in.readInt(), in);
        Map<BucketId, BucketView> views = new HashMap<>();
        for (CommitMessage message : messages) {
            // Version 1 of a commit ends before the views.
            if (in.available() > 0 && in.readBoolean()) {
                views.put(BucketId.of(message), BucketView.readFrom(in));
            }
        }
        return new FileChanges(messages, views);
    }
}
