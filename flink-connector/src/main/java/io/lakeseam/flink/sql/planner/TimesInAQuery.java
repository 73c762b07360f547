package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlannerRules;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.paimon.CoreOptions;

/**
 * Refuses a query that reads a table at two times with the same hint, unless the planner rules are
 * there to keep them apart. Flink 1.20 tells scans apart by name and hint alone while it optimizes,
 * and would give one time's rows for both.
 */
@Internal
public final class TimesInAQuery {
    /** The time of each table and hint in the query that this thread is converting. */
    private static final ThreadLocal<Map<List<Object>, Long>> TIMES =
            ThreadLocal.withInitial(HashMap::new);

    private TimesInAQuery() {}

    /**
     * Ends the last query, unless Flink is converting one. It looks tables up before that, and
     * translates scans after.
     */
    public static void forgetIfOver() {
        if (!PlannerInternals.isConvertingSql()) {
            TIMES.remove();
        }
    }

    public static void check(DynamicTableFactory.Context scan) {
        if (!PlannerInternals.isConvertingSql()) {
            return;
        }
        Optional<Long> time = scan.getCatalogTable().getOrigin().getSnapshot();
        if (time.isPresent() && PlannerRules.tellTimesApart(scan.getConfiguration())) {
            return;
        }
        Map<String, String> options = new HashMap<>(scan.getCatalogTable().getOptions());
        if (time.isPresent()) {
            options.keySet()
                    .removeAll(
                            List.of(
                                    CoreOptions.SCAN_TIMESTAMP_MILLIS.key(),
                                    CoreOptions.SCAN_MODE.key()));
        }
        Long other =
                TIMES.get()
                        .put(
                                List.of(scan.getObjectIdentifier(), options),
                                time.orElse(Long.MAX_VALUE));
        if (other != null && !other.equals(time.orElse(Long.MAX_VALUE))) {
            throw refuse(
                    "Cannot read %s at two times in one query with FOR SYSTEM_TIME AS OF: Flink 1.20 would give one time's rows for both. Choose each time with a hint, as in OPTIONS('scan.timestamp' = '2026-01-31 00:00:00').",
                    scan.getObjectIdentifier().asSummaryString());
        }
    }
}
