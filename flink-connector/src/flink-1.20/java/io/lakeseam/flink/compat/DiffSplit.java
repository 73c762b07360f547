package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.Split;

/** The bucket that a split of a diff between two snapshots covers. */
@Internal
public final class DiffSplit {
    public final BinaryRow partition;
    public final int bucket;
    public final long endSnapshotId;

    public DiffSplit(Split split) {
        DataSplit diff = (DataSplit) split;
        this.partition = diff.partition();
        this.bucket = diff.bucket();
        this.endSnapshotId = diff.snapshotId();
    }
}
