package io.lakeseam.flink.sql.source;

import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.ScanTableSource;

/** A table source whose readers can take over more of a batch query. */
@Internal
public interface PlannedSource extends ScanTableSource {
    /**
     * What its readers do now, as a source that a planner rule can add nodes to. Empty if they give
     * anything but all rows of the table, once.
     */
    Optional<FragmentTableSource> asFragment();

    /** Whether one of its scans has a scan.bookmark. */
    default boolean hasBookmark() {
        return false;
    }
}
