package io.lakeseam.flink.sql.declaration;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.config.StoreAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * The options that Lakeseam's catalog adds to the official catalog's description of a table, and
 * those that it hides. With the added ones, a copy by LIKE or in a compiled plan still finds the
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

    /** The objects with which descriptions show each stored value of scan.startup.mode. */
    private static final Map<String, String> STORED_STARTS = new ConcurrentHashMap<>();

    private TableDescriptions() {}

    /**
     * Whether an option is a scan.startup.mode from a hint. That applies to a batch job, and an
     * equal stored one does not.
     */
    @SuppressWarnings(
            "ReferenceEquality") // Flink merges hints into the options, so only identity tells them
    // apart.
    static boolean isHintedStart(Map.Entry<String, String> option) {
        return option.getKey().equals(START)
                && option.getValue() != STORED_STARTS.get(option.getValue());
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
        shown.keySet()
                .removeIf(
                        key ->
                                NAMING.contains(key)
                                        || ADDRESS.contains(key)
                                        || StoreAddress.isCredential(key));
        shown.entrySet().removeIf(Secrets::areIn);
        shown.keySet()
                .removeIf(
                        key ->
                                !takesClientOptions
                                        && (StoreAddress.isOfFluss(key)
                                                || key.startsWith(LakeseamOptions.PAIMON_PREFIX)));
        shown.computeIfPresent(
                START,
                (key, mode) -> STORED_STARTS.computeIfAbsent(mode, text -> new String(text)));
        return shown;
    }
}
