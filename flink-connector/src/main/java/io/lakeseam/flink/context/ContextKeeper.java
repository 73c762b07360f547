package io.lakeseam.flink.context;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;

/** Retains, releases and checks what a context points to. */
final class ContextKeeper {
    private final StoredTable store;
    private final ReadContext context;
    private final @Nullable FrozenLake lake;

    /** Names both the Paimon tag and the KV snapshot lease. */
    private final String holdName;

    private final List<String> problems = new ArrayList<>();
    private final List<Instant> expiries = new ArrayList<>();

    ContextKeeper(StoredTable store, ReadContext context) {
        this.store = store;
        this.context = context;
        this.lake = context.frozen().lake();
        this.holdName = "lakeseam-" + context.id();
    }

    ReadContext retain(Duration duration) {
        Instant until = Instant.now().plus(duration).truncatedTo(ChronoUnit.MILLIS);
        if (lake != null) {
            store.lake().snapshots().createTag(holdName, lake.require(store.lake()), duration);
        }
        if (!kvSnapshots().isEmpty()) {
            KvBaselines.lease(store.log(), holdName, kvSnapshots(), duration);
        }
        return context.retained(until);
    }

    void release() {
        if (lake != null) {
            store.lake().snapshots().deleteTag(holdName);
        }
        if (!kvSnapshots().isEmpty()) {
            KvBaselines.release(store.log(), holdName);
        }
    }

    ContextStatus check() {
        try {
            ContextChecks.checkBelongsTo(store, context);
            ContextChecks.checkWithinLogs(store, context, name -> true);
        } catch (LakeseamException e) {
            return new ContextStatus(List.of(problem(e)), null);
        }
        if (lake != null) {
            checkLake(lake);
        }
        for (Map.Entry<TableBucket, Long> kv : kvSnapshots().entrySet()) {
            if (KvBaselines.exists(store.log(), kv.getKey(), kv.getValue())) {
                expiries.add(context.retainedUntil().orElse(Instant.now()));
            } else {
                String bucket = context.table() + " bucket " + kv.getKey().getBucket();
                problems.add("KV snapshot " + kv.getValue() + " of " + bucket + " has expired.");
            }
        }
        for (PartitionRanges partition : context.partitions()) {
            checkLogs(partition);
        }
        return new ContextStatus(
                problems,
                problems.isEmpty() && !expiries.isEmpty() ? Collections.min(expiries) : null);
    }

    private void checkLake(FrozenLake frozen) {
        try {
            PaimonTable table = store.lake();
            Instant unretained =
                    Instant.ofEpochMilli(frozen.require(table).timeMillis())
                            .plus(table.unwrap().coreOptions().snapshotTimeRetain());
            Optional<Instant> longer = context.retainedUntil().filter(unretained::isBefore);
            expiries.add(
                    longer.filter(until -> table.snapshots().hasTag(holdName)).orElse(unretained));
        } catch (LakeseamException e) {
            problems.add(problem(e));
        }
    }

    /** Fetches the first record of each range, which is the one to expire first. */
    private void checkLogs(PartitionRanges partition) {
        FlussTable fluss = store.log();
        try (LogPoller poller = LogPoller.withoutColumns(fluss)) {
            int open = 0;
            for (BucketRange range : partition.buckets()) {
                if (range.start() < range.stop()) {
                    String name = fluss.describe(partition.name(), range.bucket());
                    TableBucket bucket = context.bucket(partition, range);
                    poller.add(name, name, bucket, range.start(), range.start() + 1);
                    open++;
                }
            }
            for (; open > 0; open--) {
                LogChunk chunk = requireNonNull(poller.poll());
                if (chunk.dropped) {
                    String log = "The log of " + chunk.id();
                    problems.add(log + " is gone, because the partition was dropped.");
                } else {
                    Instant written = Instant.ofEpochMilli(chunk.commitTime);
                    fluss.logRetention().ifPresent(ttl -> expiries.add(written.plus(ttl)));
                }
            }
        } catch (LakeseamException e) {
            problems.add(problem(e));
        }
    }

    /** Only a refusal is a problem of the context. A store that does not answer is an error. */
    private static String problem(LakeseamException error) {
        if (!Failures.isRefusal(error)) {
            throw error;
        }
        return requireNonNull(error.getMessage());
    }

    private Map<TableBucket, Long> kvSnapshots() {
        Map<TableBucket, Long> snapshots = new HashMap<>();
        for (PartitionRanges partition : context.partitions()) {
            for (BucketRange range : partition.buckets()) {
                range.kvSnapshotId()
                        .ifPresent(id -> snapshots.put(context.bucket(partition, range), id));
            }
        }
        return snapshots;
    }
}
