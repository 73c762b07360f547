package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.official.FlussOptionRules;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogMaterializedTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FormatCatalogTable;
import org.apache.paimon.flink.SystemCatalogTable;

/**
 * Turns the official catalog's descriptions into those that users see, and back. A description
 * keeps its class, because Paimon's connector goes by that.
 */
final class CatalogDescriptions {
    private static final String TABLE = LakeseamOptions.TABLE.key();
    private static final String PATH = CoreOptions.PATH.key();

    /** The value of {@link TableDescriptions#MARK}, as an object that identifies this catalog. */
    final String mark = PlanningContext.distinctCopy("1");

    private final Catalog official;
    private final Store store;
    private final String addressOption;
    private final Optional<String> address;

    CatalogDescriptions(CatalogSettings settings, Catalog official) {
        this.official = official;
        this.store = Store.at(settings.address);
        this.addressOption = store.addressOption();
        this.address =
                Optional.ofNullable(settings.inherited.get(addressOption))
                        .filter(where -> !Secrets.areIn(Map.entry(addressOption, where)));
    }

    CatalogBaseTable show(ObjectPath path, CatalogBaseTable table) {
        if (table instanceof CatalogMaterializedTable) {
            return ((CatalogMaterializedTable) table)
                    .copy(TableDescriptions.shown(table.getOptions(), addressOption));
        }
        // A system table has no options, and a format table names a connector of its own.
        if (!(table instanceof CatalogTable)
                || table instanceof SystemCatalogTable
                || table instanceof FormatCatalogTable) {
            return table;
        }
        Map<String, String> options = TableDescriptions.shown(table.getOptions(), addressOption);
        TableName name = TableName.of(path);
        if (name.canBeParsed()) {
            options.putAll(naming(name));
            address.ifPresent(where -> options.put(addressOption, where));
        }
        return ((CatalogTable) table).copy(options);
    }

    Map<String, String> naming(TableName name) {
        return Map.of(
                TableDescriptions.CONNECTOR,
                LakeseamOptions.IDENTIFIER,
                TableDescriptions.MARK,
                mark,
                TABLE,
                name.toString());
    }

    /** The options of a table in the official catalog, if it has one of that name. */
    Optional<Map<String, String>> storedOptions(ObjectPath table) {
        try {
            return Optional.of(official.getTable(table).getOptions());
        } catch (TableNotExistException e) {
            return Optional.empty();
        }
    }

    /**
     * The description of a new table, for the official catalog. CREATE TABLE LIKE also copies
     * options that belong to the original alone, such as its address, and this removes them.
     */
    CatalogBaseTable toCreate(ObjectPath path, CatalogBaseTable table) {
        Map<String, String> given = table.getOptions();
        if (!(table instanceof CatalogTable)
                || (!given.containsKey(TableDescriptions.MARK)
                        && !LakeseamOptions.IDENTIFIER.equals(
                                given.get(TableDescriptions.CONNECTOR)))) {
            return table;
        }
        Map<String, String> options = new HashMap<>(given);
        options.remove(TableDescriptions.CONNECTOR, LakeseamOptions.IDENTIFIER);
        if (options.remove(TableDescriptions.MARK) != null && options.containsKey(TABLE)) {
            TableName copied = TableName.parse(requireNonNull(options.remove(TABLE)));
            boolean sameStore = address.equals(Optional.ofNullable(given.get(addressOption)));
            Map<String, String> theirs =
                    storedOptions(copied.path()).filter(found -> sameStore).orElse(given);
            if (TableDescriptions.ADDRESS.stream()
                    .anyMatch(key -> given.containsKey(key) && !key.equals(addressOption))) {
                options.keySet().removeIf(this::isOfTheOtherStore);
            }
            options.keySet().removeAll(TableDescriptions.ADDRESS);
            // The copied context belongs to the other table, so the new one could not be read with
            // it.
            options.remove(LakeseamOptions.CONTEXT.key());
            options.entrySet()
                    .removeIf(option -> isOfOneTable(option) && theirs.entrySet().contains(option));
        } else if (options.containsKey(TABLE)) {
            throw refuse(
                    "Cannot create %s: this catalog keeps tables of its store, and no declarations of others. Use CREATE TEMPORARY TABLE, or remove 'connector' and 'table'.",
                    path);
        }
        return ((CatalogTable) table).copy(options);
    }

    /**
     * Whether an option is only Fluss's in a catalog over Paimon, or only Paimon's in one over
     * Fluss.
     */
    private boolean isOfTheOtherStore(String key) {
        boolean ofFluss =
                new FlussOptionRules().keys().contains(key)
                        || key.matches("(table|client|paimon)\\..*|fields\\..*\\.agg");
        boolean ofPaimon =
                PaimonKeys.allOptions().contains(key)
                        || (PaimonKeys.isTableOption(key) && !ofFluss);
        return store.hasSeams() ? ofPaimon && !ofFluss : ofFluss && !ofPaimon;
    }

    /**
     * Whether an option names a table's folder, one of its snapshots, or the Fluss table whose lake
     * it is.
     */
    private static boolean isOfOneTable(Map.Entry<String, String> option) {
        String key = option.getKey();

        boolean newest =
                key.equals(CoreOptions.SCAN_MODE.key()) && option.getValue().startsWith("latest");
        return key.equals(PATH)
                || key.startsWith("fluss.")
                || (PaimonKeys.choosesRows(key) && !newest);
    }

    /**
     * A changed description as the official catalog would have had it: with what was hidden, and
     * without what was added.
     */
    CatalogBaseTable toAlter(ObjectPath path, CatalogBaseTable table) {
        if (!(table instanceof CatalogTable)
                || !TableDescriptions.isDescription(table.getOptions())) {
            return table;
        }
        Map<String, String> options = new HashMap<>(table.getOptions());
        options.keySet().removeAll(TableDescriptions.NAMING);
        options.keySet().removeAll(TableDescriptions.ADDRESS);
        Map<String, String> hidden = new HashMap<>(storedOptions(path).orElse(Map.of()));
        hidden.keySet().removeAll(TableDescriptions.shown(hidden, addressOption).keySet());
        hidden.forEach(options::putIfAbsent);
        return ((CatalogTable) table).copy(options);
    }
}
