package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.table.TableName;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.fluss.config.ConfigOptions;

/** The checks of Fluss's sink, which by itself refuses to change a table with a merge engine. */
final class FlussWriteChecks implements WriteChecks {
    private final TableName name;
    private final boolean ignoresDeletes;

    FlussWriteChecks(TableName name, Map<String, String> stored) {
        this.name = name;
        this.ignoresDeletes =
                "ignore".equalsIgnoreCase(stored.get(ConfigOptions.TABLE_DELETE_BEHAVIOR.key()));
    }

    @Override
    public boolean mayDeleteAtOnce(List<ResolvedExpression> conditions) {
        if (ignoresDeletes) {
            throw refuse(
                    "Cannot run DELETE on %s: its table.delete.behavior is 'ignore', so the row would stay. Drop its partition, or use a table that allows deletes.",
                    name);
        }
        return true;
    }
}
