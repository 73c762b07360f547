package io.lakeseam.flink.official;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.config.ConfigOptions;

/** Keeps a scan that Lakeseam hands to Fluss's connector away from that connector's faults. */
final class FlussScanLimits {
    private FlussScanLimits() {}

    static DynamicTableSource around(
            DynamicTableSource source, DynamicTableFactory.Context context) {
        if (isVirtual(context)) {
            return source;
        }
        // Fluss's source compares partitions as text, where 10 comes before 9.
        List<String> typed = typedPartitionColumns(context);
        return LimitedPushdown.of(source, column -> !typed.contains(column.getName()), true);
    }

    /** A virtual table reads the log alone, and applies no condition. */
    private static boolean isVirtual(DynamicTableFactory.Context context) {
        return context.getObjectIdentifier().getObjectName().contains("$");
    }

    private static List<String> typedPartitionColumns(DynamicTableFactory.Context context) {
        RowType columns = (RowType) context.getPhysicalRowDataType().getLogicalType();
        List<String> names = new ArrayList<>(context.getCatalogTable().getPartitionKeys());
        names.removeIf(name -> RowTypes.field(columns, name).getType().is(CHARACTER_STRING));
        return names;
    }

    static Optional<String> fault(DynamicTableFactory.Context context) {
        Map<String, String> options = context.getCatalogTable().getOptions();
        if (isVirtual(context)
                || !Boolean.parseBoolean(options.get(ConfigOptions.TABLE_DATALAKE_ENABLED.key()))) {
            return Optional.empty();
        }
        if (!Session.sql(context.getConfiguration()).streaming) {
            return Optional.of("can hang at the end of a log in a batch job");
        }
        if (!options.getOrDefault(LakeseamOptions.STARTUP_MODE.key(), "full")
                .equalsIgnoreCase("full")) {
            return Optional.empty();
        }
        List<String> typed = typedPartitionColumns(context);
        if (!typed.isEmpty()) {
            return Optional.of("gives a lake's rows twice under the partition columns " + typed);
        }
        return Boolean.parseBoolean(options.get("paimon.deletion-vectors.enabled"))
                ? Optional.of("gives extra rows of a lake with deletion vectors")
                : Optional.empty();
    }
}
