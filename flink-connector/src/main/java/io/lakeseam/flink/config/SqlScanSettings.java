package io.lakeseam.flink.config;

import java.io.Serializable;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** The options of a read or a join that only SQL has. Each is null unless it is set. */
@Internal
public final class SqlScanSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    public final @Nullable Integer parallelism;
    public final @Nullable String uid;
    private final @Nullable Boolean pushAggregates;

    SqlScanSettings(OptionParser parser) {
        this.parallelism = parser.findPositive(LakeseamOptions.SCAN_PARALLELISM).orElse(null);
        this.uid = parser.find(LakeseamOptions.SCAN_UID).orElse(null);
        this.pushAggregates = parser.find(LakeseamOptions.PUSH_AGGREGATES).orElse(null);
    }

    /**
     * Flink offers aggregates by a source's class, so this is settled before the query is known.
     */
    public boolean pushesAggregates(RowType declared) {
        return pushAggregates != null
                ? pushAggregates
                : declared.getChildren().stream()
                        .noneMatch(type -> type.is(LogicalTypeRoot.DECIMAL));
    }

    /**
     * Whether Lakeseam's planner rules may give aggregates to the readers. Those have no trouble
     * with decimals.
     */
    public boolean allowsAggregates() {
        return pushAggregates == null || pushAggregates;
    }
}
