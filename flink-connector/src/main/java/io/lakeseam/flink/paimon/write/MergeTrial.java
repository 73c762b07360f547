package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.repair.MergeOptions;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/**
 * Tries a write on a key table's own merge function. An UPDATE or DELETE is written as one more
 * version of a row, so the merge engine decides what comes of it.
 */
final class MergeTrial {
    /** The functions under which a value that comes again changes nothing. */
    private static final Set<String> IDEMPOTENT =
            Set.of(
                    "max",
                    "min",
                    "bool_and",
                    "bool_or",
                    "last_value",
                    "last_non_null_value",
                    "first_value",
                    "first_non_null_value",
                    "first_not_null_value");

    private final RowType type;
    private final CoreOptions options;
    private final List<String> key;
    private final InternalRow.FieldGetter[] getters;
    private final MergeFunction<KeyValue> function;
    private final @Nullable Comparator<InternalRow> bySequence;
    private final Set<String> orderingGroups;

    MergeTrial(FileStoreTable table) {
        this.type = table.rowType();
        this.options = table.coreOptions();
        this.key = table.primaryKeys();
        this.getters = InternalRowUtils.createFieldGetters(type.getFieldTypes());
        this.function = PaimonCalls.mergeFunction(RepairedTables.mergeEngine(table), type, type);
        this.bySequence = Comparators.ofSequence(type, options);
        this.orderingGroups = MergeOptions.sequenceGroups(options).keySet();
    }

    private Optional<String> aggregate(String column) {
        return options.mergeEngine() != CoreOptions.MergeEngine.PARTIAL_UPDATE
                        || key.contains(column)
                        || orderingGroups.contains(column)
                ? Optional.empty()
                : Optional.of(MergeOptions.aggregate(options, column))
                        .filter(name -> !name.isEmpty());
    }

    /** Whether a value of this column counts again if it is written again, as a sum's does. */
    boolean accumulates(String column) {
        return aggregate(column).filter(name -> !IDEMPOTENT.contains(name)).isPresent();
    }

    /** Whether the stored row decides if this new value of a column takes its place. */
    boolean dependsOnStoredRow(String column, InternalRow row) {
        return options.sequenceField().contains(column)
                || (options.mergeEngine() == CoreOptions.MergeEngine.PARTIAL_UPDATE
                        && (row.isNullAt(type.getFieldIndex(column))
                                || orderingGroups.contains(column)
                                || aggregate(column).isPresent()));
    }

    /** Says what is wrong if the written row does not turn the stored one into the wanted one. */
    Optional<String> ofUpdate(InternalRow stored, InternalRow written, InternalRow wanted) {
        if (bySequence != null && bySequence.compare(written, stored) < 0) {
            return Optional.of(
                    "it moves the sequence.field "
                            + options.sequenceField()
                            + " back, so the table would keep the old row");
        }
        InternalRow merged = merge(stored, RowKind.UPDATE_AFTER, written).value();
        for (int i = 0; i < getters.length; i++) {
            Object got = getters[i].getFieldOrNull(merged);
            Object expected = getters[i].getFieldOrNull(wanted);
            if (!InternalRowUtils.equals(got, expected, type.getTypeAt(i))) {
                return Optional.of(
                        "the merge engine "
                                + options.mergeEngine()
                                + " would make a row's '"
                                + type.getFieldNames().get(i)
                                + "' "
                                + got
                                + ", where it should be "
                                + expected);
            }
        }
        return Optional.empty();
    }

    /** Says what is wrong if a row's deletion does not remove it. */
    Optional<String> ofDeletion(InternalRow stored) {
        String engine = "the merge engine " + options.mergeEngine();
        try {
            return merge(stored, RowKind.DELETE, stored).isAdd()
                    ? Optional.of(engine + " would keep a row whose sequence group is NULL")
                    : Optional.empty();
        } catch (UnsupportedOperationException e) {
            // Once such a deletion is stored, every read of its key fails in this way.
            return Optional.of(engine + " cannot take a row back (" + Failures.reason(e) + ")");
        }
    }

    private KeyValue merge(InternalRow stored, RowKind kind, InternalRow written) {
        function.reset();
        function.add(new KeyValue().replace(BinaryRow.EMPTY_ROW, 0, RowKind.INSERT, stored));
        function.add(new KeyValue().replace(BinaryRow.EMPTY_ROW, 1, kind, written));
        return function.getResult();
    }
}
