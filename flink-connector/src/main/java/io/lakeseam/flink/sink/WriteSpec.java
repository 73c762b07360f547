package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.SinkSettings;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.lake.BackfillTarget;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.types.logical.RowType;

/** What to write to which table, and how. Every operator of a sink has a copy. */
@Internal
public final class WriteSpec implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TableLocation location;
    private final SinkTable table;
    private final String[] columns;
    private final SinkSettings settings;
    private final @Nullable TreeMap<String, String> overwrite;
    private final boolean keyOnlyDeletions;
    private final boolean columnar;
    private final @Nullable String fallback;

    /** Null unless the table is the lake of a Fluss table. */
    private @Nullable BackfillTarget backfill;

    private WriteSpec(
            TableLocation location,
            SinkTable table,
            List<String> columns,
            SinkSettings settings,
            @Nullable Map<String, String> overwrite,
            boolean keyOnlyDeletions) {
        this.keyOnlyDeletions = keyOnlyDeletions;
        this.location = location;
        this.table = table;
        this.columns = columns.toArray(new String[0]);
        this.settings = settings;
        this.overwrite = overwrite == null ? null : new TreeMap<>(overwrite);
        Engine engine = settings.engine;
        Optional<String> obstacle = engine == Engine.SDK ? Optional.empty() : table.obstacle();
        if (engine == Engine.COLUMNAR && obstacle.isPresent()) {
            throw refuse(
                    "Cannot write %s with sink.engine 'columnar': %s. Use 'auto' or 'sdk'.",
                    table, obstacle.get());
        }
        if (engine == Engine.SDK && table.hasDescendingSequence()) {
            throw refuse(
                    "Cannot write %s with sink.engine 'sdk': Paimon's write buffer ignores sequence.field.sort-order 'descending', and would keep the wrong row. Use 'auto'.",
                    table);
        }
        if (engine == Engine.SDK || obstacle.isPresent()) {
            table.checkPaimonMayEncode();
        }
        this.columnar =
                engine != Engine.SDK && (obstacle.isEmpty() || table.hasDescendingSequence());
        this.fallback = obstacle.orElse(null);
    }

    /**
     * Refuses rows that the table cannot take.
     *
     * @param input the rows to be written, whose fields are matched by name. Null for the table's
     *     own type.
     */
    static WriteSpec of(
            TableLocation location,
            SinkTable table,
            SinkSettings settings,
            @Nullable RowType input) {
        RowType stored = table.layout().rowType();
        RowType type = requireNonNullElse(input, stored);
        RowTypes.checkWritable(table, stored, type);
        for (String column : stored.getFieldNames()) {
            if (type.getFieldIndex(column) < 0 && !table.isOptional(column)) {
                throw refuse(
                        "Cannot write %s without its column '%s', which is NOT NULL and has no default. Declare that column too.",
                        table, column);
            }
        }
        return new WriteSpec(location, table, type.getFieldNames(), settings, null, false);
    }

    /**
     * A write into the lake of a Fluss table.
     *
     * @param options those of the lake as a Paimon table
     * @param overwrite values for some partition columns, or null to add rows
     */
    public static WriteSpec ofBackfill(
            BackfillTarget target,
            Map<String, String> options,
            Session session,
            RowType input,
            @Nullable Map<String, String> overwrite) {
        TableLocation location = TableLocation.parse(options, session, OptionScope.SINK);
        try (StoredTable store = StoredTable.open(location)) {
            SinkTable table =
                    target.forWriters(store.lake(), location.tableOptions(), overwrite != null);
            WriteSpec adding =
                    of(
                            location,
                            table,
                            new SinkSettings(table, options, store.storedOptions()),
                            input);
            WriteSpec spec = overwrite == null ? adding : adding.overwriting(overwrite);
            spec.backfill = target;
            return spec;
        }
    }

    Optional<BackfillTarget> backfill() {
        return Optional.ofNullable(backfill);
    }

    /**
     * The same write, replacing rows.
     *
     * @param partition values for some partition columns, or none for the whole table
     */
    public WriteSpec overwriting(Map<String, String> partition) {
        if (!table.layout().partitionKey().containsAll(partition.keySet())) {
            throw refuse(
                    "Cannot overwrite the partition %s of %s: its partition columns are %s. Give values for those only.",
                    partition, table, table.layout().partitionKey());
        }
        return new WriteSpec(location, table, columns(), settings, partition, keyOnlyDeletions);
    }

    /** The same write, to which Flink may give {@link KeyOnlyDeletions}. */
    public WriteSpec takingKeyOnlyDeletions() {
        return new WriteSpec(location, table, columns(), settings, overwrite, true);
    }

    boolean takesKeyOnlyDeletions() {
        return keyOnlyDeletions;
    }

    /** Refuses the job's settings now, and not only when Flink makes its graph. */
    public void checkJob(DataStream<?> input) {
        new SinkJob(this, "", 0, input);
    }

    /**
     * Whether the input never ends, and its job retains checkpoints but has no interval for them.
     * Flink does not align the barriers of such checkpoints, so the sink refuses the job.
     */
    public static boolean hasOnlyManualCheckpoints(DataStream<?> input) {
        return SinkJob.hasOnlyManualCheckpoints(input);
    }

    TableLocation location() {
        return location;
    }

    public SinkTable table() {
        return table;
    }

    List<String> columns() {
        return List.of(columns);
    }

    @Nullable
    Map<String, String> overwrite() {
        return overwrite;
    }

    public boolean isColumnar() {
        return columnar;
    }

    /** Why the columnar encoder is not used, although the engine is {@code auto}. */
    public Optional<String> fallback() {
        return Optional.ofNullable(fallback);
    }

    public SinkSettings settings() {
        return settings;
    }

    String[] spillDirectories(Configuration flink) {
        if (settings.spillDirectory == null) {
            return ConfigurationUtils.parseTempDirectories(flink);
        }
        String[] directories = ConfigurationUtils.splitPaths(settings.spillDirectory);
        for (String directory : directories) {
            try {
                Files.createDirectories(Path.of(directory));
            } catch (IOException e) {
                throw unavailable(
                        e,
                        "Cannot write %s: its sink.spill-directory %s cannot be made on this TaskManager. Choose one that every TaskManager can write.",
                        table,
                        directory);
            }
        }
        return directories;
    }

    @Override
    public String toString() {
        return table
                + (overwrite == null ? "" : ", overwrite " + overwrite)
                + ", "
                + (columnar ? "columnar" : "sdk");
    }
}
