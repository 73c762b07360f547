package io.lakeseam.flink.compat;

import java.io.Serializable;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.data.RowData;

/** A source that can have the input of its lookup joins shuffled. Flink 1.20 never asks. */
@Internal
public interface LineShuffle {
    /** Whether Flink will call {@link #router} for this join. */
    static boolean isPreferred(LookupContext context) {
        return false;
    }

    Optional<Router> router();

    /** Gives the subtask of a lookup key. */
    @FunctionalInterface
    interface Router extends Serializable {
        int partition(RowData key, int subtasks);
    }
}
