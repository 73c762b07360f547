package io.lakeseam.flink.compat;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.factories.DynamicTableFactory;

/**
 * Keeps a scan's OPTIONS hint when Flink merges it with another scan.
 *
 * <p>Flink merges only scans whose hints are equal, but it makes the merged source without them.
 * Just before that, it asks one of the original sources for its metadata columns. That source then
 * notes its options here, and the factory picks them up.
 */
@Internal
public final class MergedScanHints {

    private static final ThreadLocal<Map.Entry<ObjectIdentifier, Map<String, String>>> MERGED =
            new ThreadLocal<>();

    private MergedScanHints() {}

    public static void note(ObjectIdentifier table, Map<String, String> options) {
        if (PlannerInternals.isAboutToMergeScans()) {
            MERGED.set(Map.entry(table, options));
        }
    }

    /**
     * The options that a new source must have.
     *
     * @param allNote whether each source of the table notes its options, or only one that has a
     *     hint
     */
    public static Map<String, String> options(
            DynamicTableFactory.Context context, boolean allNote) {
        Map.Entry<ObjectIdentifier, Map<String, String>> merged = MERGED.get();
        MERGED.remove();
        if (!PlannerInternals.isMergingScans() || (merged == null && !allNote)) {
            return context.getCatalogTable().getOptions();
        }
        if (merged == null || !merged.getKey().equals(context.getObjectIdentifier())) {
            throw refuse(
                    "Cannot merge the scans of %s: their OPTIONS hints could be lost. Set table.optimizer.reuse-source-enabled to false.",
                    context.getObjectIdentifier());
        }
        return merged.getValue();
    }
}
