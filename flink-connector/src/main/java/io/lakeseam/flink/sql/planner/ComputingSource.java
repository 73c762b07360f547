package io.lakeseam.flink.sql.planner;

import io.lakeseam.flink.compute.Step;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.ScanTableSource;

/**
 * A source whose readers can compute steps of a batch query. Lakeseam's planner rules give it
 * those.
 */
@Internal
public interface ComputingSource extends ScanTableSource {
    /** False if it gives anything but all of its rows, or has steps already. */
    boolean takesSteps();

    /** Whether those may aggregate. */
    boolean takesAggregates();

    ComputingSource withSteps(List<Step> steps);
}
