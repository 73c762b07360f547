package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.context.ContextFiles;
import io.lakeseam.flink.official.Descriptions;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * What a catalog with a scan.context shows and refuses. Its scans read that folder's contexts, and
 * it changes nothing.
 */
final class FrozenDatabase {
    private static final Pattern CHANGE =
            Pattern.compile("(create|alter|drop|rename)[A-Z].*|getProcedure");

    private final String catalog;
    private final String folder;
    private final ContextFiles files;
    private final List<TableName> tables;

    FrozenDatabase(String catalog, String folder, StoreAddress address) {
        this.catalog = catalog;
        this.folder = folder;
        this.files = new ContextFiles(address);
        this.tables = files.tables(folder);
    }

    /**
     * The official catalog without its changes, and without its procedures, which maintain tables.
     */
    Catalog readOnly(Catalog official) {
        return Forwarding.guarded(
                Catalog.class,
                (method, call) -> {
                    if (CHANGE.matcher(method).matches()) {
                        throw refusal("make that change");
                    }
                    return call.on(official);
                });
    }

    LakeseamException refusal(String action) {
        return refuse(
                "Cannot %s: the catalog %s is frozen at the contexts in %s, and is read-only. Use a catalog without scan.context.",
                action, catalog, folder);
    }

    List<String> tables(String database) {
        return tables.stream()
                .filter(table -> table.database().equals(database))
                .map(TableName::table)
                .collect(toList());
    }

    /**
     * The table's description, with the context's columns if some of them have been changed or
     * dropped since.
     */
    CatalogBaseTable describe(
            ObjectPath path, CatalogBaseTable now, CatalogDescriptions descriptions) {
        TableName name = TableName.of(path);
        if (!(now instanceof CatalogTable) || !TableDescriptions.isDescription(now.getOptions())) {
            return now;
        }
        CatalogTable table =
                tables.contains(name)
                        ? withFrozenColumns(name, (CatalogTable) now, descriptions)
                        : (CatalogTable) now;
        // A copy by LIKE or in a compiled plan must read the same rows.
        Map<String, String> options = new HashMap<>(table.getOptions());
        options.put(LakeseamOptions.CONTEXT.key(), folder);
        return table.copy(options);
    }

    private CatalogTable withFrozenColumns(
            TableName name, CatalogTable now, CatalogDescriptions descriptions) {
        TableLayout frozen = files.load(folder, name).frozen().layout();
        Map<String, Object> types = new HashMap<>();
        for (Schema.UnresolvedColumn column : now.getUnresolvedSchema().getColumns()) {
            if (column instanceof Schema.UnresolvedPhysicalColumn) {
                types.put(
                        column.getName(), ((Schema.UnresolvedPhysicalColumn) column).getDataType());
            }
        }
        return frozen.rowType().getFields().stream()
                        .allMatch(field -> isOfType(types.get(field.getName()), field))
                ? now
                : Descriptions.of(frozen, List.of(), descriptions.naming(name));
    }

    private static boolean isOfType(@Nullable Object described, RowType.RowField field) {
        return described instanceof DataType
                ? ((DataType) described).getLogicalType().equals(field.getType())
                : described != null;
    }
}
