package io.lakeseam.flink.context;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.FrozenTable;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.metadata.TableBucket;

/**
 * A table as of one moment: its schema, its lake snapshot, and a range of each bucket's log.
 *
 * <p>Every read of a context gives the same rows, for as long as the stores keep what it points to.
 * It is immutable, and holds no credentials, catalog options or file lists. It is no transaction
 * across buckets. {@link ReadContexts} captures, saves and loads one.
 */
@PublicEvolving
public final class ReadContext implements Serializable {
    private static final long serialVersionUID = 1L;

    private final transient String id;
    private final transient Instant capturedAt;
    private final transient @Nullable Instant asOf;
    private final transient FrozenTable table;
    private final transient PartitionScope scope;
    private final transient List<PartitionRanges> partitions;
    private final transient @Nullable Instant retainedUntil;

    ReadContext(
            String id,
            Instant capturedAt,
            @Nullable Instant asOf,
            FrozenTable table,
            PartitionScope scope,
            List<PartitionRanges> partitions,
            @Nullable Instant retainedUntil) {
        this.id = id;
        this.capturedAt = capturedAt;
        this.asOf = asOf;
        this.table = table;
        this.scope = scope;
        this.partitions = List.copyOf(partitions);
        this.retainedUntil = retainedUntil;
    }

    /** Parses a context, which need not come from a trusted place. */
    public static ReadContext fromJson(String json) {
        return ContextParser.parse(json.getBytes(StandardCharsets.UTF_8), "the given JSON");
    }

    public String toJson() {
        return ContextWriter.write(this);
    }

    /** Unique to this capture. */
    public String id() {
        return id;
    }

    public Instant capturedAt() {
        return capturedAt;
    }

    /**
     * The time that it shows the table at: the one that was asked for, or else that of its capture.
     */
    public Instant asOf() {
        return requireNonNullElse(asOf, capturedAt);
    }

    /** As {@code database.table}. */
    public String table() {
        return table.name().toString();
    }

    /** The columns that the table had. */
    public RowType rowType() {
        return table.layout().rowType();
    }

    public OptionalLong lakeSnapshotId() {
        FrozenLake lake = table.lake();
        return lake == null ? OptionalLong.empty() : OptionalLong.of(lake.snapshotId());
    }

    /** The Fluss partitions in scope. Empty for a Paimon table. */
    public List<PartitionRanges> partitions() {
        return partitions;
    }

    /** Until when its lake and KV snapshots were asked to be kept. The log cannot be held. */
    public Optional<Instant> retainedUntil() {
        return Optional.ofNullable(retainedUntil);
    }

    @Internal
    public FrozenTable frozen() {
        return table;
    }

    @Internal
    public PartitionScope scope() {
        return scope;
    }

    /** Fluss's name for a bucket of one of its partitions. */
    @Internal
    public TableBucket bucket(PartitionRanges partition, BucketRange range) {
        return new TableBucket(requireNonNull(table.flussId()), partition.id(), range.bucket());
    }

    /** Whether it was rebuilt for a time before its capture. */
    @Internal
    public boolean isOfThePast() {
        return asOf != null;
    }

    ReadContext retained(Instant until) {
        return new ReadContext(id, capturedAt, asOf, table, scope, partitions, until);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ReadContext && toJson().equals(((ReadContext) other).toJson());
    }

    @Override
    public int hashCode() {
        return id.hashCode();
    }

    @Override
    public String toString() {
        return table() + " as of " + asOf();
    }

    private Object writeReplace() {
        return new AsJson(toJson());
    }

    /** Carries a context through a job graph in its one versioned form. */
    private static final class AsJson implements Serializable {
        private static final long serialVersionUID = 1L;

        private final String json;

        AsJson(String json) {
            this.json = json;
        }

        private Object readResolve() {
            return fromJson(json);
        }
    }
}
