package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.binary.Bytes;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.InstantiationUtil;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataInputDeserializer;
import org.apache.paimon.io.DataOutputSerializer;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;

/**
 * The smallest piece of a lake that is read on its own: on the columnar engine one file, or
 * overlapping files that must be merged, and on the sdk engine one of Paimon's own splits. A row's
 * position in a part never changes.
 */
@Internal
public final class LakePart {
    /** The {@link #until} of a part that is read to its end. */
    public static final long WHOLE = Long.MAX_VALUE;

    private final DataSplit files;
    private final boolean columnar;
    private final int group;
    private final boolean contends;
    private final boolean emits;
    private final boolean begunWithSkips;
    private final long until;

    LakePart(DataSplit files, boolean columnar, int group, boolean contends, boolean emits) {
        this(files, columnar, group, contends, emits, false, WHOLE);
    }

    private LakePart(
            DataSplit files,
            boolean columnar,
            int group,
            boolean contends,
            boolean emits,
            boolean begunWithSkips,
            long until) {
        this.until = until;
        this.files = files;
        this.columnar = columnar;
        this.group = group;
        this.contends = contends;
        this.emits = emits;
        this.begunWithSkips = begunWithSkips;
    }

    DataSplit files() {
        return files;
    }

    public boolean isColumnar() {
        return columnar;
    }

    /** Whether the columnar engine merges its files. */
    boolean merges() {
        return columnar && files.dataFiles().size() > 1;
    }

    /**
     * Whether a position is a row's place in a file. Else it counts the rows that the read's filter
     * lets through.
     */
    public boolean hasFilePositions() {
        return columnar && !merges();
    }

    /** Parts of one bucket can share keys only if they have the same group. */
    public int group() {
        return group;
    }

    /**
     * Whether its rows may replace those of other parts in its group. A part that does not contend
     * shares keys only with parts that do, and their rows are newer.
     */
    public boolean contends() {
        return contends;
    }

    /** False for a part that is read only for its keys, to mask others. */
    public boolean emits() {
        return emits;
    }

    public LakePart maskOnly() {
        return new LakePart(files, columnar, group, contends, false, begunWithSkips, until);
    }

    /**
     * Marks a part that a split of version 1 had begun. That release let Paimon skip pages in any
     * file, so where skipping misreads rows, the split's position cannot be found again.
     */
    public LakePart begunWithSkips() {
        return new LakePart(files, columnar, group, contends, emits, true, until);
    }

    /** The part without the rows that Fluss stamped after a time. */
    LakePart upTo(long millis) {
        return new LakePart(files, columnar, group, contends, emits, begunWithSkips, millis);
    }

    long until() {
        return until;
    }

    boolean wasBegunWithSkips() {
        return begunWithSkips;
    }

    /**
     * Whether the file has rows that stand for deletions. A read that merges drops those itself.
     */
    public boolean hasRetractions() {
        return hasFilePositions()
                && files.dataFiles().stream().anyMatch(LakeListing::hasRetractions);
    }

    public long bytes() {
        return files.dataFiles().stream().mapToLong(DataFileMeta::fileSize).sum();
    }

    /** At least as many as a read gives. */
    public long rows() {
        return files.rowCount();
    }

    /**
     * How many rows a read with no filter gives, if that is known without reading: no row is a
     * retraction or replaces another, and a deletion vector says how many it deletes.
     */
    OptionalLong exactRows() {
        if (!hasFilePositions() || contends || !emits || hasRetractions() || until != WHOLE) {
            return OptionalLong.empty();
        }
        DeletionFile vector = files.deletionFiles().map(all -> all.get(0)).orElse(null);
        if (vector == null) {
            return OptionalLong.of(rows());
        }
        Long deleted = vector.cardinality();
        return deleted == null ? OptionalLong.empty() : OptionalLong.of(rows() - deleted);
    }

    /**
     * Equal for two parts that give the same rows and mask the same. File names are never reused.
     */
    public List<?> identity() {
        return List.of(
                files.bucketPath(),
                files.dataFiles().stream().map(DataFileMeta::fileName).collect(toList()),
                files.deletionFiles().orElse(List.of()),
                List.of(columnar, group, contends, emits, until));
    }

    public void writeTo(DataOutput out) throws IOException {
        out.writeBoolean(columnar);
        out.writeInt(group);
        out.writeBoolean(contends);
        out.writeBoolean(emits);
        out.writeBoolean(begunWithSkips);
        out.writeLong(until);
        // Paimon's format has its own version, and reads its older ones.
        DataOutputSerializer split = new DataOutputSerializer(1024);
        files.serialize(split);
        Bytes.write(split.getCopyOfBuffer(), out);
    }

    /**
     * Reads what {@link #writeTo} wrote.
     *
     * @param version that of the split which holds the part
     */
    public static LakePart readFrom(int version, DataInput in) throws IOException {
        boolean columnar = in.readBoolean();
        int group = in.readInt();
        boolean contends = in.readBoolean();
        boolean emits = in.readBoolean();
        boolean begunWithSkips = version > 1 && in.readBoolean();
        long until = version > 1 ? in.readLong() : WHOLE;
        DataSplit files = DataSplit.deserialize(new DataInputDeserializer(Bytes.read(in)));
        return new LakePart(files, columnar, group, contends, emits, begunWithSkips, until);
    }

    /** Reads a split that Fluss's Paimon plugin has written for a checkpoint. */
    public static LakePart ofFluss(byte[] state) throws IOException {
        try {
            DataSplit files =
                    InstantiationUtil.deserializeObject(state, DataSplit.class.getClassLoader());
            return new LakePart(files, false, 0, false, true);
        } catch (ClassNotFoundException e) {
            throw new IOException("This is no split of Paimon's.", e);
        }
    }

    /** The schemas that its files were written under. */
    public List<Long> schemaIds() {
        return files().dataFiles().stream().map(DataFileMeta::schemaId).collect(toList());
    }
}
