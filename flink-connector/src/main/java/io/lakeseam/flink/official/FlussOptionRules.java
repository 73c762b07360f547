package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.unsupported;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.config.FlussClientSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.table.TableName;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.config.FlussConfigUtils;

/** The options of Fluss's connector. */
@Internal
public final class FlussOptionRules implements OptionRules {
    private static final String LEASE_ID = "scan.kv.snapshot.lease.id";

    /**
     * A statement that sets one of these is handed over, since only Fluss's source can act on them.
     */
    private static final List<String> OF_ITS_SOURCE = List.of(LEASE_ID, "table.datalake.enabled");

    private static final String STARTUP_MODE = LakeseamOptions.STARTUP_MODE.key();
    private static final String STARTUP_TIMESTAMP = LakeseamOptions.STARTUP_TIMESTAMP.key();

    @Override
    public Set<String> keys() {
        Set<String> keys = new HashSet<>(FlussConfigUtils.TABLE_OPTIONS.keySet());
        if (Dependencies.hasFlussConnector()) {
            keys.addAll(SharedFlussCatalog.optionKeys());
        }
        return keys;
    }

    @Override
    public Map<String, String> ofSession(Context context) {
        return Map.of();
    }

    @Override
    public Map<String, String> forScan(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink) {
        for (String key : OF_ITS_SOURCE) {
            // A batch job leaves no lease behind.
            boolean idle = key.equals(LEASE_ID) && !Session.sql(flink).streaming;
            if (!idle && given.containsKey(key) && !given.get(key).equals(stored.get(key))) {
                throw unsupported(
                        "the statement sets " + key, "Only Fluss's connector takes %s.", key);
            }
        }
        Map<String, String> options = forSink(stored, given, flink);
        // As in Fluss's connector, a stored start applies to streams only.
        if ((Session.sql(flink).streaming || given.containsKey(STARTUP_TIMESTAMP))
                && !options.containsKey(LakeseamOptions.CONTEXT.key())
                && (given.containsKey(STARTUP_TIMESTAMP)
                        || Collections.disjoint(options.keySet(), PaimonKeys.TIME_TRAVEL))
                && !options.containsKey(LakeseamOptions.AFTER_CONTEXT.key())) {
            copy(stored, STARTUP_MODE, options);
        }
        if ("timestamp".equalsIgnoreCase(options.get(STARTUP_MODE))) {
            copy(stored, STARTUP_TIMESTAMP, options);
        } else if (options.containsKey(STARTUP_MODE)) {
            // As in Fluss's connector, the mode says whether the time counts.
            options.remove(STARTUP_TIMESTAMP);
        }
        return options;
    }

    private static void copy(Map<String, String> from, String key, Map<String, String> to) {
        Optional.ofNullable(from.get(key)).ifPresent(value -> to.putIfAbsent(key, value));
    }

    @Override
    public Map<String, String> forSink(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink) {
        Map<String, String> options = new HashMap<>(stored);
        options.keySet().removeIf(key -> !appliesIfStored(key));
        // Fluss's other options describe the table, or steer its lookups and writes.
        Set<String> dropped = keys();
        dropped.removeIf(StoreAddress::isOfFluss);
        LakeseamOptions.ofSqlTable().forEach(option -> dropped.remove(option.key()));
        given.keySet().stream()
                .filter(key -> !dropped.contains(key))
                .forEach(key -> options.put(key, given.get(key)));
        return options;
    }

    @Override
    public void checkHandedOverWrite(
            TableName table, Map<String, String> options, RowType columns, boolean repeatsKeys) {
        // Fluss's sink has no known fault of that kind.
    }

    private static boolean appliesIfStored(String key) {
        return LakeseamOptions.isIn(key, OptionScope.STORED, OptionScope.STORED_IN_FLUSS)
                || (key.startsWith(LakeseamOptions.CLIENT_PREFIX)
                        && FlussClientSettings.isKnown(key)
                        && !StoreAddress.isCredential(key));
    }
}
