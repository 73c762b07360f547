package io.lakeseam.flink.config;

import java.io.Serializable;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** The options of a read or a join that only SQL has. */
@Internal
public final class SqlScanSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    public final @Nullable Integer parallelism;
    public final @Nullable String uid;
    public final boolean pushesAggregates;

    SqlScanSettings(OptionParser parser) {
        this.parallelism = parser.findPositive(LakeseamOptions.SCAN_PARALLELISM).orElse(null);
        this.uid = parser.find(LakeseamOptions.SCAN_UID).orElse(null);
        this.pushesAggregates = parser.get(LakeseamOptions.PUSH_AGGREGATES);
    }
}
