package io.lakeseam.flink.source.enumerator;

import io.lakeseam.flink.source.split.HistoryAssignedEvent;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.source.split.SplitTransport;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;

/**
 * Decides which reader gets which split.
 *
 * <p>A reader asks whenever it has no history left to read, and each assignment answers one
 * request. Splits that end go to whoever asks, largest first, so that the readers end together. If
 * a scan that ends has one reader, it gets them in the order of the plan. Splits that follow the
 * log are dealt out evenly.
 */
final class SplitAssigner<S extends LakeseamSplit> {
    private static final Comparator<LakeseamSplit> LARGEST_FIRST =
            Comparator.comparingLong(LakeseamSplit::bytes).reversed();

    private static final int MAX_SMALL_SPLITS = 256;
    private static final long SMALL_BYTES = 1 << 20;

    /** Each reader's part of what is left is dealt in at least this many assignments. */
    private static final int REQUESTS_LEFT = 8;

    private final SplitEnumeratorContext<LakeseamSplit> context;
    private final SplitTransport<S> transport;
    private final boolean follows;
    private final boolean keepsHistoryWithLogs;
    private final Deque<S> bounded = new ArrayDeque<>();
    private final Map<Integer, List<S>> following = new HashMap<>();

    /**
     * The readers that are waiting for a split. Each has read all the history that it was given.
     */
    private final Set<Integer> waiting = new TreeSet<>();

    /** Readers that have been told that no more history will come. */
    private final Set<Integer> told = new HashSet<>();

    /** The readers that have had a split since they started. */
    private final Set<Integer> started = new HashSet<>();

    private final UnaryOperator<S> asFirst;
    private boolean logWaits;
    private int nextOwner;
    private volatile long unassigned;

    SplitAssigner(
            SplitEnumeratorContext<LakeseamSplit> context,
            SplitTransport<S> transport,
            Splitter<S> splitter) {
        this.transport = transport;
        this.context = context;
        this.asFirst = splitter::asFirst;
        this.follows = splitter.follows();
        this.logWaits = follows && splitter.logWaitsForLake();
        this.keepsHistoryWithLogs = splitter.keepsHistoryWithLogs();
    }

    void add(List<S> splits) {
        List<S> sorted = new ArrayList<>(splits);
        if (follows || context.currentParallelism() > 1) {
            sorted.sort(LARGEST_FIRST);
        }
        for (S split : sorted) {
            if (split.follows()) {
                follow(split, nextOwner++ % context.currentParallelism());
            } else {
                bounded.addLast(split);
            }
        }
        assign();
    }

    /** Takes back what a reader was given after its last checkpoint. It will ask again. */
    void reset(int reader, List<S> splits) {
        waiting.remove(reader);
        told.remove(reader);
        started.remove(reader);
        splits.stream().filter(S::follows).forEach(split -> follow(split, reader));
        // Splits that end were taken from the head of the queue, so they go back there in their
        // order.
        for (int i = splits.size() - 1; i >= 0; i--) {
            if (!splits.get(i).follows()) {
                bounded.addFirst(splits.get(i));
            }
        }
        unassigned = pending().size();
    }

    private void follow(S split, int owner) {
        following.computeIfAbsent(owner, reader -> new ArrayList<>()).add(split);
    }

    void request(int reader) {
        waiting.add(reader);
        assign();
    }

    private void assign() {
        // A failed reader is gone at once, but its splits come back only later.
        waiting.retainAll(context.registeredReaders().keySet());
        logWaits &= !(bounded.isEmpty() && waiting.size() == context.currentParallelism());
        for (int reader : new ArrayList<>(waiting)) {
            List<S> splits =
                    !bounded.isEmpty() && takesHistory(reader)
                            ? nextHistory()
                            : logWaits ? null : following.remove(reader);
            if (splits != null) {
                waiting.remove(reader);
                if (started.add(reader)) {
                    splits.set(0, asFirst.apply(splits.get(0)));
                }
                for (List<LakeseamSplit> message : transport.pack(splits)) {
                    context.assignSplits(new SplitsAssignment<>(Map.of(reader, message)));
                }
            } else if (!follows) {
                waiting.remove(reader);
                told.add(reader);
                context.signalNoMoreSplits(reader);
            } else if (!logWaits && told.add(reader)) {
                context.sendEventToSourceReader(reader, new HistoryAssignedEvent());
            }
        }
        unassigned = bounded.size() + following.values().stream().mapToLong(List::size).sum();
    }

    /**
     * The next split, or several small ones while many are left: a request takes longer than
     * reading a small split.
     */
    private List<S> nextHistory() {
        int most =
                Math.min(
                        MAX_SMALL_SPLITS,
                        bounded.size() / (REQUESTS_LEFT * context.currentParallelism()));
        List<S> splits = new ArrayList<>();
        long bytes = 0;
        do {
            bytes += bounded.element().bytes();
            splits.add(bounded.remove());
        } while (splits.size() < most && bytes < SMALL_BYTES);
        return splits;
    }

    /**
     * Whether a reader may get history. Logs go to the lowest readers, so those are the ones with a
     * log.
     */
    private boolean takesHistory(int reader) {
        return !keepsHistoryWithLogs || reader < Math.max(1, nextOwner);
    }

    boolean historyIsRead() {
        return bounded.isEmpty() && told.size() == context.currentParallelism();
    }

    List<S> pending() {
        List<S> splits = new ArrayList<>(bounded);
        following.values().forEach(splits::addAll);
        return splits;
    }

    /** May be called from any thread. */
    long unassigned() {
        return unassigned;
    }
}
