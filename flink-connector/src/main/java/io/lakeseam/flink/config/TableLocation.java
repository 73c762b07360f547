package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** Where a table is and how to reach it. It may hold secrets, so it prints as the name alone. */
@Internal
public final class TableLocation implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TableName name;
    private final StoreAddress store;
    private final TreeMap<String, String> tableOptions;
    private final @Nullable Long millis;

    public TableLocation(TableName name, StoreAddress store) {
        this(name, store, Map.of(), null);
    }

    private TableLocation(
            TableName name,
            StoreAddress store,
            Map<String, String> tableOptions,
            @Nullable Long millis) {
        this.name = name;
        this.store = store;
        this.tableOptions = new TreeMap<>(tableOptions);
        this.millis = millis;
    }

    /** Parses options that only name a table, and may choose a time or a snapshot of it. */
    public static TableLocation parse(Map<String, String> options) {
        return parse(options, Session.dataStream());
    }

    /**
     * Sorts the options of a table, and refuses any that nobody would act on. In SQL, {@link
     * StatementOptions} has refused those already.
     *
     * @param scopes those of the further options that a builder acts on
     */
    public static TableLocation parse(
            Map<String, String> options, Session session, OptionScope... scopes) {
        TableName name = nameIn(options);
        OptionParser parser = new OptionParser(name, options);
        Set<ConfigOption<?>> known =
                session.sql ? LakeseamOptions.ofSqlTable() : LakeseamOptions.of(scopes);
        known.addAll(LakeseamOptions.of(OptionScope.LOCATION));
        Map<String, String> tableOptions = new HashMap<>();
        for (String key : parser.keysBesides(known)) {
            if (!session.sql && !PaimonKeys.isTableOption(key)) {
                throw parser.unknown(key, known, PaimonKeys.tableOptions());
            }
            if (!session.sql && PaimonKeys.OTHER_SCANS.contains(key)) {
                throw refuse(
                        "%s has the option '%s', but Lakeseam reads only whole snapshots. Choose one with scan.snapshot-id or scan.tag-name, or use the 'paimon' connector.",
                        name, key);
            }
            tableOptions.put(key, options.get(key));
        }
        StoreAddress store = StoreAddress.parse(name, options);
        if (store.servers().isEmpty()) {
            return new TableLocation(name, store, tableOptions, null);
        }
        // Paimon finds the snapshot of a time by itself. Of a Fluss table, Lakeseam rebuilds the
        // past.
        Optional<Long> millis = parser.find(LakeseamOptions.TIMESTAMP_MILLIS);
        Optional<Long> time = parser.findTime(LakeseamOptions.TIMESTAMP, session.zone);
        if (millis.isPresent() && time.isPresent()) {
            throw refuse(
                    "%s sets both scan.timestamp and scan.timestamp-millis. Remove one.", name);
        }
        tableOptions.remove(LakeseamOptions.TIMESTAMP.key());
        tableOptions.remove(LakeseamOptions.TIMESTAMP_MILLIS.key());
        return new TableLocation(name, store, tableOptions, time.or(() -> millis).orElse(null));
    }

    /** The table that the options name. */
    public static TableName nameIn(Map<String, String> options) {
        String table = options.get(LakeseamOptions.TABLE.key());
        if (table == null) {
            throw refuse("The option 'table' is missing. Set it to 'database.table'.");
        }
        return TableName.parse(table);
    }

    public TableName name() {
        return name;
    }

    public StoreAddress store() {
        return store;
    }

    /** Paimon table options that apply to this job only. */
    public Map<String, String> tableOptions() {
        return Collections.unmodifiableMap(tableOptions);
    }

    /** The past time at which a Fluss table is read, in epoch milliseconds. */
    public OptionalLong time() {
        return millis == null ? OptionalLong.empty() : OptionalLong.of(millis);
    }

    /** A Fluss table as it is now, whatever time was chosen. */
    public TableLocation withoutTime() {
        return new TableLocation(name, store, tableOptions, null);
    }

    /** Another table of the same store, with the same options. */
    TableLocation named(TableName other) {
        return new TableLocation(other, store, tableOptions, millis);
    }

    /** The table at a past time. Paimon's library takes a time only as an option. */
    TableLocation at(long time) {
        if (!store.servers().isEmpty()) {
            return new TableLocation(name, store, tableOptions, time);
        }
        Map<String, String> options = new HashMap<>(tableOptions);
        options.put(LakeseamOptions.TIMESTAMP_MILLIS.key(), Long.toString(time));
        return new TableLocation(name, store, options, null);
    }

    /** Whether one of this job's options chooses a time or a snapshot. */
    boolean choosesSnapshot() {
        return millis != null
                || !Collections.disjoint(tableOptions.keySet(), PaimonKeys.TIME_TRAVEL);
    }

    @Override
    public String toString() {
        return name.toString();
    }
}
