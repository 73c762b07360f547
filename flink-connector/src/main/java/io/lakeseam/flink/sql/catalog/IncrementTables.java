package io.lakeseam.flink.sql.catalog;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.official.Descriptions;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.util.List;
import java.util.Optional;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;

/**
 * The tables that a catalog has for increments: {@code t$changes} beside each Fluss table, and
 * {@code t$bookmarks} beside each Paimon table.
 */
final class IncrementTables {
    private final String catalog;
    private final StoreAddress address;
    private final Catalog official;
    private final CatalogDescriptions descriptions;

    IncrementTables(
            String catalog,
            StoreAddress address,
            Catalog official,
            CatalogDescriptions descriptions) {
        this.catalog = catalog;
        this.address = address;
        this.official = official;
        this.descriptions = descriptions;
    }

    /** The table that a name with the store's suffix belongs to. */
    Optional<ObjectPath> base(ObjectPath path) {
        String name = path.getObjectName();
        boolean matches =
                isBookmarks(path)
                        || (Store.at(address).hasSeams()
                                && RowForm.of(TableName.of(path)) == RowForm.CHANGES);
        return matches && name.lastIndexOf('$') > 0
                ? Optional.of(
                        new ObjectPath(
                                path.getDatabaseName(), name.substring(0, name.lastIndexOf('$'))))
                : Optional.empty();
    }

    boolean isBookmarks(ObjectPath path) {
        return !Store.at(address).hasSeams()
                && path.getObjectName().endsWith(BookmarksTable.SUFFIX);
    }

    CatalogBaseTable describe(ObjectPath path) throws TableNotExistException {
        ObjectPath base = base(path).orElseThrow();
        if (!official.tableExists(base)) {
            throw new TableNotExistException(catalog, path);
        }
        TableName name = TableName.of(base);
        if (isBookmarks(path)) {
            return CatalogTable.newBuilder()
                    .schema(Schema.newBuilder().fromRowDataType(BookmarksTable.TYPE).build())
                    .options(descriptions.naming(name))
                    .build();
        }
        try (StoredTable table = StoredTable.open(new TableLocation(name, address))) {
            TableLayout layout = RowForm.CHANGES.layout(name, table.layout());
            return descriptions.show(
                    path, Descriptions.of(layout, List.of(), official.getTable(base).getOptions()));
        }
    }
}
