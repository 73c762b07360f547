package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.TableChange;

/**
 * Refuses the DDL after which a Fluss table's lake would hold other rows than its seams say. A
 * catalog over Paimon reaches the lake itself, and one over Fluss reaches it through a table's
 * {@code paimon.*} options.
 */
final class LakeGuard {
    private final CatalogDescriptions descriptions;
    private final StoreAddress address;
    private final boolean overFluss;

    LakeGuard(CatalogDescriptions descriptions, StoreAddress address) {
        this.descriptions = descriptions;
        this.address = address;
        this.overFluss = Store.at(address).hasSeams();
    }

    /** Fluss's seams point into a table's lake, so only Fluss may change the lake. */
    void checkNotALake(String change, ObjectPath table) {
        if (descriptions.storedOptions(table).filter(LakeOptions::areOfALake).isPresent()) {
            throw refuse(
                    "Cannot %s %s: it is the lake of a Fluss table. Change that table. If it is gone, drop this one through the 'paimon' catalog.",
                    change, table);
        }
    }

    void checkCreate(ObjectPath table, CatalogBaseTable description) {
        if (overFluss) {
            checkKeepsRows(
                    "create",
                    table,
                    description.getOptions(),
                    description.getUnresolvedSchema().getPrimaryKey().isPresent());
        }
    }

    void checkAlter(ObjectPath table, CatalogBaseTable description, List<TableChange> changes) {
        Set<String> keys = new TreeSet<>();
        for (TableChange change : changes) {
            if (change instanceof TableChange.SetOption) {
                keys.add(((TableChange.SetOption) change).getKey());
            } else if (change instanceof TableChange.ResetOption) {
                keys.add(((TableChange.ResetOption) change).getKey());
            } else {
                checkNotALake("change the columns of", table);
            }
        }
        checkOptions(table, description, keys);
    }

    /** For an ALTER that gives the whole new description, which can differ only in its options. */
    void checkAlter(ObjectPath table, CatalogBaseTable description) {
        Map<String, String> before = descriptions.storedOptions(table).orElse(Map.of());
        Set<String> keys = new TreeSet<>(before.keySet());
        keys.addAll(description.getOptions().keySet());
        checkOptions(table, description, keys);
    }

    private void checkOptions(ObjectPath table, CatalogBaseTable description, Set<String> keys) {
        Map<String, String> before = descriptions.storedOptions(table).orElse(Map.of());
        Map<String, String> after = description.getOptions();
        keys.removeIf(key -> Objects.equals(before.get(key), after.get(key)));
        boolean keyed = description.getUnresolvedSchema().getPrimaryKey().isPresent();
        if (overFluss) {
            // Fluss takes these only while tiering is off, and passes them to an earlier lake.
            keys.removeIf(key -> !key.startsWith(LakeseamOptions.PAIMON_PREFIX));
            if (!keys.isEmpty()) {
                checkKeepsRows("alter", table, after, keyed);
                if (wasTiered(table)) {
                    checkChanges(table, keys, ofLake(before), ofLake(after), keyed);
                }
            }
        } else if (LakeOptions.areOfALake(before)) {
            checkChanges(table, keys, before, after, keyed);
        }
    }

    private boolean wasTiered(ObjectPath table) {
        TableName name = TableName.of(table);
        try (StoredTable stored = StoredTable.open(new TableLocation(name, address))) {
            return stored.log().latestLakeSnapshot().isPresent();
        }
    }

    private void checkChanges(
            ObjectPath table,
            Set<String> keys,
            Map<String, String> before,
            Map<String, String> after,
            boolean keyed) {
        for (String given : keys) {
            String key = overFluss ? inLake(given) : given;
            // An option that should never have been set can be taken off again.
            boolean mends =
                    !after.containsKey(key)
                            && LakeOptions.changingRows(before, keyed).equals(Optional.of(key));
            if (!LakeOptions.mayChange(key, after.get(key)) && !mends) {
                throw refuse(
                        "Cannot change the option '%s' of %s: the lake of a Fluss table could then hold other rows than that table. Only the options of its files, compaction, tags and expiry can change. For any other, copy the Fluss table into a new one.",
                        given, table);
            }
        }
    }

    private static void checkKeepsRows(
            String verb, ObjectPath table, Map<String, String> ofFluss, boolean keyed) {
        Map<String, String> ofLake = ofLake(ofFluss);
        Stream<String> forbidden =
                ofLake.keySet().stream().filter(key -> !LakeOptions.mayHave(key, ofLake.get(key)));
        Optional<String> key = LakeOptions.changingRows(ofLake, keyed).or(forbidden::findFirst);
        if (key.isPresent()) {
            throw refuse(
                    "Cannot %s %s with 'paimon.%s': its lake would hold other rows than the table. Remove that option.",
                    verb, table, key.get());
        }
    }

    /** A Fluss table's options as Fluss gives them to its lake. */
    private static Map<String, String> ofLake(Map<String, String> ofFluss) {
        Map<String, String> ofLake = new HashMap<>();
        ofFluss.forEach((key, value) -> ofLake.putIfAbsent(inLake(key), value));
        return ofLake;
    }

    private static String inLake(String key) {
        return key.startsWith(LakeseamOptions.PAIMON_PREFIX)
                ? key.substring(LakeseamOptions.PAIMON_PREFIX.length())
                : LakeOptions.OF_FLUSS + key;
    }
}
