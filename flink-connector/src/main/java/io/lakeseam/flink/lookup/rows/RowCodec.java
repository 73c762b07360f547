package io.lakeseam.flink.lookup.rows;

import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.table.RowTypes;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Gives the bytes of a cache's rows and of their keys. Each thread needs its own. */
@Internal
public final class RowCodec {
    /** Whether a row can be replaced or deleted. */
    final boolean hasIdentity;

    /** Whether the lookup key is the primary key, so that one index serves both. */
    final boolean isUnique;

    private final int arity;
    private final Fields row;
    private final Fields key;
    private final Fields asked;
    private final Fields identity;
    private final BinaryRowData view;

    /**
     * @param key the columns that a lookup gives, in its order
     * @param primaryKey none for a log table
     */
    public RowCodec(RowType columns, List<String> key, List<String> primaryKey) {
        RowType keyType = RowTypes.select(columns, key);
        this.arity = columns.getFieldCount();
        this.hasIdentity = !primaryKey.isEmpty();
        this.isUnique =
                Set.copyOf(key).equals(Set.copyOf(primaryKey))
                        && new FloatFields(columns, key).isEmpty();
        this.row = new Fields(columns, columns.getFieldNames(), false);
        this.key = new Fields(columns, key, true);
        this.asked = new Fields(keyType, key, true);
        this.identity = new Fields(columns, isUnique ? key : primaryKey, false);
        this.view = new BinaryRowData(arity);
    }

    byte[] row(RowData values) {
        return row.encode(values);
    }

    /** The lookup key of a row. */
    byte[] key(RowData values) {
        return key.encode(values);
    }

    /** The key that a lookup gives. */
    byte[] asked(RowData values) {
        return asked.encode(values);
    }

    byte[] identity(RowData values) {
        return identity.encode(values);
    }

    /** It is valid until the next call. */
    RowData view(byte[] bytes, int start, int length) {
        view.pointTo(MemorySegmentFactory.wrap(bytes), start, length);
        return view;
    }

    RowData view(byte[] bytes) {
        return view(bytes, 0, bytes.length);
    }

    RowData wrap(byte[] bytes) {
        BinaryRowData own = new BinaryRowData(arity);
        own.pointTo(MemorySegmentFactory.wrap(bytes), 0, bytes.length);
        return own;
    }

    /** Some fields of a row, as a binary row that is an insert. */
    private static final class Fields {
        private final RowEncoder encoder;
        private final RowPage page;
        private final FloatFields zeros;

        /**
         * @param asInSql whether -0.0 counts as 0.0
         */
        Fields(RowType input, List<String> names, boolean asInSql) {
            this.encoder = RowEncoder.ofFields(input, RowTypes.indexes(input, names));
            this.page = new RowPage(names.size(), 64);
            this.zeros =
                    new FloatFields(RowTypes.select(input, names), asInSql ? names : List.of());
        }

        byte[] encode(RowData values) {
            page.clear();
            encoder.append(values, page);
            page.bytes()[0] = RowKind.INSERT.toByteValue();
            if (!zeros.isEmpty()) {
                zeros.unifyZeros(page.row(0));
            }
            return Arrays.copyOf(page.bytes(), page.usedBytes());
        }
    }
}
