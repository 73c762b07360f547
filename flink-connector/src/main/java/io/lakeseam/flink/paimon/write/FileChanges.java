package io.lakeseam.flink.paimon.write;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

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
    private final List<CommitMessage> messages;

    /** What each bucket held before these changes, as its writer saw it. It may be unknown. */
    private final Map<BucketId, BucketView> views;

    public FileChanges(List<CommitMessage> messages) {
        this(messages, Map.of());
    }

    public FileChanges(List<CommitMessage> messages, Map<BucketId, BucketView> views) {
        this.messages = List.copyOf(messages);
        this.views = new HashMap<>(views);
        this.views.keySet().retainAll(buckets());
    }

    /**
     * A bucket is in two parts if a checkpoint was aborted between them. Its writer may have loaded
     * it anew there.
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
        all().forEach(
                        message ->
                                after.computeIfPresent(
                                        BucketId.of(message),
                                        (bucket, view) -> view.after(message)));
        return after;
    }

    public List<CommitMessage> messages() {
        return messages;
    }

    public boolean isEmpty() {
        return messages.isEmpty();
    }

    public long newBytes() {
        return all().flatMap(message -> message.newFilesIncrement().newFiles().stream())
                .mapToLong(DataFileMeta::fileSize)
                .sum();
    }

    /** What goes into the APPEND snapshot. */
    public FileChanges appends() {
        return withoutCompactions(bucket -> true);
    }

    public FileChanges withoutCompactions(Predicate<BucketId> of) {
        return keep(
                all ->
                        of.test(BucketId.of(all))
                                ? with(
                                        all,
                                        all.newFilesIncrement(),
                                        CompactIncrement.emptyIncrement())
                                : all,
                views);
    }

    /** What goes into the COMPACT snapshot, which follows the APPEND one. */
    public FileChanges compactions() {
        return keep(
                all -> with(all, DataIncrement.emptyIncrement(), all.compactIncrement()),
                appends().viewsAfterOr(views));
    }

    private Map<BucketId, BucketView> viewsAfterOr(Map<BucketId, BucketView> unchanged) {
        Map<BucketId, BucketView> after = new HashMap<>(unchanged);
        after.putAll(viewsAfter());
        return after;
    }

    public FileChanges only(Predicate<BucketId> buckets) {
        return new FileChanges(
                all().filter(message -> buckets.test(BucketId.of(message))).collect(toList()),
                views);
    }

    private static CommitMessageImpl with(
            CommitMessageImpl bucket, DataIncrement data, CompactIncrement compaction) {
        return new CommitMessageImpl(
                bucket.partition(), bucket.bucket(), bucket.totalBuckets(), data, compaction);
    }

    public Set<BucketId> buckets() {
        return all().map(BucketId::of).collect(toSet());
    }

    private FileChanges keep(
            UnaryOperator<CommitMessageImpl> half, Map<BucketId, BucketView> before) {
        return new FileChanges(
                all().map(half).filter(message -> !message.isEmpty()).collect(toList()), before);
    }

    public Stream<CommitMessageImpl> all() {
        return messages.stream().map(CommitMessageImpl.class::cast);
    }

    /**
     * Paimon's own format, after its version. Paimon reads its older ones. Each message's view
     * follows, if it is known.
     */
    public byte[] toBytes() throws IOException {
        CommitMessageSerializer serializer = new CommitMessageSerializer();
        DataOutputSerializer out = new DataOutputSerializer(1024);
        out.writeInt(serializer.getVersion());
        serializer.serializeList(messages, out);
        for (CommitMessage message : messages) {
            BucketView view = views.get(BucketId.of(message));
            out.writeBoolean(view != null);
            if (view != null) {
                view.writeTo(out);
            }
        }
        return out.getCopyOfBuffer();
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
