package io.lakeseam.flink.paimon;

import java.util.HashMap;
import java.util.Map;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.CatalogEnvironment;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;

/** Finds a table from its folder, for the checks that see only the files of a commit. */
final class TableFolders {
    private TableFolders() {}

    /**
     * A branch has its snapshots in branch/branch-NAME, and its manifests in the table's folder.
     */
    static FileStoreTable open(FileIO files, Path folder, long schemaId) {
        TableSchema schema = new SchemaManager(files, folder).schema(schemaId);
        boolean isBranch = folder.getParent().getName().equals("branch");
        Map<String, String> options = new HashMap<>(schema.options());
        options.keySet().removeIf(key -> key.startsWith("scan."));
        if (isBranch) {
            options.put(CoreOptions.BRANCH.key(), folder.getName().substring("branch-".length()));
        }
        return FileStoreTableFactory.createWithoutFallbackBranch(
                files,
                isBranch ? folder.getParent().getParent() : folder,
                schema.copy(options),
                new Options(),
                CatalogEnvironment.empty());
    }

    static String nameOf(Path table) {
        return table.getParent().getName().replaceFirst("\\.db$", "") + "." + table.getName();
    }
}
