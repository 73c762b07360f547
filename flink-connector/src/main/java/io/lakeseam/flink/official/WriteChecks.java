package io.lakeseam.flink.official;

import io.lakeseam.flink.paimon.write.GuardedWrite;
import io.lakeseam.flink.table.Filter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.ResolvedExpression;

/**
 * What keeps the official sink of one table from giving other rows than a statement says. Each
 * method may refuse the statement.
 */
@Internal
public interface WriteChecks {
    /** For a sink that the user has chosen, or that needs no checks. */
    WriteChecks NONE = new WriteChecks() {};

    /** Whether the sink may be offered a DELETE's conditions, to run it without a job. */
    default boolean mayDeleteAtOnce(List<ResolvedExpression> conditions) {
        return true;
    }

    /**
     * The step that the rows of an UPDATE or DELETE need before the sink.
     *
     * @param assigned the columns that an UPDATE sets. Empty for a DELETE.
     * @param rows holds for every row that the statement reads
     */
    default Optional<GuardedWrite> ofChange(List<String> assigned, Filter rows) {
        return Optional.empty();
    }

    /**
     * The step that the rows of an INSERT need before the sink.
     *
     * @param overwritten the PARTITION clause of an overwrite, or null for any other insert
     */
    default Optional<GuardedWrite> ofInsert(@Nullable Map<String, String> overwritten) {
        return Optional.empty();
    }
}
