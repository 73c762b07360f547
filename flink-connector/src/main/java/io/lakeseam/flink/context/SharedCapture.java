package io.lakeseam.flink.context;

import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextCapture.Purpose;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/**
 * Gives all scans of a table within one job the same cut: the same snapshot and stop offsets.
 *
 * <p>A job's enumerators all live on its JobManager until the job ends or restarts as a whole. So
 * they share a capture through a reference-counted map there, and the next job gets a new one.
 */
@Internal
public final class SharedCapture implements AutoCloseable {
    private static final Map<List<Object>, Slot> SLOTS = new HashMap<>();

    private final List<Object> key;
    private final Slot slot;
    private final boolean logOnly;
    private boolean closed;

    public SharedCapture(String jobId, TableLocation table, boolean logOnly) {
        Map<String, String> choice = new TreeMap<>(table.tableOptions());
        choice.keySet()
                .removeIf(
                        option ->
                                !PaimonKeys.TIME_TRAVEL.contains(option)
                                        && !option.equals("branch"));
        // A past time is the same cut for every scan, but a read of the log alone needs less of it.
        this.logOnly = logOnly && (table.time().isPresent() || !choice.isEmpty());
        this.key =
                List.of(
                        jobId,
                        Store.at(table.store()).identity(),
                        table.name(),
                        table.time(),
                        choice,
                        this.logOnly);
        synchronized (SLOTS) {
            this.slot = SLOTS.computeIfAbsent(key, absent -> new Slot());
            slot.holders++;
        }
    }

    /** Returns the job's capture. The first caller starts it. */
    public ContextCapture get(StoredTable store) {
        synchronized (slot) {
            if (slot.cut == null) {
                Purpose purpose = logOnly ? Purpose.CHANGES : Purpose.ROWS;
                slot.cut = new ContextCapture(store, store.head(), purpose);
            }
            return slot.cut;
        }
    }

    @Override
    public void close() {
        synchronized (SLOTS) {
            if (!closed && --slot.holders == 0) {
                SLOTS.remove(key);
            }
            closed = true;
        }
    }

    private static final class Slot {
        int holders;
        @Nullable ContextCapture cut;
    }
}
