package io.lakeseam.flink.scan.plan;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.table.TableLayout;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.types.StringValue;
import org.apache.paimon.utils.BinPacking;

/** One reader's share of one bucket: lake parts in a fixed order, and then perhaps the tail. */
@Internal
public final class BucketWork {
    /** A position has 19 bits for its stage, and the tail takes two stages. */
    public static final int MAX_PARTS = (1 << 19) - 3;

    /** A rough size of one log record, to weigh a tail against files. */
    private static final long BYTES_PER_OFFSET = 100;

    /** Is added to the code of the tail's use in a checkpoint, if a range of records follows. */
    private static final int HAS_RECORDS = 16;

    /** What a work does with its tail. */
    public enum TailUse {
        /** Masks the lake, and then gives the last row of each key that has not been deleted. */
        FOLD(0),
        /** Only masks the lake. Another share of the bucket gives the tail's rows. */
        MASK(1),
        /** Gives every record as it is. */
        REPLAY(2),
        /** Gives the rows of the KV snapshot, and then every record as it is. There is no lake. */
        SNAPSHOT_THEN_REPLAY(3),

        /** Gives the last record of each key, also if that is a deletion. */
        NET(4);

        /** Stands for the constant in checkpoints. */
        private final int code;

        TailUse(int code) {
            this.code = code;
        }

        static TailUse ofCode(int code) {
            return Stream.of(values()).filter(use -> use.code == code).findFirst().orElseThrow();
        }

        /** Whether the log's records are given one by one, old rows of updates included. */
        public boolean replays() {
            return this == REPLAY || this == SNAPSHOT_THEN_REPLAY;
        }

        /** The use that gives a table's rows, and not its changes. */
        static TailUse forRowsOf(TableLayout layout) {
            return layout.hasPrimaryKey() ? FOLD : REPLAY;
        }
    }

    private final long schemaId;
    private final @Nullable String partition;
    private final int bucket;
    private final int bucketCount;
    private final List<LakePart> parts;
    private final @Nullable Tail tail;
    private final TailUse use;
    private final @Nullable RecordRange records;

    public BucketWork(
            long schemaId,
            @Nullable String partition,
            int bucket,
            int bucketCount,
            List<LakePart> parts,
            @Nullable Tail tail,
            TailUse use) {
        this.records = null;
        this.schemaId = schemaId;
        this.partition = partition;
        this.bucket = bucket;
        this.bucketCount = bucketCount;
        this.parts = List.copyOf(parts);
        this.tail = tail;
        this.use = use;
    }

    private BucketWork(
            BucketWork bucket,
            List<LakePart> parts,
            @Nullable RecordRange records,
            @Nullable Tail tail,
            TailUse use) {
        this.schemaId = bucket.schemaId;
        this.partition = bucket.partition;
        this.bucket = bucket.bucket;
        this.bucketCount = bucket.bucketCount;
        this.parts = List.copyOf(parts);
        this.records = parts.isEmpty() ? null : records;
        this.tail = tail;
        this.use = use;
    }

    public long schemaId() {
        return schemaId;
    }

    public @Nullable String partition() {
        return partition;
    }

    /** -1 for lake rows that have no bucket. */
    public int bucket() {
        return bucket;
    }

    public int bucketCount() {
        return bucketCount;
    }

    /** Names the bucket in split ids and in the log. */
    public String name() {
        return (partition == null ? "" : partition + "/") + "bucket-" + bucket;
    }

    public List<LakePart> parts() {
        return parts;
    }

    public @Nullable Tail tail() {
        return tail;
    }

    public TailUse use() {
        return use;
    }

    public BucketWork with(List<LakePart> parts, @Nullable Tail tail, TailUse use) {
        return new BucketWork(this, parts, records, tail, use);
    }

    /** If the parts stand for records of the log from before the tail, and not for rows: which. */
    public @Nullable RecordRange records() {
        return records;
    }

    /** The work with some records from the lake before its tail. */
    BucketWork afterRecords(List<LakePart> files, RecordRange range) {
        return new BucketWork(this, files, range, tail, use);
    }

    /** The work with the parts at these indexes {@link LakePart#begunWithSkips marked}. */
    public BucketWork begunWithSkips(IntPredicate begun) {
        List<LakePart> marked = new ArrayList<>(parts);
        IntStream.range(0, parts.size())
                .filter(begun)
                .forEach(i -> marked.set(i, parts.get(i).begunWithSkips()));
        return with(marked, tail, use);
    }

