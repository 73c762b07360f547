package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.sql.declaration.SqlTable;
import java.util.Collection;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/** Refuses to compile a plan that would run without a hint which chooses rows or a table. */
@Internal
public final class CompiledHints {
    /**
     * The official connectors' options that choose a table or rows, besides times and snapshots.
     */
    private static final Pattern OF_CONNECTORS =
            Pattern.compile(
                    "branch|paimon\\..*|consumer[-.].*|streaming-read-.*|dynamic-partition-overwrite|sink\\.ignore-delete|lookup\\.insert-if-not-exists"
                            + "|scan\\.(partitions|bounded.*|startup\\..*|fallback-branch)");

    private CompiledHints() {}

    /** Whether a compiled plan holds a table's options, and not only its name. */
    public static boolean planHasOptions(boolean temporary, ReadableConfig session) {
        return !temporary
                && session.get(TableConfigOptions.PLAN_COMPILE_CATALOG_OBJECTS)
                        == TableConfigOptions.CatalogPlanCompilation.ALL;
    }

    /** Checks the keys of a table's hint that its plan would not have. */
    public static void check(Object table, Collection<String> lost) {
        Set<String> needed = new TreeSet<>(lost);
        needed.removeIf(
                key -> !isNeeded(key) && !isNeeded(key.replaceFirst("^(left|right)\\.", "")));
        if (!needed.isEmpty()) {
            throw refuse(
                    "Cannot compile a plan with the hint %s on %s: Flink leaves it out of the plan, whose job would then read or write other rows. Declare the table with those options.",
                    needed, table);
        }
    }

    private static boolean isNeeded(String key) {
        return LakeseamOptions.isIn(key, OptionScope.ESSENTIAL, OptionScope.MOMENT)
                || OF_CONNECTORS.matcher(key).matches()
                || PaimonKeys.TIME_TRAVEL.contains(key)
                || PaimonKeys.OTHER_SCANS.contains(key);
    }

    /** Checks a table in a session whose planner lacks the rules, which would see its hint. */
    public static void checkWithoutRules(SqlTable table) {
        if (table.hinted().isEmpty()) {
            checkDeclaredWithoutRules(table.context);
        } else if (losesHintsUnseen(table.context)) {
            check(table.context.getObjectIdentifier().asSummaryString(), table.hinted().get());
        }
    }

    /** The keys of a declared table's hint cannot be told from its own, so any hint is refused. */
    public static void checkDeclaredWithoutRules(Context table) {
        if (PlanningContext.mayHaveAHint(table) && losesHintsUnseen(table)) {
            throw refuse(
                    "Cannot compile a plan with %s, which has a hint or was made from a TableDescriptor: Flink leaves hints out of the plan, and Lakeseam's planner rules cannot run in this session to check them. Declare the table by CREATE TABLE with all of its options, and give it no hint.",
                    table.getObjectIdentifier().asSummaryString());
        }
    }

    private static boolean losesHintsUnseen(Context table) {
        ReadableConfig session = table.getConfiguration();
        // A table that is in no catalog cannot be named in SQL, so it has no hint.
        boolean anonymous = table.getObjectIdentifier().toList().size() == 1;
        return !anonymous
                && !PlannerRules.areIn(session)
                && !(Line.PLANS_KEEP_HINTS && planHasOptions(table.isTemporary(), session))
                && PlanningContext.current().isCompilingAPlan();
    }
}
