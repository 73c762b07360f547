package io.lakeseam.flink.data.nested;

import io.lakeseam.flink.data.Storage;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MultisetType;

/**
 * The binary format of arrays and maps.
 *
 * <p>An array is its size in four bytes, a null bit for each element padded to four bytes, the
 * elements' slots padded to eight, and then the variable-length values. A slot is as wide as its
 * type needs, and else as in a {@link BinaryLayout row}. A map is the length of its keys' array in
 * four bytes, that array, and the array of its values.
 */
@Internal
public final class ArrayLayout {
    private ArrayLayout() {}

    /** Where the first element's slot starts. */
    public static int firstSlot(int size) {
        return 4 + (size + 31) / 32 * 4;
    }

    public static int slotBytes(Storage storage) {
        return storage.slotMask() == 0 ? Long.BYTES : Long.bitCount(storage.slotMask()) / 8;
    }

    public static boolean isNull(byte[] bytes, int array, int element) {
        return (bytes[array + 4 + (element >>> 3)] & (1 << (element & 7))) != 0;
    }

    /**
     * The types of an array's elements, a row's fields, or a map's keys and values. A multiset is a
     * map to counts.
     */
    public static List<LogicalType> parts(LogicalType type) {
        return type instanceof MultisetType
                ? List.of(type.getChildren().get(0), new IntType(false))
                : type.getChildren();
    }
}
