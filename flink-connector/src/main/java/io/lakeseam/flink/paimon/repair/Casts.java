package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/**
 * Casts the values of a column from the type that it has in a file to the table's.
 *
 * <p>Each nested value becomes an object of its own. Paimon's casts reuse one array, map or row, so
 * a merge function that keeps one version's value sees it turn into the next version's.
 */
final class Casts {
    private final String table;
    private final DataField was;
    private final DataField now;

    private Casts(String table, DataField was, DataField now) {
        this.table = table;
        this.was = was;
        this.now = now;
    }

    /**
     * @param now the column as it is now, or with fewer nested fields
     */
    static Conversion of(String table, DataField was, DataField now) {
        return new Casts(table, was, now).between(was.type(), now.type());
    }

    private Conversion between(DataType from, DataType to) {
        if (from.equalsIgnoreNullable(to)) {
            return value -> value;
        }
        if (from.getTypeRoot() == to.getTypeRoot()) {
            switch (to.getTypeRoot()) {
                case ROW:
                    return rows((RowType) from, (RowType) to);
                case ARRAY:
                    return arrays(
                            ((ArrayType) from).getElementType(), ((ArrayType) to).getElementType());
                case MAP:
                    return maps((MapType) from, (MapType) to);
                case MULTISET:
                    // Paimon lets only the nullability of its elements change.
                    return value -> value;
                default:
                    break;
            }
        }
        return flat(from, to);
    }

    private Conversion rows(RowType from, RowType to) {
        List<InternalRow.FieldGetter> fields = new ArrayList<>();
        for (DataField field : to.getFields()) {
            if (from.containsField(field.id())) {
                int index = from.getFieldIndexByFieldId(field.id());
                InternalRow.FieldGetter stored =
                        InternalRowUtils.createNullCheckingFieldGetter(
                                from.getTypeAt(index), index);
                Conversion cast = between(from.getTypeAt(index), field.type());
                fields.add(row -> cast.applyOrNull(stored.getFieldOrNull(row)));
            } else {
                fields.add(row -> null);
            }
        }
        return value -> {
            GenericRow row = new GenericRow(fields.size());
            for (int i = 0; i < fields.size(); i++) {
                row.setField(i, fields.get(i).getFieldOrNull((InternalRow) value));
            }
            return row;
        };
    }

    private Conversion arrays(DataType from, DataType to) {
        InternalArray.ElementGetter stored = InternalArray.createElementGetter(from.copy(true));
        Conversion cast = between(from, to);
        return value -> {
            InternalArray array = (InternalArray) value;
            Object[] elements = new Object[array.size()];
            Arrays.setAll(elements, i -> cast.applyOrNull(stored.getElementOrNull(array, i)));
            return new GenericArray(elements);
        };
    }

    private Conversion maps(MapType from, MapType to) {
        InternalArray.ElementGetter key =
                InternalArray.createElementGetter(from.getKeyType().copy(true));
        InternalArray.ElementGetter stored =
                InternalArray.createElementGetter(from.getValueType().copy(true));
        Conversion keyCast = between(from.getKeyType(), to.getKeyType());
        Conversion cast = between(from.getValueType(), to.getValueType());
        return value -> {
            InternalArray keys = ((InternalMap) value).keyArray();
            InternalArray values = ((InternalMap) value).valueArray();
            Map<Object, Object> entries = new LinkedHashMap<>();
            for (int i = 0; i < keys.size(); i++) {
                entries.put(
                        keyCast.applyOrNull(key.getElementOrNull(keys, i)),
                        cast.applyOrNull(stored.getElementOrNull(values, i)));
            }
            return new GenericMap(entries);
        };
    }

    private Conversion flat(DataType from, DataType to) {
        Conversion cast = FlatCasts.of(from, to);
        if (cast == null) {
            // Each ALTER was allowed, but Paimon casts from a file's type straight to the last one.
            return value -> {
                throw failure(null, "there is no cast from " + from + " to " + to);
            };
        }
        return value -> {
            Object result;
            try {
                result = cast.apply(value);
            } catch (RuntimeException e) {
                throw failure(e, unfit(value, to));
            }
            if (result == null && !to.isNullable()) {
                throw failure(null, unfit(value, to));
            }
            return result;
        };
    }

    private static String unfit(Object value, DataType type) {
        String text = value.toString();
        return "the value '" + text.substring(0, Math.min(60, text.length())) + "' is no " + type;
    }

    private LakeseamException failure(@Nullable Exception cause, String reason) {
        return refuse(
                cause,
                "Cannot read the column '%s' of %s: older files have it as %s, and %s. Change its type back with ALTER TABLE … MODIFY, correct such values, and rewrite the table with INSERT OVERWRITE before you change the type again.",
                now.name(),
                table,
                was.type(),
                reason);
    }
}
