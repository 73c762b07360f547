package io.lakeseam.e2e.bench;

import io.lakeseam.e2e.stack.PlainSink;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.functions.AbstractRichFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.types.RowKind;

/**
 * A table that only adds up a changelog of line items. It reads every field, so no reader can leave
 * one undecoded, and costs little else.
 */
public final class TallySink implements DynamicTableSinkFactory, DynamicTableSink {
    private static final Queue<Tally> TALLIES = new ConcurrentLinkedQueue<>();

    static void reset() {
        TALLIES.clear();
    }

    static long rows() {
        return TALLIES.stream().mapToLong(tally -> tally.rows.get()).sum();
    }

    /** The number of rows, and the sum of their hashes. */
    static List<Long> totals() {
        return List.of(rows(), TALLIES.stream().mapToLong(tally -> tally.hashes.get()).sum());
    }

    @Override
    public String factoryIdentifier() {
        return "tally";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) {
        return this;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        return requested;
    }

    @Override
    public DynamicTableSink copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "tally";
    }

    @SuppressWarnings("deprecation")
    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
        return PlainSink.provider(new Tally());
    }

    @SuppressWarnings("deprecation")
    private static final class Tally extends AbstractRichFunction implements PlainSink<RowData> {
        private static final long serialVersionUID = 1L;
        private static final int[] STRINGS = {8, 9, 13, 14, 15};

        private static final int FLAT_COLUMNS = 16;
        private transient AtomicLong rows;
        private transient AtomicLong hashes;

        @Override
        public void open(OpenContext context) {
            rows = new AtomicLong();
            hashes = new AtomicLong();
            TALLIES.add(this);
        }

        /** Takes the {@link Tables#NESTED} columns, and no account of a map's order. */
        private static long hashOfNested(RowData row) {
            ArrayData keys = row.getArray(FLAT_COLUMNS);
            MapData notes = row.getMap(FLAT_COLUMNS + 1);
            RowData shipment = row.getRow(FLAT_COLUMNS + 2, 2);
            long hash = shipment.getInt(0) * 31L + shipment.getDecimal(1, 15, 2).toUnscaledLong();
            for (int i = 0; i < keys.size(); i++) {
                hash = hash * 31 + keys.getLong(i);
            }
            for (ArrayData texts : List.of(notes.keyArray(), notes.valueArray())) {
                for (int i = 0; i < texts.size(); i++) {
                    hash += ((BinaryStringData) texts.getString(i)).getSizeInBytes();
                }
            }
            return hash;
        }

        @Override
        public void invoke(RowData row) {
            long hash =
                    ((row.getLong(0) * 31 + row.getLong(1)) * 31 + row.getLong(2)) * 31
                            + row.getInt(3);
            for (int field = 4; field < 8; field++) {
                hash = hash * 31 + row.getDecimal(field, 15, 2).toUnscaledLong();
            }
            for (int field = 10; field < 13; field++) {
                hash = hash * 31 + row.getInt(field);
            }
            for (int field : STRINGS) {
                BinaryStringData text = (BinaryStringData) row.getString(field);
                hash =
                        (hash * 31 + text.getSizeInBytes()) * 31
                                + text.byteAt(text.getSizeInBytes() - 1);
            }
            if (row.getArity() > FLAT_COLUMNS) {
                hash = hash * 31 + hashOfNested(row);
            }
            int sign =
                    row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER
                            ? 1
                            : -1;
            hashes.lazySet(hashes.getPlain() + sign * Bytes.mix(hash));
            rows.lazySet(rows.getPlain() + sign);
        }
    }
}
