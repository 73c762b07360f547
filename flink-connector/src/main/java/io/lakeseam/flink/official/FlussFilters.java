package io.lakeseam.flink.official;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.table.TableLayout;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.flink.utils.PredicateConverter;

/** Tells what Fluss's source does with a condition. It does nothing if its jar is missing. */
@Internal
public final class FlussFilters {
    private FlussFilters() {}

    public static boolean appliesToLake(TableLayout layout, ResolvedExpression condition) {
        return converts(layout.rowType(), condition);
    }

    /** Whether it tells Flink that it has taken the condition. */
    public static boolean accepts(
            TableLayout layout, boolean tiered, ResolvedExpression condition) {
        return layout.partitionKey().isEmpty()
                ? tiered && appliesToLake(layout, condition)
                : converts(layout.partitionType(), condition);
    }

    private static boolean converts(RowType columns, ResolvedExpression condition) {
        return Dependencies.hasFlussConnector()
                && PredicateConverter.convertToFlussPredicate(columns, condition).isPresent();
    }
}
