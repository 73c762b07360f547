package io.lakeseam.flink.sql;

import static io.lakeseam.flink.common.Failures.refuse;

import io.lakeseam.flink.common.TableLayout;
import java.util.List;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;

/** Reads a table's declaration, and checks it against the stored table. */
final class Declarations {
    private Declarations() {}

    static RowType columns(DynamicTableFactory.Context context) {
        return (RowType) context.getPhysicalRowDataType().getLogicalType();
    }

    static List<String> primaryKey(DynamicTableFactory.Context context) {
        return context.getCatalogTable()
                .getResolvedSchema()
                .getPrimaryKey()
                .map(key -> key.getColumns())
                .orElse(List.of());
    }

    /** Flink trusts a declared key: it drops aggregations, and old rows of updates, on its word. */
    static void checkPrimaryKey(Object table, List<String> declared, TableLayout layout) {
        if (!declared.isEmpty() && !declared.containsAll(layout.primaryKey())) {
            throw refuse(
                    "%s is declared with the primary key %s, but its key is %s. Declare that one, or none.",
                    table, declared, layout.primaryKey());
        }
    }

    static boolean isStreaming(DynamicTableFactory.Context context) {
        return context.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                != RuntimeExecutionMode.BATCH;
    }
}
