package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.LineShuffle;
import io.lakeseam.flink.compat.PlannerRules;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.StatementOptions;
import io.lakeseam.flink.lookup.BucketShards;
import io.lakeseam.flink.lookup.CacheLookups;
import io.lakeseam.flink.lookup.CacheSpec;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.sql.declaration.SqlTable;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.types.logical.RowType;

/** Plans the lookup joins of a Fluss table that has {@code 'lookup.cache' = 'FULL'}. */
final class FullCache {
    /** A write to a new partition must show within a second too. */
    private static final String DISCOVERY_INTERVAL = "500 ms";

    private final SqlTable sql;

    /**
     * The shuffles that Flink has yet to ask for. It asks for a join's function, then translates
     * the join's input, which may look up the same source, and then asks for the join's shuffle.
     */
    private final Deque<Optional<BucketShards>> shuffles = new ArrayDeque<>();

    FullCache(SqlTable sql) {
        this.sql = sql;
    }

    static boolean isAskedFor(SqlTable table) {
        return table.hasSeams()
                && StatementOptions.value(table, table.effective(), LookupOptions.CACHE_TYPE)
                        == LookupOptions.LookupCacheType.FULL;
    }

    static String describe(SourceTable table) {
        String moment =
                table.context() != null
                        ? ", context=[" + table.context().id() + "]"
                        : table.settings.asOf().isPresent()
                                ? ", asOf=["
                                        + Instant.ofEpochMilli(table.settings.asOf().getAsLong())
                                        + "]"
                                : "";
        return "engine=[cache], reason=[set by lookup.cache]" + moment;
    }

    /**
     * @param scan what Flink has pushed down
     */
    LookupRuntimeProvider provider(ScanSpec scan, LookupContext context) {
        PlanningContext.current().settleUntimed(sql.context.getObjectIdentifier());
        checkOptions();
        RowType output = scan.shape.outputType();
        List<String> key =
                Stream.of(context.getKeys())
                        .map(path -> output.getFieldNames().get(path[0]))
                        .collect(toList());
        CacheSpec spec = new CacheSpec(cached(scan.source), output, key, scan.filter);
        // Flink 2 would take an asynchronous function for a delta join, which must not lag. And it
        // may shuffle the input of an asynchronous join by its upsert key.
        boolean async = isOn("lookup.async") && sql.mayBeForLookups;
        Optional<BucketShards> shards = Optional.empty();
        if (LineShuffle.isPreferred(context)) {
            shards = async ? Optional.empty() : BucketShards.of(spec);
            shuffles.push(shards);
        }
        CacheLookups lookups = new CacheLookups(spec, shards.orElse(null));
        return async ? new Either(lookups) : LookupFunctionProvider.of(lookups);
    }

    Optional<LineShuffle.Router> nextShuffle() {
        return requireNonNullElse(shuffles.poll(), Optional.<BucketShards>empty())
                .map(shards -> shards::subtaskOf);
    }

    private boolean isOn(String key) {
        return StatementOptions.value(
                sql, sql.effective(), ConfigOptions.key(key).booleanType().defaultValue(false));
    }

    private void checkOptions() {
        if (isOn("lookup.insert-if-not-exists")) {
            throw refuse(
                    "Cannot look up %s in a full cache with lookup.insert-if-not-exists, which must ask Fluss. Remove one of the two options.",
                    sql);
        }
        // Stored options of a partial cache are for the joins that use one.
        for (String key : sql.effective().keySet()) {
            if (key.startsWith("lookup.full-cache.")
                    || (key.startsWith("lookup.partial-cache.") && sql.given().containsKey(key))) {
                throw refuse(
                        "Cannot look up %s in a full cache with %s: the table's log keeps all rows fresh. Remove that option.",
                        sql, key);
            }
        }
    }

    /**
     * The table at its fixed moment, or else as it is and will be, wherever its scans start and
     * end.
     */
    private SourceTable cached(SourceTable scanned) {
        ScanSettings settings = scanned.settings;
        boolean fixed = scanned.context() != null || settings.asOf().isPresent();
        if (settings.afterContext != null
                || settings.bookmark != null
                || (fixed && (settings.follows || settings.isLogOnly()))) {
            throw refuse(
                    "Cannot look up %s: its options choose a range of changes, and a lookup needs the rows of one moment. Keep only scan.context or a past time, or remove them all.",
                    sql);
        }
        if (fixed) {
            checkStaysApart();
            return scanned;
        }
        Map<String, String> options = new HashMap<>(sql.scanOptions());
        options.remove(LakeseamOptions.STARTUP_MODE.key());
        options.remove(LakeseamOptions.STARTUP_TIMESTAMP.key());
        options.put(LakeseamOptions.KV_REPLAY.key(), "false");
        options.putIfAbsent(LakeseamOptions.DISCOVERY_INTERVAL.key(), DISCOVERY_INTERVAL);
        return LakeseamSource.builder().options(options).unbounded().lookUp(sql.session());
    }

    /**
     * Only the planner rules keep Flink from merging two joins that differ in nothing but a hint.
     */
    private void checkStaysApart() {
        boolean hinted =
                sql.hinted()
                        .map(keys -> keys.stream().anyMatch(key -> key.startsWith("scan.")))
                        .orElseGet(() -> PlanningContext.mayHaveAHint(sql.context));
        if (hinted
                && (!PlannerRules.seeWholeQueries(sql.context.getConfiguration())
                        || PlanningContext.current().isCompilingAPlan())) {
            throw refuse(
                    "Cannot look up %s at a moment that a hint chooses, in a compiled plan or without Lakeseam's planner rules: Flink could merge the join with one at another moment. Declare the table with all of its options, and give it no hint.",
                    sql);
        }
    }

    /** Flink takes the asynchronous function unless a hint or the plan needs the other. */
    private static final class Either
            implements LookupFunctionProvider, AsyncLookupFunctionProvider {
        private final CacheLookups lookups;

        Either(CacheLookups lookups) {
            this.lookups = lookups;
        }

        @Override
        public org.apache.flink.table.functions.LookupFunction createLookupFunction() {
            return lookups;
        }

        @Override
        public org.apache.flink.table.functions.AsyncLookupFunction createAsyncLookupFunction() {
            return lookups.async();
        }
    }
}
