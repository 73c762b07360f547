package io.lakeseam.flink.tiering;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNullElseGet;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.config.TieringSettings;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.fluss.lake.TieringLease;
import io.lakeseam.flink.fluss.lake.TieringLeases;
import io.lakeseam.flink.lake.RoundCommitter;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One round of tiering of one table, from its plan to its commits. It has a thread of its own. */
final class Round {
    private static final Logger LOG = LoggerFactory.getLogger(Round.class);

    private final TieringLease lease;
    private final TieringSettings settings;
    private final TieringLeases leases;
    private final TableMetrics metrics;
    private final Readers readers;

    private @Nullable RoundTasks tasks;
    private boolean cancelled;
    private volatile @Nullable RoundCommitter committer;

    Round(
            TieringLease lease,
            TieringSettings settings,
            TieringLeases leases,
            TableMetrics metrics,
            Readers readers) {
        this.lease = lease;
        this.settings = settings;
        this.leases = leases;
        this.metrics = metrics;
        this.readers = readers;
    }

    /** Gives what to tell the coordinator. */
    TieringLease.State run() {
        long began = System.currentTimeMillis();
        try (StoredTable store =
                StoredTable.open(new TableLocation(lease.table, settings.address))) {
            FlussTable fluss = store.log();
            fluss.checkId(lease.tableId);
            metrics.begin(fluss.config().getDataLakeFreshness());
            return fluss.isTiered()
                    ? tier(fluss, store.lakeForWriting(), began)
                    : TieringLease.State.DONE;
        } catch (Exception | LinkageError e) {
            if (!isCancelled()) {
                metrics.failed();
                LOG.warn(
                        "A round of tiering of {} has failed, and will be tried again.",
                        lease.table,
                        shown(settings.address, lease.table, e));
            }
            return TieringLease.State.FAILED;
        }
    }

    private TieringLease.State tier(FlussTable fluss, PaimonTable lake, long began)
            throws Exception {
        RoundCommitter commits = new RoundCommitter(fluss, lake, this::renewLease);
        committer = commits;
        RoundPlan plan = RoundPlan.of(fluss, commits.begin());
        metrics.planned(plan);
        List<CopyResult> results = copy(plan, fluss.config().getDataLakeFreshness());
        Map<TableBucket, SeamRegister.Position> moved = new HashMap<>();
        results.forEach(result -> moved.putAll(result.reached));
        FileChanges files = CopyResult.files(results);
        Optional<Exception> failure =
                results.stream()
                        .<Exception>map(result -> result.failure)
                        .filter(Objects::nonNull)
                        .findFirst();
        boolean lacksRequired =
                plan.required.stream()
                        .flatMap(List::stream)
                        .anyMatch(backlog -> !moved.containsKey(backlog.bucket));
        if (isCancelled() || (failure.isPresent() && lacksRequired)) {
            commits.discard(files);
            throw failure.orElseGet(CancellationException::new);
        }
        long rows = results.stream().mapToLong(result -> result.rows).sum();
        if (!moved.isEmpty()) {
            commits.commit(files, moved);
            LOG.info(
                    "Tiered {} records of {} buckets of {}, in {} bytes of new files.",
                    rows,
                    moved.size(),
                    lease.table,
                    files.newBytes());
            if (settings.expiresSnapshots || fluss.config().isDataLakeAutoExpireSnapshot()) {
                commits.expire();
            }
        }
        metrics.committed(plan, moved, rows, files.newBytes(), began);
        if (failure.isPresent()) {
            throw failure.get();
        }
        metrics.succeeded();
        return plan.offsetsLeft(moved) > 0 ? TieringLease.State.CUT_SHORT : TieringLease.State.DONE;
    }

    private List<CopyResult> copy(RoundPlan plan, Duration freshness) {
        if (plan.buckets.isEmpty()) {
            return List.of();
        }
        RoundTasks own = new RoundTasks(lease, plan, freshness);
        synchronized (this) {
            if (cancelled) {
                return List.of();
            }
            tasks = own;
            readers.run(own);
        }
        return own.done.join();
    }

    private void renewLease() {
        if (isCancelled()) {
            throw new CancellationException("The round has been given up.");
        }
        leases.renew(lease);
    }

    private synchronized boolean isCancelled() {
        return cancelled;
    }

    /**
     * Ends the round before its next commit. Its thread is not interrupted, since a request that is
     * cut off could still reach Fluss after another job has got the table.
     */
    synchronized void cancel() {
        cancelled = true;
        if (tasks != null) {
            readers.cancel(tasks);
        }
    }

    /** Whether the table may go to another job, now that the round has ended. */
    boolean isOver() {
        RoundCommitter commits = committer;
        return commits == null || !commits.mayStillRegister();
    }

    /** The error, or if it would show a secret, one that gives only its cause in words. */
    static Throwable shown(StoreAddress address, TableName table, Throwable error) {
        return requireNonNullElseGet(
                address.safeCause(error),
                () ->
                        unavailable(
                                null,
                                "Cannot tier %s: %s. Check the job's arguments and the lake's storage.",
                                table,
                                address.redact(Failures.reason(error))));
    }

    /** The way to the {@link Dispatcher}, from any thread. */
    interface Readers {
        void run(RoundTasks tasks);

        /** Ends the wait for the tasks, with the results that there are. */
        void cancel(RoundTasks tasks);
    }
}
