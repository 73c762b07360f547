package io.lakeseam.flink.sql.procedure;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.table.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.utils.ParameterUtils;

/** One call of a procedure of Paimon's: its arguments, and the tables that they name. */
final class ProcedureCall {
    final String procedure;
    private final PaimonCatalog catalog;
    private final Map<String, Object> arguments;

    ProcedureCall(String procedure, Map<String, Object> arguments, PaimonCatalog catalog) {
        this.procedure = procedure;
        this.arguments = arguments;
        this.catalog = catalog;
    }

    /** The first of some arguments that is given, as text. Paimon takes a blank one as left out. */
    Optional<String> argument(String... names) {
        return Stream.of(names)
                .flatMap(name -> Stream.ofNullable(arguments.get(name)))
                .map(Object::toString)
                .filter(text -> !text.isBlank())
                .findFirst();
    }

    /** Adds to the call's table options. False if this form of the call takes none. */
    boolean setOption(String key, String value) {
        String name = arguments.containsKey("options") ? "options" : "table_options";
        arguments.replace(
                name, argument(name).map(others -> others + ",").orElse("") + key + "=" + value);
        return arguments.containsKey(name);
    }

    /** The table options that apply to this call alone. */
    Map<String, String> options() {
        return pairs("options", "table_options").orElse(Map.of());
    }

    private Optional<Map<String, String>> pairs(String... names) {
        return argument(names).map(ParameterUtils::parseCommaSeparatedKeyValues);
    }

    /**
     * The data tables of this catalog that the call works on. A name that has none is left to the
     * procedure's own error.
     */
    Map<TableName, FileStoreTable> tables() {
        return catalog.call("find the tables of sys." + procedure, this::findTables);
    }

    private Map<TableName, FileStoreTable> findTables() throws Catalog.DatabaseNotExistException {
        Map<TableName, FileStoreTable> found = new LinkedHashMap<>();
        for (Identifier name : names(catalog.unwrap())) {
            Table table;
            try {
                table = catalog.unwrap().getTable(name);
            } catch (Catalog.TableNotExistException e) {
                continue;
            }
            if (table instanceof FileStoreTable) {
                found.put(
                        new TableName(name.getDatabaseName(), name.getObjectName()),
                        (FileStoreTable) table);
            }
        }
        return found;
    }

    private List<Identifier> names(Catalog store) throws Catalog.DatabaseNotExistException {
        if (procedure.equals("compact_database")) {
            return matching(store);
        }
        Optional<String> table = argument("target_table", "table", "tableId", "#1");
        if (arguments.containsKey("target_database")) {
            return copyTargets(store, table);
        }
        return table.filter(name -> name.contains(".")).map(Identifier::fromString).stream()
                .collect(toList());
    }

    /** A copy names its target's warehouse, and without a table it fills a whole database. */
    private List<Identifier> copyTargets(Catalog store, Optional<String> table)
            throws Catalog.DatabaseNotExistException {
        Optional<String> warehouse =
                argument("target_warehouse")
                        .or(() -> pairs("target_catalog_conf").map(conf -> conf.get("warehouse")));
        String own = store.options().getOrDefault("warehouse", "");
        if (warehouse.isPresent()
                && !own.isEmpty()
                && !folder(warehouse.get()).equals(folder(own))) {
            return List.of();
        }
        Optional<String> database = argument("target_database", "database");
        List<Identifier> names = new ArrayList<>();
        for (String each : store.listDatabases()) {
            if (database.orElse(each).equals(each)) {
                (table.isPresent() ? List.of(table.get()) : store.listTables(each))
                        .forEach(name -> names.add(Identifier.create(each, name)));
            }
        }
        return names;
    }

    /** One warehouse can be written with several schemes. */
    private static String folder(String warehouse) {
        return warehouse.replaceFirst("^\\w+:", "").replaceAll("^/+|/+$", "");
    }

    private List<Identifier> matching(Catalog store) throws Catalog.DatabaseNotExistException {
        List<Identifier> names = new ArrayList<>();
        for (String database : store.listDatabases()) {
            if (database.matches(argument("including_databases").orElse(".*"))) {
                for (String table : store.listTables(database)) {
                    String name = database + "." + table;
                    if (name.matches(argument("including_tables").orElse(".*"))
                            && argument("excluding_tables").filter(name::matches).isEmpty()) {
                        names.add(Identifier.create(database, table));
                    }
                }
            }
        }
        return names;
    }
}
