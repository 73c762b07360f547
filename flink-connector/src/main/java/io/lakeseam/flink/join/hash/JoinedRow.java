package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowView;
import javax.annotation.Nullable;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;

/** A row of the result, as a view of a left and a right row, either of which may be missing. */
final class JoinedRow extends RowView {
    private static final RowData MISSING = GenericRowData.of((Object) null);

    private final int[] inProbe;
    private final int[] inBuild;
    private RowData probe = MISSING;
    private RowData build = MISSING;
    private boolean hasProbe;
    private boolean hasBuild;

    /** Each array gives every column's place in that side's rows, or -1. */
    JoinedRow(int[] inProbe, int[] inBuild) {
        this.inProbe = inProbe;
        this.inBuild = inBuild;
    }

    JoinedRow of(@Nullable RowData probeRow, @Nullable RowData buildRow) {
        hasProbe = probeRow != null;
        hasBuild = buildRow != null;
        probe = probeRow == null ? MISSING : probeRow;
        build = buildRow == null ? MISSING : buildRow;
        setRowKind(RowKind.INSERT);
        return this;
    }

    /** A column's place in the probe side's rows, or -1. */
    int inProbe(int pos) {
        return inProbe[pos];
    }

    /** A column's place in the build side's rows, or -1. */
    int inBuild(int pos) {
        return inBuild[pos];
    }

    private boolean probed(int pos) {
        return hasProbe && inProbe[pos] >= 0;
    }

    @Override
    public int getArity() {
        return inProbe.length;
    }

    @Override
    public boolean isNullAt(int pos) {
        return probed(pos)
                ? probe.isNullAt(inProbe[pos])
                : !hasBuild || inBuild[pos] < 0 || build.isNullAt(inBuild[pos]);
    }

    @Override
    public boolean getBoolean(int pos) {
        return probed(pos) ? probe.getBoolean(inProbe[pos]) : build.getBoolean(inBuild[pos]);
    }

    @Override
    public byte getByte(int pos) {
        return probed(pos) ? probe.getByte(inProbe[pos]) : build.getByte(inBuild[pos]);
    }

    @Override
    public short getShort(int pos) {
        return probed(pos) ? probe.getShort(inProbe[pos]) : build.getShort(inBuild[pos]);
    }

    @Override
    public int getInt(int pos) {
        return probed(pos) ? probe.getInt(inProbe[pos]) : build.getInt(inBuild[pos]);
    }

    @Override
    public long getLong(int pos) {
        return probed(pos) ? probe.getLong(inProbe[pos]) : build.getLong(inBuild[pos]);
    }

    @Override
    public float getFloat(int pos) {
        return probed(pos) ? probe.getFloat(inProbe[pos]) : build.getFloat(inBuild[pos]);
    }

    @Override
    public double getDouble(int pos) {
        return probed(pos) ? probe.getDouble(inProbe[pos]) : build.getDouble(inBuild[pos]);
    }

    @Override
    public StringData getString(int pos) {
        return probed(pos) ? probe.getString(inProbe[pos]) : build.getString(inBuild[pos]);
    }

    @Override
    public DecimalData getDecimal(int pos, int precision, int scale) {
        return probed(pos)
                ? probe.getDecimal(inProbe[pos], precision, scale)
                : build.getDecimal(inBuild[pos], precision, scale);
    }

    @Override
    public TimestampData getTimestamp(int pos, int precision) {
        return probed(pos)
                ? probe.getTimestamp(inProbe[pos], precision)
                : build.getTimestamp(inBuild[pos], precision);
    }

    @Override
    public byte[] getBinary(int pos) {
        return probed(pos) ? probe.getBinary(inProbe[pos]) : build.getBinary(inBuild[pos]);
    }

    @Override
    public ArrayData getArray(int pos) {
        return probed(pos) ? probe.getArray(inProbe[pos]) : build.getArray(inBuild[pos]);
    }

    @Override
    public MapData getMap(int pos) {
        return probed(pos) ? probe.getMap(inProbe[pos]) : build.getMap(inBuild[pos]);
    }

    @Override
    public RowData getRow(int pos, int numFields) {
        return probed(pos)
                ? probe.getRow(inProbe[pos], numFields)
                : build.getRow(inBuild[pos], numFields);
    }
}
