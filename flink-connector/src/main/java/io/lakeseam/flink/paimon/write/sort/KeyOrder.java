package io.lakeseam.flink.paimon.write.sort;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.util.List;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.paimon.codegen.RecordComparator;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.UserDefinedSeqComparator;

/** The order of a key table's rows: by key, and within a key by its sequence fields. */
@Internal
public final class KeyOrder {
    public final int arity;
    public final int[] key;
    final Storage[] storages;
    private final RecordComparator keys;
    private final @Nullable UserDefinedSeqComparator sequence;

    public KeyOrder(FileStoreTable table) {
        this.arity = table.rowType().getFieldCount();
        this.key = table.schema().projection(table.schema().trimmedPrimaryKeys());
        List<LogicalType> types = PaimonTypes.toFlink(table.rowType()).getChildren();
        this.storages =
                IntStream.of(key).mapToObj(types::get).map(Storage::of).toArray(Storage[]::new);
        // Repeat the last field, so that Paimon cannot return a cached descending comparator.
        int[] fields =
                IntStream.concat(IntStream.of(key), IntStream.of(key[key.length - 1])).toArray();
        this.keys = PaimonCalls.ascending(table.rowType(), fields);
        this.sequence = Comparators.ofSequence(table.rowType(), table.coreOptions());
    }

    boolean hasSequenceFields() {
        return sequence != null;
    }

    boolean sameKey(BinaryRow a, BinaryRow b) {
        return keys.compare(a, b) == 0;
    }

    /** Returns 0 for two rows of which the later one to arrive is the newer. */
    int compare(BinaryRow a, BinaryRow b) {
        int order = keys.compare(a, b);
        return order != 0 || sequence == null ? order : sequence.compare(a, b);
    }
}
