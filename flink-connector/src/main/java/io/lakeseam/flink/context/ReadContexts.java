package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.config.Times;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.util.IOUtils;

/**
 * Captures, saves, loads, checks and releases {@link ReadContext}s.
 *
 * <p>The {@code options} of these methods say where the store is, with the keys of the SQL
 * connector: {@code bootstrap.servers} and {@code client.*} for Fluss, {@code paimon.*} for Paimon.
 */
@PublicEvolving
public final class ReadContexts {
    private ReadContexts() {}

    /** The whole table as it is now. Nothing is retained. */
    public static ReadContext capture(String table, Map<String, String> options) {
        return capture(table, options, List.of(), Duration.ZERO);
    }

    /**
     * The table as it is now.
     *
     * @param partitions each gives values for some partition columns, and the context covers the
     *     partitions that match any. Empty for the whole table.
     * @param retain how long to keep its snapshots from expiring, with a Paimon tag and a Fluss
     *     lease. Zero for not at all.
     */
    public static ReadContext capture(
            String table,
            Map<String, String> options,
            List<Map<String, String>> partitions,
            Duration retain) {
        try (StoredTable store = open(table, options)) {
            return retained(store, new ContextCapture(store).scoped(store, partitions), retain);
        }
    }

    /** The whole table as it was at a past time. Nothing is retained. */
    public static ReadContext capture(String table, Map<String, String> options, Instant asOf) {
        return capture(table, options, List.of(), Duration.ZERO, asOf);
    }

    /**
     * As {@link #capture(String, Map, List, Duration)}, for a past time. One that can no longer be
     * rebuilt is refused.
     */
    public static ReadContext capture(
            String table,
            Map<String, String> options,
            List<Map<String, String>> partitions,
            Duration retain,
            Instant asOf) {
        Times.checkPast(table, asOf.toEpochMilli());
        try (StoredTable store = open(table, options)) {
            Optional<ReadContext> context =
                    captureAt(store, partitions, retain, asOf, ContextCapture.Purpose.ROWS);
            if (context.isEmpty()) {
                throw refuse(
                        "Cannot read %s as of %s: it was created later. Choose a later time.",
                        table, asOf);
            }
            return context.get();
        }
    }

    /** Every table of a database as it is at this one instant, in the order of their names. */
    public static List<ReadContext> captureDatabase(
            String database, Map<String, String> options, Duration retain) {
        return captureAll(database, options, retain, Instant.now(), ContextCapture.Purpose.PRESENT);
    }

    /**
     * Every table that a database had at a past time, and still has. If one of them is refused,
     * nothing stays retained.
     */
    public static List<ReadContext> captureDatabase(
            String database, Map<String, String> options, Duration retain, Instant asOf) {
        return captureAll(database, options, retain, asOf, ContextCapture.Purpose.ROWS);
    }

    private static List<ReadContext> captureAll(
            String database,
            Map<String, String> options,
            Duration retain,
            Instant asOf,
            ContextCapture.Purpose purpose) {
        Dependencies.check();
        Times.checkPast(database, asOf.toEpochMilli());
        List<ReadContext> contexts = new ArrayList<>();
        try {
            List<String> tables = Store.at(StoreAddress.parse(database, options)).tables(database);
            for (String table : new TreeSet<>(tables)) {
                try (StoredTable store = open(new TableName(database, table).toString(), options)) {
                    captureAt(store, List.of(), retain, asOf, purpose).ifPresent(contexts::add);
                }
            }
            if (contexts.isEmpty() && !tables.isEmpty()) {
                throw refuse(
                        "Cannot freeze %s as of %s: all of its tables were created later. Choose a later time.",
                        database, asOf);
            }
            return contexts;
        } catch (RuntimeException e) {
            contexts.forEach(context -> IOUtils.closeQuietly(() -> release(context, options)));
            throw e;
        }
    }

    private static Optional<ReadContext> captureAt(
            StoredTable store,
            List<Map<String, String>> partitions,
            Duration retain,
            Instant asOf,
            ContextCapture.Purpose purpose) {
        return store.headAt(asOf.toEpochMilli())
                .map(head -> new ContextCapture(store, head, purpose).scoped(store, partitions))
                .map(context -> retained(store, context, retain));
    }

    private static ReadContext retained(StoredTable store, ReadContext context, Duration retain) {
        if (retain.isNegative()) {
            throw refuse("Cannot retain a context of %s for a negative time.", context.table());
        }
        if (retain.isZero()) {
            return context;
        }
        ContextKeeper keeper = new ContextKeeper(store, context);
        try {
            return keeper.retain(retain);
        } catch (LakeseamException e) {
            IOUtils.closeQuietly(keeper::release);
            throw e;
        }
    }

    /** Writes a new file on any Flink file system. Readers see all of it or nothing. */
    public static void save(ReadContext context, String path) {
        new ContextFiles(null).save(context, path);
    }

    /**
     * The same, and it also reaches the file systems that the {@code paimon.*} options give access
     * to.
     */
    public static void save(ReadContext context, String path, Map<String, String> options) {
        files(path, options).save(context, path);
    }

    /**
     * Writes a new folder with the contexts of a database's tables. Readers see all of them or
     * none.
     */
    public static void saveAll(
            List<ReadContext> contexts, String folder, Map<String, String> options) {
        files(folder, options).saveAll(contexts, folder);
    }

    public static ReadContext load(String path) {
        return new ContextFiles(null).load(path);
    }

    /** The contexts in a folder, or the one in a file. The options may be empty. */
    public static List<ReadContext> loadAll(String path, Map<String, String> options) {
        return files(path, options).loadAll(path);
    }

    private static ContextFiles files(String path, Map<String, String> options) {
        return new ContextFiles(options.isEmpty() ? null : StoreAddress.parse(path, options));
    }

    /** Asks the stores whether they still have all that the context needs. */
    public static ContextStatus check(ReadContext context, Map<String, String> options) {
        try (StoredTable store = open(context.table(), options)) {
            return new ContextKeeper(store, context).check();
        }
    }

    /** Ends the retention early. Releasing again, or what was never retained, does nothing. */
    public static void release(ReadContext context, Map<String, String> options) {
        try (StoredTable store = open(context.table(), options)) {
            new ContextKeeper(store, context).release();
        }
    }

    private static StoredTable open(String table, Map<String, String> options) {
        Dependencies.check();
        Map<String, String> all = new HashMap<>(options);
        all.put(LakeseamOptions.TABLE.key(), table);
        return StoredTable.open(TableLocation.parse(all));
    }
}
