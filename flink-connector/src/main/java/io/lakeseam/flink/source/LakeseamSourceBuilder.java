package io.lakeseam.flink.source;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.Downstream;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;

/**
 * Builds a {@link LakeseamSource}. Unless told otherwise it reads the whole table once, and ends.
 */
@PublicEvolving
public final class LakeseamSourceBuilder {
    private final Map<String, String> options = new HashMap<>();
    private final Map<String, ReadContext> contexts = new HashMap<>();
    private final List<Map<String, String>> partitions = new ArrayList<>();
    private @Nullable List<String> columns;

    LakeseamSourceBuilder() {}

    /** As {@code database.table}. */
    public LakeseamSourceBuilder table(String name) {
        return option(LakeseamOptions.TABLE.key(), name);
    }

    /** Makes it a Fluss table. */
    public LakeseamSourceBuilder bootstrapServers(String servers) {
        return option(LakeseamOptions.BOOTSTRAP_SERVERS.key(), servers);
    }

    /** Where a Paimon table is. A Fluss table's servers know where its lake is. */
    public LakeseamSourceBuilder warehouse(String path) {
        return option(LakeseamOptions.WAREHOUSE, path);
    }

    /** Any option of the SQL connector. */
    public LakeseamSourceBuilder option(String key, String value) {
        options.put(requireNonNull(key), requireNonNull(value));
        return this;
    }

    public LakeseamSourceBuilder options(Map<String, String> more) {
        more.forEach(this::option);
        return this;
    }

    /** The columns to read, in this order. The default is all. */
    public LakeseamSourceBuilder columns(String... names) {
        columns = List.of(names);
        return this;
    }

    /** Reads only the partitions with these values. Call it again to add others. */
    public LakeseamSourceBuilder partition(Map<String, String> values) {
        partitions.add(Map.copyOf(values));
        return this;
    }

    /** Reads the table as of a context. */
    public LakeseamSourceBuilder context(ReadContext context) {
        return given(LakeseamOptions.CONTEXT.key(), context);
    }

    /** Reads only what changed after a context. For a key table that is a changelog. */
    public LakeseamSourceBuilder afterContext(ReadContext context) {
        return given(LakeseamOptions.AFTER_CONTEXT.key(), context);
    }

    /**
     * Reads only what the Paimon table behind the source has not yet had under a name. Each {@code
     * LakeseamSink} that the rows reach commits that position with them. Such a source serves one
     * batch job.
     */
    public LakeseamSourceBuilder bookmark(String name) {
        return option(LakeseamOptions.BOOKMARK.key(), name);
    }

    private LakeseamSourceBuilder given(String key, ReadContext context) {
        String name = key + "/" + context.id();
        contexts.put(name, context);
        return option(key, name);
    }

    public LakeseamSourceBuilder startupMode(StartupMode mode) {
        return option(LakeseamOptions.STARTUP_MODE.key(), mode.name());
    }

    /** Reads only the log, from the first record written at or after that time. */
    public LakeseamSourceBuilder startupTimestamp(Instant time) {
        return startupMode(StartupMode.TIMESTAMP)
                .option(
                        LakeseamOptions.STARTUP_TIMESTAMP.key(),
                        Long.toString(time.toEpochMilli()));
    }

    /**
     * Ends the read just before that time, so that a read which starts there misses and repeats
     * nothing.
     */
    public LakeseamSourceBuilder boundedTimestamp(Instant time) {
        return option(
                        LakeseamOptions.BOUNDED_MODE.key(),
                        LakeseamOptions.BoundedMode.TIMESTAMP.toString())
                .option(
                        LakeseamOptions.BOUNDED_TIMESTAMP.key(),
                        Long.toString(time.toEpochMilli()));
    }

    /** Reads the table as it was at a past time, with the changes of that millisecond. */
    public LakeseamSourceBuilder asOf(Instant time) {
        return option(LakeseamOptions.TIMESTAMP_MILLIS.key(), Long.toString(time.toEpochMilli()));
    }

    /** Goes on to follow the log for ever. */
    public LakeseamSourceBuilder unbounded() {
        return option(
                LakeseamOptions.BOUNDED_MODE.key(),
                LakeseamOptions.BoundedMode.UNBOUNDED.toString());
    }

    public LakeseamSourceBuilder engine(Engine engine) {
        return option(LakeseamOptions.SCAN_ENGINE.key(), engine.name());
    }

    /**
     * Checks the settings and looks up the table's columns. The cut is taken when the job starts.
     */
    public LakeseamSource build() {
        SourceTable table = lookUp(Session.dataStream());
        TableLocation location = table.location();
        RowType stored = table.layout().rowType();
        List<String> names = requireNonNullElse(columns, stored.getFieldNames());
        RowType type =
                RowTypes.chosen(location, names, name -> RowTypes.require(location, stored, name));
        List<Filter> chosen = new ArrayList<>();
        for (Map<String, String> values : partitions) {
            chosen.add(PartitionNames.filter(location, table.layout().partitionType(), values));
        }
        Filter filter = chosen.isEmpty() ? Filter.ALL : Filter.or(chosen);
        return new LakeseamSource(
                new ScanNode(new ScanSpec(table, type, filter)), Downstream.DATA_STREAM);
    }

    /**
     * The first half of {@link #build}. SQL stops here, because its planner chooses the columns
     * later.
     */
    @Internal
    public SourceTable lookUp(Session session) {
        Map<String, String> all = new HashMap<>(options);
        contexts.values()
                .forEach(context -> all.putIfAbsent(LakeseamOptions.TABLE.key(), context.table()));
        return new SourceTable(ScanSettings.parse(all, session), contexts);
    }
}
