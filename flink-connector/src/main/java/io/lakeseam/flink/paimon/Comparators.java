package io.lakeseam.flink.paimon;

import io.lakeseam.flink.compat.PaimonCalls;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.UserDefinedSeqComparator;

/**
 * Comparators that no other table can turn around.
 *
 * <p>Paimon caches comparators for the whole JVM by the columns' types and positions, and leaves
 * the direction out. So the last field is repeated here, once for ascending and twice for
 * descending. That changes no comparison, and gives each direction a cache key that no stored table
 * can have.
 */
@Internal
public final class Comparators {
    private Comparators() {}

    /** The order of a key table's keys, which lack the partition columns. */
    public static Comparator<InternalRow> ofKeys(FileStoreTable table) {
        RowType key = table.schema().logicalTrimmedPrimaryKeysType();
        int last = key.getFieldCount() - 1;
        return PaimonCalls.ascending(
                key, IntStream.rangeClosed(0, last + 1).map(i -> Math.min(i, last)).toArray());
    }

    /** The order of a key's versions, or null if the table has no sequence.field. */
    public static @Nullable UserDefinedSeqComparator ofSequence(
            RowType values, CoreOptions options) {
        return UserDefinedSeqComparator.create(
                values, repeated(options), options.sequenceFieldSortOrderIsAscending());
    }

    /** Whether the version with the least sequence.field wins. */
    public static boolean descend(CoreOptions options) {
        return !options.sequenceField().isEmpty() && !options.sequenceFieldSortOrderIsAscending();
    }

    /** The options under which Paimon's own code makes such a comparator of the sequence fields. */
    public static CoreOptions withOwnSequenceOrder(Map<String, String> options) {
        Map<String, String> own = new HashMap<>(options);
        own.computeIfPresent(
                CoreOptions.SEQUENCE_FIELD.key(),
                (key, fields) -> String.join(",", repeated(new CoreOptions(options))));
        return new CoreOptions(own);
    }

    private static List<String> repeated(CoreOptions options) {
        List<String> fields = new ArrayList<>(options.sequenceField());
        if (!fields.isEmpty()) {
            int repeats = options.sequenceFieldSortOrderIsAscending() ? 1 : 2;
            fields.addAll(Collections.nCopies(repeats, fields.get(fields.size() - 1)));
        }
        return fields;
    }
}
