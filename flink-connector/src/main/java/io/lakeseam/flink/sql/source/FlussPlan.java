package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compat.Savepoint;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.FlussStateSerializer;
import io.lakeseam.flink.sql.declaration.SqlTable;

/** Decides whether a stream must be planned as it would be with Fluss's source. */
final class FlussPlan {
    private FlussPlan() {}

    /** An option says so, or else the savepoint that the job starts from. */
    static boolean isNeeded(SqlTable sql, SourceTable table) {
        if (!table.settings.follows) {
            return false;
        }
        Boolean set = table.settings.flussCompatible;
        return set != null
                ? set
                : Savepoint.of(sql.context.getConfiguration(), sql.context.getClassLoader())
                        .filter(
                                from ->
                                        FlussStateSerializer.allOfFluss(
                                                table, from.enumeratorStates()))
                        .isPresent();
    }
}
