package io.lakeseam.flink.paimon.repair;

import javax.annotation.Nullable;
import org.apache.paimon.KeyValue;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.types.RowKind;

/**
 * Starts a key afresh after a deletion has removed it. Paimon merges the next row with the
 * deletion's own values: in 1.3 with those that are NOT NULL, and in 2.0 with all.
 */
final class AfterDeletion implements MergeFunction<KeyValue> {
    private final MergeFunction<KeyValue> function;

    /** The last record, if it is a deletion. */
    private @Nullable KeyValue deletion;

    AfterDeletion(MergeFunction<KeyValue> function) {
        this.function = function;
    }

    @Override
    public void reset() {
        function.reset();
        deletion = null;
    }

    @Override
    public void add(KeyValue record) {
        if (deletion != null && record.isAdd()) {
            function.reset();
        }
        function.add(record);
        deletion = record.valueKind() == RowKind.DELETE ? record : null;
    }

    @Override
    public KeyValue getResult() {
        // The deletion that Paimon 1.3 makes has no sequence.field, and so loses to older rows.
        return deletion == null ? function.getResult() : deletion;
    }

    @Override
    public boolean requireCopy() {
        return function.requireCopy();
    }
}
