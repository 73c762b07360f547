package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.lakeseam.flink.compat.Line;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;

/** A Paimon warehouse, through Paimon's own API. Its tables are in the database {@code shop}. */
public final class Warehouse implements AutoCloseable {
    public static final String DATABASE = "shop";

    private final String path;
    private final Map<String, String> options;
    private final Catalog catalog;

    public Warehouse(String path) throws Exception {
        this(Map.of("warehouse", path));
    }

    /** Takes the options of a Paimon catalog. */
    public Warehouse(Map<String, String> options) throws Exception {
        this.options = Map.copyOf(options);
        this.path = requireNonNull(options.get("warehouse"));
        Options uncached = Options.fromMap(options);
        uncached.set("cache-enabled", "false");
        this.catalog = CatalogFactory.createCatalog(CatalogContext.create(uncached));
        catalog.createDatabase(DATABASE, true);
    }

    public Map<String, String> options() {
        return options;
    }

    /** The options as Lakeseam's builders and a catalog over Fluss take them. */
    public Map<String, String> prefixed() {
        return options.entrySet().stream()
                .collect(toMap(option -> "paimon." + option.getKey(), Map.Entry::getValue));
    }

    public String path() {
        return path;
    }

    public FileStoreTable create(String name, TableShape shape) throws Exception {
        catalog.createTable(Identifier.create(DATABASE, name), shape.forPaimon(), false);
        return table(name);
    }

    public FileStoreTable table(String name) throws Exception {
        return (FileStoreTable) catalog.getTable(Identifier.create(DATABASE, name));
    }

    public void alter(String name, SchemaChange change) throws Exception {
        if (Line.PAIMON.startsWith("2.")
                && change instanceof SchemaChange.SetOption
                && ((SchemaChange.SetOption) change).key().equals("deletion-vectors.enabled")) {
            alter(name, SchemaChange.setOption("deletion-vectors.modifiable", "true"));
        }
        catalog.alterTable(Identifier.create(DATABASE, name), change, false);
    }

    public void drop(String name) throws Exception {
        catalog.dropTable(Identifier.create(DATABASE, name), true);
    }

    @Override
    public void close() throws Exception {
        catalog.close();
    }
}
