package io.lakeseam.e2e.stack;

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
    private final Catalog catalog;

    public Warehouse(String path) throws Exception {
        this.path = path;
        this.catalog =
                CatalogFactory.createCatalog(
                        CatalogContext.create(
                                Options.fromMap(
                                        Map.of("warehouse", path, "cache-enabled", "false"))));
        catalog.createDatabase(DATABASE, true);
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
