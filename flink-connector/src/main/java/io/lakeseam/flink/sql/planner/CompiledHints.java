package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.sql.declaration.SqlTable;
import java.util.Collection;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** Refuses to compile a plan that would run without a hint which chooses rows or a table. */
@Internal
public final class CompiledHints {
    private static final Pattern CHOOSING =
            Pattern.compile(
                    "table|branch|bootstrap\\.servers|paimon\\..*|consumer[-.].*|streaming-read-.*|dynamic-partition-overwrite|sink\\.ignore-delete|lookup\\.insert-if-not-exists"
                            + "|scan\\.(context|after-context|partitions|bounded.*|startup\\..*|fallback-branch|uid)|sink\\.(uid|accept-restore-from)");

    private CompiledHints() {}

    /** Checks the keys of a table's hint that its plan would not have. */
    public static void check(Object table, Collection<String> lost) {
        Set<String> needed = new TreeSet<>(lost);
        needed.removeIf(
                key ->
                        !CHOOSING.matcher(key).matches()
                                && !PaimonKeys.TIME_TRAVEL.contains(key)
                                && !PaimonKeys.OTHER_SCANS.contains(key));
        if (!needed.isEmpty()) {
            throw refuse(
                    "Cannot compile a plan with the hint %s on %s: Flink leaves it out of the plan, whose job would then read or write other rows. Declare the table with those options.",
                    needed, table);
        }
    }

    /**
     * Where the planner rules cannot look at the hints, only those of a catalog's table are known.
     */
    public static void checkWithoutRules(SqlTable table) {
        if (!Line.PLANS_KEEP_HINTS
                && !PlannerRules.areIn(table.context.getConfiguration())
                && PlannerInternals.isCompilingAPlan()) {
            check(table, table.hinted());
        }
    }
}
