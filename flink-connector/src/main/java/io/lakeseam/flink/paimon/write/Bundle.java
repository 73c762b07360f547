package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.PackedRows;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** Encoded rows that go to one bucket of one partition. Whoever receives it owns it. */
@Internal
public final class Bundle {
    public final byte[] partition;
    public final int bucket;
    public final int route;
    public final RowPage rows;

    /**
     * @param partition the partition's values as a binary row
     * @param route picks the receiver, modulo their number
     */
    public Bundle(byte[] partition, int bucket, int route, RowPage rows) {
        this.partition = partition;
        this.bucket = bucket;
        this.route = route;
        this.rows = rows;
    }

    /**
     * Writes the bundle.
     *
     * @param mayPack whether enough rows go as {@link PackedRows}
     */
    public void writeTo(DataOutput out, boolean mayPack) throws IOException {
        boolean packed = mayPack && PackedRows.isWorthPacking(rows);
        Bytes.write(partition, out);
        out.writeInt(bucket);
        out.writeInt(route);
        out.writeBoolean(packed);
        if (packed) {
            PackedRows.write(rows, out);
        } else {
            rows.writeTo(out);
        }
    }

    public static Bundle readFrom(DataInput in) throws IOException {
        return new Bundle(
                Bytes.read(in),
                in.readInt(),
                in.readInt(),
                in.readBoolean() ? PackedRows.read(in) : RowPage.readFrom(in));
    }
}
