package io.lakeseam.flink.spill;

import java.io.Closeable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * The one owner of the heap that a TaskManager's readers and writers fill before they spill.
 *
 * <p>Each of the two has a pool, which is divided into equal parts for the slots. A job that brings
 * Lakeseam in its own jar has its own class loader, and so its own owner, which cannot see the
 * other jobs. So an owner hands out only the parts of the slots in which it has a task.
 *
 * <p>A flexible budget takes whatever is free. When too little is, each holder has the right to an
 * equal share, and those that have more are asked to give their memory back.
 */
@Internal
public final class TaskMemory {
    /** In place of a limit, for a budget that grows and shrinks with what others need. */
    public static final long FLEXIBLE = -1;

    public static final long HEAP = Runtime.getRuntime().maxMemory();

    public static final TaskMemory READERS = new TaskMemory(HEAP / 4);

    /** A writer's buffer takes its {@link #safeLimit}, and its caches fit into the other half. */
    public static final TaskMemory WRITERS = new TaskMemory(HEAP / 2);

    /** A holder is granted this much more than it needs, so that it seldom has to ask. */
    private static final long STEP = 256 << 10;

    /** The arrays of a hash table are indexed by int. */
    private static final long MOST = 8L << 30;

    /** It may fill half of the pool, and shrinks as budgets are granted the rest. */
    public final HeapCache cache;

    private final long whole;
    private final Set<Budget> holders = new HashSet<>();
    private final List<Object> slotOfEachTask = new ArrayList<>();
    private int slots = 1;

    public TaskMemory(long whole) {
        this.whole = whole;
        this.cache = new HeapCache(whole / 2);
    }

    /**
     * Counts a reader or a writer in, until the result is closed.
     *
     * @param slot is equal for tasks that share a slot
     * @param slots how many the TaskManager has
     */
    public synchronized Closeable addTask(Object slot, int slots) {
        this.slots = slots;
        slotOfEachTask.add(slot);
        return () -> removeTask(slot);
    }

    private synchronized void removeTask(Object slot) {
        slotOfEachTask.remove(slot);
    }

    private long capacity() {
        int inUse = Math.max(1, new HashSet<>(slotOfEachTask).size());
        return whole / slots * Math.min(inUse, slots);
    }

    /** It has a floor, below which a join would make a pass over its files for every few rows. */
    private long shareOf(int sharers) {
        return Math.max(whole / 64, capacity() / sharers);
    }

    /**
     * A limit for a holder that cannot give memory back. It is half of what one task would get if
     * all shared equally, and reserves nothing.
     */
    public synchronized long safeLimit() {
        return shareOf(2 * Math.max(1, slotOfEachTask.size()));
    }

    /**
     * Makes a budget that holds nothing yet.
     *
     * @param limit the bytes that its holder may have whatever the others need, or {@link
     *     #FLEXIBLE}
     */
    public Budget newBudget(long limit) {
        return new Budget(limit);
    }

    private synchronized boolean grant(Budget asking, long bytes, boolean onlyFree) {
        holders.add(asking);

        long share = onlyFree ? 0 : shareOf(holders.size());
        long free =
                capacity()
                        + asking.granted
                        - holders.stream().mapToLong(each -> each.granted).sum();
        long most = Math.min(MOST, asking.limit == FLEXIBLE ? Math.max(free, share) : asking.limit);
        if (bytes > most) {
            return false;
        }
        asking.granted = Math.min(most, bytes + STEP);
        if (asking.granted > free && !onlyFree) {
            holders.stream()
                    .filter(other -> other.limit == FLEXIBLE && other.granted > share)
                    .forEach(other -> other.askedBack = true);
        }
        asking.askedBack = false;
        limitCache();
        return true;
    }

    private void limitCache() {
        long granted = holders.stream().mapToLong(each -> each.granted).sum();
        cache.setLimit(Math.max(0, Math.min(whole / 2, whole - granted)));
    }

    private synchronized void release(Budget budget) {
        holders.remove(budget);
        budget.granted = 0;
        budget.askedBack = false;
        limitCache();
    }

    /** What one hash table or one set of pages may hold. One thread uses it. */
    public final class Budget {
        private final long limit;
        private long granted;
        private volatile boolean askedBack;

        private Budget(long limit) {
            this.limit = limit;
        }

        /** Whether the holder may have that many bytes. If not, it spills and releases them. */
        public boolean allows(long bytes) {
            return (bytes <= granted && !askedBack) || grant(this, bytes, false);
        }

        /** As {@link #allows}, for a holder that can do without, so that no other need spill. */
        public boolean allowsIfFree(long bytes) {
            return grant(this, bytes, true);
        }

        /** Whether others need the bytes of a holder that has stopped growing. */
        public boolean mustGiveBack(long bytes) {
            return askedBack && !grant(this, bytes, false);
        }

        /** Its limit, or for a flexible budget the owner's {@link TaskMemory#safeLimit}. */
        public long safeLimit() {
            return limit == FLEXIBLE ? TaskMemory.this.safeLimit() : limit;
        }

        /** Says that the holder has nothing now. It may grow again. */
        public void release() {
            TaskMemory.this.release(this);
        }
    }
}
