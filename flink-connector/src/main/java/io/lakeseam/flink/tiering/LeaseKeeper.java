package io.lakeseam.flink.tiering;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.TieringSettings;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.lake.TieringLease;
import io.lakeseam.flink.fluss.lake.TieringLeases;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks Fluss's coordinator for the tables that are due, starts a {@link Round} for each, keeps
 * their leases alive, and gives them back. It has a thread of its own.
 */
final class LeaseKeeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseKeeper.class);

    /** Well within the two minutes after which the coordinator takes a table back. */
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(15);

    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);

    /** Each round has a thread in the JobManager, and holds its plan and its files' metadata. */
    private static final int MOST_ROUNDS = 32;

    private final TieringSettings settings;
    private final MetricGroup metricGroup;
    private final Round.Readers readers;
    private final Consumer<Throwable> failJob;
    private final TieringLeases leases;
    private final ExecutorService threads =
            Executors.newCachedThreadPool(new ExecutorThreadFactory("lakeseam-tiering-round"));
    private final Map<TableName, TableMetrics> metrics = new ConcurrentHashMap<>();
    private final Map<TieringLease, Held> held = new ConcurrentHashMap<>();
    private final Semaphore news = new Semaphore(0);
    private final CountDownLatch hasStopped = new CountDownLatch(1);
    private volatile int capacity;
    private volatile boolean stopping;
    private boolean connected;
    private Deadline nextSweep = Deadline.after(SWEEP_INTERVAL);

    LeaseKeeper(
            TieringSettings settings,
            MetricGroup metricGroup,
            Round.Readers readers,
            Consumer<Throwable> failJob) {
        this.settings = settings;
        this.metricGroup = metricGroup;
        this.readers = readers;
        this.failJob = failJob;
        this.leases = new TieringLeases(settings.address);
    }

    void start() {
        inBackground(
                () -> {
                    try {
                        keep();
                    } finally {
                        hasStopped.countDown();
                    }
                });
    }

    private void inBackground(Runnable work) {
        threads.execute(
                () -> {
                    try {
                        work.run();
                    } catch (RuntimeException | Error e) {
                        if (!stopping) {
                            failJob.accept(e);
                        }
                    }
                });
    }

    void setReaders(int count) {
        capacity = Math.min(MOST_ROUNDS, count * Dispatcher.TASKS_PER_READER);
        news.release();
    }

    private void keep() {
        while (!stopping) {
            news.drainPermits();
            if (!beat()) {
                awaitNews(
                        Collections.min(
                                List.of(settings.pollInterval, LONGEST_SILENCE, nextPauseEnd())));
            }
            if (nextSweep.expired()) {
                nextSweep = Deadline.after(SWEEP_INTERVAL);
                inBackground(this::forgetDroppedTables);
            }
        }
        // Giving the tables back lets another job take over at once.
        held.values().forEach(table -> table.round.cancel());
        Deadline deadline = Deadline.after(STOP_TIMEOUT);
        while (running() > 0 && !deadline.expired()) {
            deadline.pause();
        }
        if (!held.isEmpty()) {
            beat();
        }
    }

    /** Sends one heartbeat, and says whether it has brought a table. */
    private boolean beat() {
        Map<TieringLease, TieringLease.State> states = new HashMap<>();
        held.forEach((lease, table) -> states.put(lease, table.toReport()));
        TieringLeases.Answer answer;
        try {
            answer = leases.report(states, !stopping && running() < capacity);
            connected = true;
        } catch (LakeseamException.Temporary e) {
            if (!connected) {
                throw e;
            }
            LOG.warn("Tiering waits for Fluss's coordinator.", e);
            return false;
        }
        states.forEach(
                (lease, state) -> {
                    if (state != TieringLease.State.RUNNING || answer.lost.contains(lease)) {
                        Optional.ofNullable(held.remove(lease))
                                .ifPresent(table -> table.round.cancel());
                    }
                });
        if (answer.granted != null) {
            begin(answer.granted);
        }
        return answer.granted != null;
    }

    private void begin(TieringLease lease) {
        TableMetrics own =
                metrics.computeIfAbsent(lease.table, name -> new TableMetrics(metricGroup, name));
        Held table = new Held(new Round(lease, settings, leases, own, readers));
        held.put(lease, table);
        inBackground(
                () -> {
                    TieringLease.State state = TieringLease.State.FAILED;
                    try {
                        state = table.round.run();
                    } finally {
                        if (!table.round.isOver()) {
                            // The lease is left to run out.
                            held.remove(lease);
                        }
                        table.endsAtMillis = System.currentTimeMillis() + own.pause().toMillis();
                        table.state = state;
                        news.release();
                    }
                });
    }

    private long running() {
        return held.values().stream()
                .filter(table -> table.state == TieringLease.State.RUNNING)
                .count();
    }

    private Duration nextPauseEnd() {
        return held.values().stream()
                .filter(table -> table.state == TieringLease.State.FAILED)
                .map(table -> Duration.ofMillis(table.endsAtMillis - System.currentTimeMillis()))
                .min(Comparator.naturalOrder())
                .orElse(LONGEST_SILENCE);
    }

    private void awaitNews(Duration time) {
        try {
            if (news.tryAcquire(time.toMillis(), TimeUnit.MILLISECONDS)) {
                LOG.trace("A round has ended, or a reader has come or gone.");
            }
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }

    private void forgetDroppedTables() {
        try {
            for (Map.Entry<TableName, TableMetrics> table : List.copyOf(metrics.entrySet())) {
                if (table.getValue().isOverdue() && !leases.isTiered(table.getKey())) {
                    table.getValue().remove();
                    metrics.remove(table.getKey());
                }
            }
        } catch (LakeseamException e) {
            LOG.debug("The metrics of dropped tables stay for now.", e);
        }
    }

    @Override
    public void close() {
        stopping = true;
        news.release();
        try {
            if (!hasStopped.await(2 * STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
                LOG.warn("Fluss will take the tables back from this job in two minutes.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            held.values().forEach(table -> table.round.cancel());
            // After a failover, the next enumerator registers its metrics in the same group.
            metrics.values().forEach(TableMetrics::remove);
            threads.shutdown();
            leases.close();
        }
    }

    /** A table whose lease this job has. */
    private final class Held {
        final Round round;
        volatile TieringLease.State state = TieringLease.State.RUNNING;

        /** When to give it back after its round has failed. */
        volatile long endsAtMillis;

        Held(Round round) {
            this.round = round;
        }

        TieringLease.State toReport() {
            TieringLease.State now = state;
            boolean pauses =
                    now == TieringLease.State.FAILED
                            && !stopping
                            && System.currentTimeMillis() < endsAtMillis;
            return pauses ? TieringLease.State.RUNNING : now;
        }
    }
}
