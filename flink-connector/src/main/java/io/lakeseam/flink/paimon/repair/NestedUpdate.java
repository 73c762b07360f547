package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.compat.StoreInternals;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.KeyValue;
import org.apache.paimon.codegen.Projection;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.mergetree.compact.aggregate.FieldAggregator;
import org.apache.paimon.types.DataTypeChecks;

/**
 * The {@code nested_update} of a column with a nested key and a {@code count-limit}. A full array
 * takes no new key, but still takes updates of the keys that it holds. Paimon 1.3 drops those too.
 */
@SuppressWarnings("serial") // It stays in the process that made it.
final class NestedUpdate extends FieldAggregator {
    private final FieldAggregator stock;
    private final int fields;
    private final Projection key;
    private final int limit;

    private NestedUpdate(FieldAggregator stock, StoreInternals.KeyedUpdate settings) {
        super("nested_update", settings.type);
        this.stock = stock;
        this.fields = DataTypeChecks.getFieldCount(settings.type.getElementType());
        this.key = settings.key;
        this.limit = settings.limit;
    }

    /** Puts this function in the place of Paimon's, in a new merge function. */
    static MergeFunction<KeyValue> install(MergeFunction<KeyValue> merge) {
        StoreInternals.replaceAggregators(
                merge,
                stock ->
                        StoreInternals.keyedUpdate(stock)
                                .filter(settings -> settings.limit < Integer.MAX_VALUE)
                                .<FieldAggregator>map(settings -> new NestedUpdate(stock, settings))
                                .orElse(stock));
        return merge;
    }

    @Override
    public @Nullable Object agg(@Nullable Object held, @Nullable Object given) {
        if (given == null) {
            return held;
        }
        Map<BinaryRow, InternalRow> rows = new LinkedHashMap<>();
        if (held != null) {
            // An array that is already over the limit loses nothing.
            add((InternalArray) held, rows, Integer.MAX_VALUE);
        }
        add((InternalArray) given, rows, held == null ? Integer.MAX_VALUE : limit);
        return new GenericArray(rows.values().toArray());
    }

    private void add(InternalArray array, Map<BinaryRow, InternalRow> rows, int most) {
        for (int i = 0; i < array.size(); i++) {
            if (!array.isNullAt(i)) {
                InternalRow row = array.getRow(i, fields);
                BinaryRow id = key.apply(row).copy();
                if (rows.size() < most || rows.containsKey(id)) {
                    rows.put(id, row);
                }
            }
        }
    }

    @Override
    public Object retract(Object held, Object retracted) {
        return stock.retract(held, retracted);
    }
}
