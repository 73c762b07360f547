package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.config.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.paimon.CoreOptions;

/**
 * Sees to it that FOR SYSTEM_TIME AS OF is honoured. That takes the planner rules. Where they
 * cannot run, this refuses what Flink 1.20 would get wrong: a table with an alias, one at two
 * times, a view and a declared table.
 */
@Internal
public final class TimesInAQuery {
    /** The time of each table and hint in the query that this thread is converting. */
    private static final ThreadLocal<Map<List<Object>, Long>> TIMES =
            ThreadLocal.withInitial(HashMap::new);

    /** The tables that Flink has looked up at a time, and not yet made a source for. */
    private static final ThreadLocal<Set<ObjectPath>> ASKED = ThreadLocal.withInitial(HashSet::new);

    /**
     * The tables under FOR SYSTEM_TIME AS OF that have not been given a time, once for each
     * mention. Each is a lookup, or else would be read as it is now.
     */
    private static final ThreadLocal<List<ObjectIdentifier>> UNTIMED =
            ThreadLocal.withInitial(ArrayList::new);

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

    public static void askedAtATime(ObjectPath table) {
        ASKED.get().add(table);
    }

    /** Flink never gives a declared table its time, so only the planner rules can. */
    public static void checkDeclared(DynamicTableFactory.Context scan) {
        checkHint(scan);
        if (PlannerInternals.mayBeMakingALookup()
                && !PlannerRules.tellTimesApart(scan.getConfiguration())) {
            noteUntimed(scan);
        }
    }

    private static void checkHint(DynamicTableFactory.Context scan) {
        if (PlannerInternals.isDroppingAHint()) {
            throw refuse(
                    "Cannot read %s with both a hint and FOR SYSTEM_TIME AS OF: Flink drops the hint. Give the time in the hint, as in OPTIONS('scan.timestamp' = '2026-01-31 00:00:00').",
                    scan.getObjectIdentifier().asSummaryString());
        }
    }

    private static void noteUntimed(DynamicTableFactory.Context scan) {
        ResolvedSchema schema = scan.getCatalogTable().getResolvedSchema();
        // A temporal join scans a table with a watermark, by each row's own time.
        boolean versioned =
                Session.sql(scan.getConfiguration()).streaming
                        && !schema.getWatermarkSpecs().isEmpty();
        if (PlannerInternals.isConvertingSql()
                && !versioned
                && !PlannerInternals.isDefiningAView()) {
            UNTIMED.get().add(scan.getObjectIdentifier());
        }
    }

    /** Says that one mention of a table has got its time, or has turned out to be a lookup. */
    public static void settled(ObjectIdentifier table) {
        UNTIMED.get().remove(table);
    }

    /** Refuses a scan of a final plan that should be of a past time, and is not. */
    public static void checkScan(ObjectIdentifier table) {
        if (UNTIMED.get().contains(table)) {
            UNTIMED.remove();
            throw refuse(
                    "Cannot read %s with FOR SYSTEM_TIME AS OF as a declared table or through a view: Lakeseam's planner rules cannot run in this session, and Flink would give its present rows. Choose the time with a hint, as in OPTIONS('scan.timestamp' = '2026-01-31 00:00:00').",
                    table.asSummaryString());
        }
    }

    public static void check(DynamicTableFactory.Context scan) {
        if (!PlannerInternals.isConvertingSql()) {
            return;
        }
        checkHint(scan);
        boolean temporal = PlannerInternals.mayBeMakingALookup();
        boolean asked = temporal && ASKED.get().remove(scan.getObjectIdentifier().toObjectPath());
        if (temporal && PlannerRules.tellTimesApart(scan.getConfiguration())) {
            return;
        }
        Optional<Long> time = scan.getCatalogTable().getOrigin().getSnapshot();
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
        if ((asked && time.isEmpty())
                || (other != null && !other.equals(time.orElse(Long.MAX_VALUE)))) {
            throw refuse(
                    "Cannot read %s with FOR SYSTEM_TIME AS OF under an alias, or at two times in one query: Lakeseam's planner rules cannot run in this session, and Flink 1.20 would give another time's rows. Choose each time with a hint, as in OPTIONS('scan.timestamp' = '2026-01-31 00:00:00').",
                    scan.getObjectIdentifier().asSummaryString());
        }
        if (temporal && time.isEmpty()) {
            noteUntimed(scan);
        }
    }
}
