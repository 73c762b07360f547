package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** Where a table is and how to reach it. It may hold secrets, so it prints as the name alone. */
@Internal
public final class TableLocation implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TableName name;
    private final StoreAddress store;
    private final TreeMap<String, String> tableOptions;

    public TableLocation(TableName name, StoreAddress store, Map<String, String> tableOptions) {
        this.name = name;
        this.store = store;
        this.tableOptions = new TreeMap<>(tableOptions);
    }

    /**
     * Sorts the options of a table, and refuses any that nobody would act on.
     *
     * @param own the further options that the caller acts on
     */
    public static TableLocation parse(
            Map<String, String> options, Collection<ConfigOption<?>> own) {
        TableName name = nameIn(options);
        OptionParser parser = new OptionParser(name, options);
        List<ConfigOption<?>> known = withLocation(own);
        Map<String, String> tableOptions = new HashMap<>();
        for (String key : parser.keysBesides(known)) {
            if (!PaimonKeys.isTableOption(key)) {
                throw parser.unknown(key, known, PaimonKeys.tableOptions());
            }
            if (PaimonKeys.OTHER_SCANS.contains(key)) {
                throw refuse(
                        "%s has the option '%s', but Lakeseam reads only whole snapshots. Choose one with scan.snapshot-id or scan.tag-name, or use the 'paimon' connector.",
                        name, key);
            }
            tableOptions.put(key, options.get(key));
        }
        return new TableLocation(name, StoreAddress.parse(name, options), tableOptions);
    }

    /** Sorts the options of a SQL table, which {@link StatementOptions} has checked. */
    public static TableLocation parseChecked(Map<String, String> options) {
        TableName name = nameIn(options);
        Map<String, String> tableOptions = new HashMap<>(options);
        tableOptions
                .keySet()
                .retainAll(
                        new OptionParser(name, options)
                                .keysBesides(withLocation(LakeseamOptions.OF_SQL_TABLE)));
        return new TableLocation(name, StoreAddress.parse(name, options), tableOptions);
    }

    /** The table that the options name. */
    public static TableName nameIn(Map<String, String> options) {
        String table = options.get(LakeseamOptions.TABLE.key());
        if (table == null) {
            throw refuse("The option 'table' is missing. Set it to 'database.table'.");
        }
        return TableName.parse(table);
    }

    static List<ConfigOption<?>> withLocation(Collection<ConfigOption<?>> options) {
        List<ConfigOption<?>> all = new ArrayList<>(options);
        all.addAll(
                List.of(
                        LakeseamOptions.TABLE,
                        LakeseamOptions.BOOTSTRAP_SERVERS,
                        LakeseamOptions.REMOTE_TIMEOUT));
        return all;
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

    /**
     * The time that this job's options choose of a table with a log.
     *
     * @param zone for a time without an offset
     */
    public OptionalLong time(ZoneId zone) {
        OptionParser parser = new OptionParser(name, tableOptions);
        Optional<Long> millis = parser.find(LakeseamOptions.TIMESTAMP_MILLIS);
        Optional<String> text = parser.find(LakeseamOptions.TIMESTAMP);
        if (millis.isPresent() && text.isPresent()) {
            throw refuse(
                    "%s sets both scan.timestamp and scan.timestamp-millis. Remove one.", name);
        }
        return text.map(time -> Times.parse(name, LakeseamOptions.TIMESTAMP.key(), time, zone))
                .or(() -> millis)
                .map(OptionalLong::of)
                .orElse(OptionalLong.empty());
    }

    /** The table as it is now, if a time was chosen. */
    public TableLocation withoutTime() {
        Map<String, String> options = new HashMap<>(tableOptions);
        options.keySet()
                .removeAll(
                        List.of(
                                LakeseamOptions.TIMESTAMP.key(),
                                LakeseamOptions.TIMESTAMP_MILLIS.key()));
        return new TableLocation(name, store, options);
    }

    TableLocation at(long millis) {
        Map<String, String> options = new HashMap<>(withoutTime().tableOptions);
        options.put(LakeseamOptions.TIMESTAMP_MILLIS.key(), Long.toString(millis));
        return new TableLocation(name, store, options);
    }

    /** Whether one of this job's options chooses a snapshot of a Paimon table. */
    boolean choosesSnapshot() {
        return !Collections.disjoint(tableOptions.keySet(), PaimonKeys.TIME_TRAVEL);
    }

    @Override
    public String toString() {
        return name.toString();
    }
}
