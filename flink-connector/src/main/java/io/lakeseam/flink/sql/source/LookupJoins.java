package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.table.RowForm;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.expressions.ResolvedExpression;

/** The lookup joins of a table whose scan would be Lakeseam's. */
final class LookupJoins {
    private LookupJoins() {}

    /** Refuses a join for which Flink counts on something that only a scan gives. */
    static void check(SqlTable sql, ScanSpec spec, boolean plannedForAScan) {
        if (spec.source.settings.form != RowForm.ROWS) {
            throw refuse(
                    "Cannot look up %s: only a scan gives changes. Join the table itself.", sql);
        }
        if (spec.shape.hasMetadata()) {
            throw refuse(
                    "Cannot look up %s with its metadata columns, which only a scan has. Leave them out of the query.",
                    sql);
        }
        if (plannedForAScan) {
            throw refuse(
                    "Cannot look up %s through this view: a condition on its partitions, or a nested field, was planned for a scan. Join the table itself.",
                    sql);
        }
    }

    /** Makes the official source, and pushes down to it what Lakeseam's has taken. */
    static LookupRuntimeProvider handOver(
            SqlTable sql, ScanSpec spec, List<ResolvedExpression> offered, LookupContext context) {
        DynamicTableSource official =
                HandedOverSource.create(sql, EngineChoice.ofLookupJoin(sql), Purpose.LOOKUP);
        ((SupportsFilterPushDown) official).applyFilters(offered);
        ((SupportsProjectionPushDown) official)
                .applyProjection(spec.shape.paths(), DataTypes.of(spec.shape.outputType()));
        return ((LookupTableSource) official).getLookupRuntimeProvider(context);
    }
}
