package io.lakeseam.flink.scan.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.store.FrozenLake;
import java.util.List;

/** Says in one line what a scan reads. */
final class ScanSummary {
    /** The offsets of more buckets would flood the log. */
    private static final int LISTED_BUCKETS = 64;

    private ScanSummary() {}

    static String of(ReadContext context, boolean logOnly, List<BucketWork> works) {
        FrozenLake lake = logOnly ? null : context.frozen().lake();
        List<BucketWork> withTails =
                works.stream().filter(work -> work.tail() != null).collect(toList());
        StringBuilder line = new StringBuilder("as of " + context.asOf() + ": ");
        line.append(lake == null ? "no lake snapshot" : "lake snapshot " + lake.snapshotId());
        for (BucketWork work : withTails.subList(0, Math.min(LISTED_BUCKETS, withTails.size()))) {
            Tail tail = requireNonNull(work.tail());
            line.append(", ").append(work.name());
            if (tail.hasKvSnapshot()) {
                line.append(" KV snapshot ").append(tail.kvSnapshotId()).append(" and");
            }
            line.append(" offsets ").append(tail.start()).append(" to ").append(tail.stop());
        }
        if (withTails.size() > LISTED_BUCKETS) {
            line.append(", and ").append(withTails.size() - LISTED_BUCKETS).append(" more buckets");
        }
        return line.toString();
    }
}
