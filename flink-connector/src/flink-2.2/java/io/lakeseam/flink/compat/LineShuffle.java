package io.lakeseam.flink.compat;

import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.abilities.SupportsLookupCustomShuffle;

/** A source that can have the input of its lookup joins shuffled. */
@Internal
public interface LineShuffle extends SupportsLookupCustomShuffle {
    /** Whether Flink will call {@link #router} for this join. */
    static boolean isPreferred(LookupContext context) {
        return context.preferCustomShuffle();
    }

    Optional<Router> router();

    @Override
    default Optional<InputDataPartitioner> getPartitioner() {
        return router().map(InputDataPartitioner.class::cast);
    }

    /** Gives the subtask of a lookup key. */
    @FunctionalInterface
    interface Router extends InputDataPartitioner {}
}
