package io.lakeseam.flink.paimon.repair;

import org.apache.paimon.KeyValue;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.types.RowKind;

/**
 * Starts a key afresh after a deletion has removed it. Paimon merges the next row with the
 * deletion's own values: in 1.3 with those that are NOT NULL, and in 2.0 with all.
 */
final class AfterDeletion implements MergeFunction<KeyValue> {
    private final MergeFunction<KeyValue> function;
    private boolean removed;

    AfterDeletion(MergeFunction<KeyValue> function) {
        this.function = function;
    }

    @Override
    public void reset() {
        function.reset();
        removed = false;
    }

    @Override
    public void add(KeyValue record) {
        if (removed && record.isAdd()) {
            function.reset();
        }
        function.add(record);
        removed = record.valueKind() == RowKind.DELETE;
    }

    @Override
    public KeyValue getResult() {
        return function.getResult();
    }

    @Override
    public boolean requireCopy() {
        return function.requireCopy();
    }
}
