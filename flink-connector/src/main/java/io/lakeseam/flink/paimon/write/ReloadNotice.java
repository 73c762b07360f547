package io.lakeseam.flink.paimon.write;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;

/**
 * What a committer tells its writers, in the properties of its snapshots, when another job has
 * changed their buckets.
 */
@Internal
public final class ReloadNotice {
    /** The routes of the buckets whose writers must load them again. */
    public static final String STALE = "lakeseam.stale-buckets";

    /**
     * A compaction has been left out. If the table needs it, the committer makes it again in its
     * next snapshot.
     */
    public static final String COMPACTION_DROPPED = "lakeseam.compaction-dropped";

    private final long identifier;
    private final Map<String, String> properties;
    private final Set<String> stale;

    public ReloadNotice(Snapshot own) {
        this.identifier = own.commitIdentifier();
        this.properties = Objects.requireNonNullElse(own.properties(), Map.of());
        this.stale = Set.copyOf(List.of(properties.getOrDefault(STALE, "").split(",", -1)));
    }

    public static String list(Set<BucketId> buckets) {
        return buckets.stream().map(ReloadNotice::name).sorted().collect(joining(","));
    }

    private static String name(BucketId bucket) {
        return Integer.toHexString(bucket.route());
    }

    /**
     * Whether it names the bucket as stale, and is no older than the first commit of the bucket's
     * present writer.
     */
    public boolean concerns(BucketId bucket, long since) {
        return identifier >= since && stale.contains(name(bucket));
    }

    /**
     * Whether a commit has landed, together with any compaction that the committer makes again for
     * it.
     */
    public boolean completes(long commit) {
        return identifier > commit
                || (identifier == commit && !properties.containsKey(COMPACTION_DROPPED));
    }
}
