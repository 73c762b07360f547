package io.lakeseam.flink.sql.declaration;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.config.StoreAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * The options that Lakeseam's catalog adds to the official catalog's description of a table, and
 * those that it hides. With the added options, a copy by LIKE or in a compiled plan still finds the
 * table.
 */
@Internal
public final class TableDescriptions {
    /**
     * Flink ignores this option. It tells a description, or a copy of one, from a declaration that
     * a user wrote.
     */
    public static final String MARK = FactoryUtil.PROPERTY_VERSION.key();

    public static final String CONNECTOR = FactoryUtil.CONNECTOR.key();

    /** The options that say where the table is. */
    public static final List<String> ADDRESS =
            List.of(LakeseamOptions.BOOTSTRAP_SERVERS.key(), LakeseamOptions.WAREHOUSE);

    /** The options that make a description a Lakeseam table. */
    public static final List<String> NAMING = List.of(MARK, CONNECTOR, LakeseamOptions.TABLE.key());

    private static final String START = LakeseamOptions.STARTUP_MODE.key();

    private TableDescriptions() {}

    /**
     * Whether an option is a scan.startup.mode from a hint. A hinted mode applies to a batch job,
     * and a stored one with the same value does not.
     */
    static boolean isHintedStart(Map.Entry<String, String> option) {
        return option.getKey().equals(START) && !PlanningContext.isStored(option.getValue());
    }

    /**
     * Whether these are the options of a description that Lakeseam's catalog gave, or of a copy.
     */
    public static boolean isDescription(Map<String, String> options) {
        return options.containsKey(MARK)
                && LakeseamOptions.IDENTIFIER.equals(options.get(CONNECTOR));
    }

    /**
     * The stored options without secrets, and without those that would be taken for the table's
     * address.
     *
     * @param ownAddress the one of {@link #ADDRESS} that the table's store has
     */
    public static Map<String, String> shown(Map<String, String> stored, String ownAddress) {
        boolean takesClientOptions = StoreAddress.isOfFluss(ownAddress);
        Map<String, String> shown = new HashMap<>(stored);
        shown.keySet().removeAll(NAMING);
        shown.keySet().removeAll(ADDRESS);
        shown.keySet().removeIf(StoreAddress::isCredential);
        shown.entrySet().removeIf(Secrets::areIn);
        if (!takesClientOptions) {
            shown.keySet().removeIf(StoreAddress::isOfFluss);
            shown.keySet().removeIf(key -> key.startsWith(LakeseamOptions.PAIMON_PREFIX));
        }
        shown.computeIfPresent(START, (key, mode) -> PlanningContext.asStored(mode));
        return shown;
    }
}
