package io.lakeseam.flink.paimon.row;

import static java.util.stream.Collectors.toList;
import static org.apache.paimon.types.DataTypeFamily.BINARY_STRING;
import static org.apache.paimon.types.DataTypeFamily.CHARACTER_STRING;

import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypeFamily;

/** Maps between Paimon's types and Flink's. */
@Internal
public final class PaimonTypes {
    private PaimonTypes() {}

    public static RowType toFlink(org.apache.paimon.types.RowType type) {
        return new RowType(
                type.isNullable(),
                type.getFields().stream()
                        .map(field -> new RowType.RowField(field.name(), toFlinkType(field.type())))
                        .collect(toList()));
    }

    /** Unlike Paimon's conversion it drops the fields' comments, which make equal types differ. */
    public static LogicalType toFlinkType(DataType type) {
        List<DataType> children = children(type);
        switch (type.getTypeRoot()) {
            case ROW:
                return toFlink((org.apache.paimon.types.RowType) type);
            case ARRAY:
                return new ArrayType(type.isNullable(), toFlinkType(children.get(0)));
            case MULTISET:
                return new MultisetType(type.isNullable(), toFlinkType(children.get(0)));
            case MAP:
                return new MapType(
                        type.isNullable(),
                        toFlinkType(children.get(0)),
                        toFlinkType(children.get(1)));
            default:
                return LogicalTypeConversion.toLogicalType(type);
        }
    }

    public static DataType toPaimon(LogicalType type) {
        return LogicalTypeConversion.toDataType(type);
    }

    /** Whether the type, or one nested in it, passes the test. */
    public static boolean holds(DataType type, Predicate<DataType> test) {
        return test.test(type) || children(type).stream().anyMatch(child -> holds(child, test));
    }

    private static List<DataType> children(DataType type) {

        return type.is(DataTypeFamily.CONSTRUCTED)
                ? DataTypeChecks.getNestedTypes(type)
                : List.of();
    }

    /** The wanted columns that the table has, with only the wanted fields of nested rows. */
    public static org.apache.paimon.types.RowType prune(
            org.apache.paimon.types.RowType stored, RowType wanted) {
        List<DataField> fields = new ArrayList<>();
        Map<String, Integer> places = RowTypes.indexByName(wanted);
        for (DataField field : stored.getFields()) {
            int index = places.getOrDefault(field.name(), -1);
            if (index >= 0) {
                LogicalType type = wanted.getTypeAt(index);
                DataType read = field.type();
                if (type instanceof RowType && !type.getChildren().isEmpty()) {
                    read = prune((org.apache.paimon.types.RowType) read, (RowType) type);
                }
                fields.add(field.newType(read));
            }
        }
        return new org.apache.paimon.types.RowType(stored.isNullable(), fields);
    }

    /** Whether a type is or contains a character string or a binary string. */
    public static boolean holdsStrings(DataType type) {
        return holds(type, part -> part.isAnyOf(CHARACTER_STRING, BINARY_STRING));
    }
}