    public BucketWork startingAtEarliest(boolean earliest) {
        return with(parts, tail == null ? null : tail.startingAtEarliest(earliest), use);
    }

    /** What must be read before the first row, to find the rows that are dead. */
    public BucketWork masking() {
        return use == TailUse.SNAPSHOT_THEN_REPLAY && tail != null
                ? with(parts, tail.withoutLog(), TailUse.FOLD)
                : this;
    }

    public boolean isEmpty() {
        return parts.isEmpty() && (tail == null || tail.isEmpty());
    }

    /** An estimate, to order and to balance work by. */
    public long bytes() {
        return parts.stream().filter(LakePart::emits).mapToLong(LakePart::bytes).sum()
                + tailRecords() * BYTES_PER_OFFSET;
    }

    /** Estimates the rows. It is too high, except that the size of a KV snapshot is a guess. */
    public long rows() {
        return parts.stream().filter(LakePart::emits).mapToLong(LakePart::rows).sum()
                + tailRecords();
    }

    private long tailRecords() {
        // All that is known of a KV snapshot is how many changes led to it.
        return tail == null || use == TailUse.MASK
                ? 0
                : tail.stop() - (tail.hasKvSnapshot() ? 0 : tail.start());
    }

    /**
     * Cuts the work into shares of about that size, which can be read at once. Each share masks
     * with the whole tail and with every file that overlaps its own.
     */
    public List<BucketWork> share(long targetBytes) {
        List<List<LakePart>> packs =
                BinPacking.packForOrdered(
                        parts.stream().filter(LakePart::emits).collect(toList()),
                        LakePart::bytes,
                        targetBytes);
        // Records are checked, and a key's changes are ordered, across all parts.
        if (packs.size() <= 1 || records != null) {
            return List.of(this);
        }
        Map<LakePart, Integer> places = new HashMap<>();
        parts.forEach(part -> places.put(part, places.size()));
        Map<Integer, List<LakePart>> contenders =
                parts.stream().filter(LakePart::contends).collect(groupingBy(LakePart::group));
        List<BucketWork> shares = new ArrayList<>();
        for (List<LakePart> pack : packs) {
            Set<LakePart> own = new HashSet<>(pack);
            Set<LakePart> needed = new HashSet<>(pack);
            pack.stream()
                    .map(LakePart::group)
                    .distinct()
                    .forEach(group -> needed.addAll(contenders.getOrDefault(group, List.of())));
            List<LakePart> share = new ArrayList<>(needed);
            share.sort(Comparator.comparing(places::get));
            share.replaceAll(part -> own.contains(part) ? part : part.maskOnly());
            if (shares.size() == packs.size() - 1) {
                shares.add(with(share, tail, use));
            } else {
                shares.add(
                        use == TailUse.REPLAY
                                ? with(share, null, use)
                                : with(share, tail, TailUse.MASK));
            }
        }
        return shares;
    }

    public void writeTo(DataOutput out) throws IOException {
        out.writeLong(schemaId);
        StringValue.writeString(partition, out);
        out.writeInt(bucket);
        out.writeInt(bucketCount);
        out.writeInt(parts.size());
        for (LakePart part : parts) {
            part.writeTo(out);
        }
        out.writeBoolean(tail != null);
        if (tail != null) {
            tail.writeTo(out);
        }
        out.writeByte(use.code + (records == null ? 0 : HAS_RECORDS));
        if (records != null) {
            records.writeTo(out);
        }
    }

    public static BucketWork readFrom(int version, DataInput in) throws IOException {
        long schemaId = in.readLong();
        if (schemaId < 0) {
            // Paimon's splits begin as these do. Their next bytes would be taken for huge lengths.
            throw new IOException("No schema has the id " + schemaId + ".");
        }
        String partition = StringValue.readString(in);
        int bucket = in.readInt();
        int bucketCount = in.readInt();
        List<LakePart> parts = new ArrayList<>();
        for (int count = in.readInt(); count > 0; count--) {
            parts.add(LakePart.readFrom(version, in));
        }
        Tail tail = in.readBoolean() ? Tail.readFrom(version, in) : null;
        int code = in.readByte();
        TailUse use = TailUse.ofCode(code % HAS_RECORDS);
        BucketWork work =
                new BucketWork(schemaId, partition, bucket, bucketCount, parts, tail, use);
        return code < HAS_RECORDS ? work : work.afterRecords(parts, RecordRange.readFrom(in));
    }
}
