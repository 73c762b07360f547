package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.paimon.CoreOptions;

/**
 * Refuses a FOR SYSTEM_TIME AS OF that would give another time's rows. The planner rules give each
 * scan its time. Where they cannot run, Flink 1.20 gets these wrong: a table with an alias, a table
 * at two times, a view and a declared table.
 */
@Internal
public final class TimesInAQuery {
    private static final String REMEDY =
            "Choose each time with a hint, as in OPTIONS('scan.timestamp' = '2026-01-31 00:00:00').";

    private TimesInAQuery() {}

    /** Checks a new source of a declared table, which Flink never gives its time. */
    public static void checkDeclared(Context source) {
        if (lacksItsTime(source)) {
            PlanningContext.current().noteUntimed(source);
        }
    }

    /** A declared join serves no lookups, so it can be refused at once. */
    public static void checkDeclaredJoin(Context source) {
        if (lacksItsTime(source)) {
            throw untimed(source);
        }
    }

    private static boolean lacksItsTime(Context declared) {
        checkHint(declared);
        return PlanningContext.current().isUnderAsOf()
                && !PlannerRules.seeWholeQueries(declared.getConfiguration())
                && mayReadThePast(declared);
    }

    /** Checks a new source of a catalog's table. */
    public static void checkOfCatalog(Context source) {
        PlanningContext planning = PlanningContext.current();
        if (!planning.isConvertingSql()) {
            return;
        }
        checkHint(source);
        boolean underAsOf = planning.isUnderAsOf();
        boolean lookedUpAtATime = underAsOf && planning.takeLookUpAtATime(source);
        if (underAsOf && PlannerRules.seeWholeQueries(source.getConfiguration())) {
            return;
        }
        Optional<Long> time = source.getCatalogTable().getOrigin().getSnapshot();
        Map<String, String> options = new HashMap<>(source.getCatalogTable().getOptions());
        if (time.isPresent()) {
            // The catalog has added these for the time. Flink compares scans without them.
            options.remove(CoreOptions.SCAN_TIMESTAMP_MILLIS.key());
            options.remove(CoreOptions.SCAN_MODE.key());
        }
        if (planning.hasAnotherTime(
                        List.of(source.getObjectIdentifier(), options), time.orElse(Long.MAX_VALUE))
                || (lookedUpAtATime && time.isEmpty())) {
            throw refuse(
                    "Cannot read %s with FOR SYSTEM_TIME AS OF under an alias, or at two times in one query: Lakeseam's planner rules cannot run in this session, and Flink 1.20 would give another time's rows. %s",
                    source.getObjectIdentifier().asSummaryString(), REMEDY);
        }
        if (underAsOf && time.isEmpty() && mayReadThePast(source)) {
            planning.noteUntimed(source);
        }
    }

    /** Refuses a scan of a final plan that should be of a past time, and is not. */
    public static void checkScan(Context scan) {
        if (PlanningContext.current().takeUntimed(scan)) {
            throw untimed(scan);
        }
    }

    private static void checkHint(Context source) {
        if (PlanningContext.current().isDroppingAHint()) {
            throw refuse(
                    "Cannot read %s with both a hint and FOR SYSTEM_TIME AS OF: Flink drops the hint. %s",
                    source.getObjectIdentifier().asSummaryString(), REMEDY);
        }
    }

    /**
     * A view's query is not run when it is defined. And in a stream, a table with a watermark may
     * be the side of a temporal join, which rightly scans it without a time.
     */
    private static boolean mayReadThePast(Context source) {
        boolean versioned =
                Session.sql(source.getConfiguration()).streaming
                        && !source.getCatalogTable()
                                .getResolvedSchema()
                                .getWatermarkSpecs()
                                .isEmpty();
        PlanningContext planning = PlanningContext.current();
        return (!versioned || planning.isUnderAFixedTime())
                && planning.isConvertingSql()
                && !planning.isDefiningAView();
    }

    private static LakeseamException untimed(Context source) {
        return refuse(
                "Cannot read %s with FOR SYSTEM_TIME AS OF as a declared table or through a view: Lakeseam's planner rules cannot run in this session, and Flink would give its present rows. %s",
                source.getObjectIdentifier().asSummaryString(), REMEDY);
    }
}
