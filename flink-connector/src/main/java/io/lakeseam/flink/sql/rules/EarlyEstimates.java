package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalTableScan;

/**
 * Starts the estimates of a plan's scans together. Flink is about to ask for them one by one, and
 * each takes several calls to a store.
 */
final class EarlyEstimates implements AutoCloseable {
    /** A union may have hundreds of tables. The others are estimated when Flink asks. */
    private static final int MOST_SCANS = 16;

    private final List<Runnable> discards = new ArrayList<>();

    RelNode start(RelNode root) {
        List<LakeseamTableSource> sources =
                Plans.all(root)
                        .filter(LogicalTableScan.class::isInstance)
                        .flatMap(scan -> Plans.source(scan, LakeseamTableSource.class).stream())
                        .distinct()
                        .limit(MOST_SCANS)
                        .collect(toList());
        // A single scan may turn out to be a lookup by key, which needs no estimate.
        if (sources.size() > 1) {
            sources.forEach(source -> discards.add(source.startEstimate()));
        }
        return root;
    }

    /** Discards what Flink has not asked for, since the Table API can plan a source again. */
    @Override
    public void close() {
        discards.forEach(Runnable::run);
    }
}
