package io.lakeseam.flink.sql.procedure;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.Times;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.ContextStatus;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.TimeUtils;

/**
 * The procedures of a catalog's {@code sys} database. Flink calls them by reflection, so they are
 * public.
 */
@Internal
public final class Procedures implements Serializable {
    private static final long serialVersionUID = 1L;

    private final HashMap<String, String> store;

    /**
     * @param store the catalog's options
     */
    public Procedures(Map<String, String> store) {
        this.store = new HashMap<>(store);
    }

    /** The procedures by their names. */
    public Map<String, Procedure> all() {
        return Map.of(
                "freeze",
                new Freeze(),
                "freeze_database",
                new FreezeDatabase(),
                "describe_context",
                new Describe(),
                "check_context",
                new Check(),
                "release",
                new Release(),
                "restore",
                new Restore(store),
                "reset_bookmark",
                new ResetBookmark(store));
    }

    /** Whether one of them works on saved contexts alone, and so may run in a frozen catalog. */
    public static boolean onlyUsesContexts(String name) {
        return List.of("describe_context", "check_context", "release").contains(name);
    }

    private static @Nullable Long lakeSnapshot(ReadContext context) {
        return context.lakeSnapshotId().isPresent() ? context.lakeSnapshotId().getAsLong() : null;
    }

    /**
     * Saves contexts that can be read, and gives a row for each: its id, its lake snapshot and its
     * end.
     */
    private List<Row> save(List<ReadContext> contexts, Runnable saving) {
        try {
            List<Row> rows = new ArrayList<>();
            for (ReadContext context : contexts) {
                ContextStatus status = ReadContexts.check(context, store);
                if (!status.isReadable()) {
                    throw refuse(
                            "Cannot freeze %s. %s",
                            context.table(), String.join(" ", status.problems()));
                }
                rows.add(
                        Row.of(
                                context.id(),
                                lakeSnapshot(context),
                                status.lastsUntil().orElse(null)));
            }
            saving.run();
            return rows;
        } catch (LakeseamException e) {
            // With no file, nobody could release them later.
            contexts.forEach(
                    context -> IOUtils.closeQuietly(() -> ReadContexts.release(context, store)));
            throw e;
        }
    }

    private static Duration duration(String owner, @Nullable String text) {
        try {
            // Flink takes a bare number for milliseconds.
            checkArgument(text == null || !text.matches("\\s*0*[1-9]\\d*\\s*"));
            return text == null || text.isBlank() ? Duration.ZERO : TimeUtils.parseDuration(text);
        } catch (IllegalArgumentException e) {
            throw refuse(
                    "Cannot freeze %s: '%s' is no time to retain it for. Give it a unit, as in '7 d' or '12 h'.",
                    owner, text);
        }
    }

    static Optional<Instant> time(ProcedureContext call, String owner, @Nullable String text) {
        if (text == null || text.isBlank()) {
            return Optional.empty();
        }
        Session session = Session.sql(call.getExecutionEnvironment().getConfiguration());
        return Optional.of(Instant.ofEpochMilli(Times.parse(owner, "as_of", text, session.zone)));
    }

    private static List<Map<String, String>> specs(String table, @Nullable String text) {
        List<Map<String, String>> specs = new ArrayList<>();
        for (String spec : text == null || text.isBlank() ? new String[0] : text.split(";", -1)) {
            Map<String, String> values = new HashMap<>();
            for (String pair : spec.split(",", -1)) {
                String[] parts = pair.split("=", 2);
                if (parts.length < 2
                        || values.put(parts[0].trim(), unquoted(parts[1].trim())) != null) {
                    throw refuse(
                            "Cannot freeze %s: '%s' names no partitions. Write them as 'day=2026-01-31,region=eu;day=2026-02-01'.",
                            table, text);
                }
            }
            specs.add(values);
        }
        return specs;
    }

    /** Users quote a value as they would in a PARTITION clause. */
    private static String unquoted(String value) {
        return value.replaceFirst("(?s)^(['\"])(.*)\\1$", "$2");
    }

    private static List<Row> bucketRows(ReadContext context) {
        Row table = Row.of(context.table(), context.capturedAt(), lakeSnapshot(context));
        List<Row> rows = new ArrayList<>();
        for (PartitionRanges partition : context.partitions()) {
            for (BucketRange range : partition.buckets()) {
                Row bucket = Row.of(partition.name(), range.bucket(), range.baseline().wireName());
                rows.add(Row.join(table, bucket, Row.of(range.start(), range.stop())));
            }
        }
        return rows.isEmpty() ? List.of(Row.join(table, new Row(5))) : rows;
    }

    /**
     * Captures a context of each table of a database at one instant, and saves them in a folder.
     */
    public final class FreezeDatabase implements Procedure {
        private static final long serialVersionUID = 1L;

        @ProcedureHint(
                output =
                        @DataTypeHint(
                                "ROW<table_name STRING, context_id STRING, lake_snapshot_id BIGINT, lasts_until TIMESTAMP_LTZ(3)>"))
        public Row[] call(
                ProcedureContext call,
                @ArgumentHint(name = "database_name") String database,
                @ArgumentHint(name = "path") String path,
                @ArgumentHint(name = "retain", isOptional = true) @Nullable String retain,
                @ArgumentHint(name = "as_of", isOptional = true) @Nullable String asOf) {
            Duration kept = duration(database, retain);
            List<ReadContext> contexts =
                    time(call, database, asOf)
                            .map(past -> ReadContexts.captureDatabase(database, store, kept, past))
                            .orElseGet(() -> ReadContexts.captureDatabase(database, store, kept));
            List<Row> rows = save(contexts, () -> ReadContexts.saveAll(contexts, path, store));
            return IntStream.range(0, rows.size())
                    .mapToObj(i -> Row.join(Row.of(contexts.get(i).table()), rows.get(i)))
                    .toArray(Row[]::new);
        }
    }

    /** Captures a context and saves it. */
    public final class Freeze implements Procedure {
        private static final long serialVersionUID = 1L;

        @ProcedureHint(
                output =
                        @DataTypeHint(
                                "ROW<context_id STRING, lake_snapshot_id BIGINT, lasts_until TIMESTAMP_LTZ(3)>"))
        public Row[] call(
                ProcedureContext call,
                @ArgumentHint(name = "table_name") String table,
                @ArgumentHint(name = "path") String path,
                @ArgumentHint(name = "retain", isOptional = true) @Nullable String retain,
                @ArgumentHint(name = "partition_specs", isOptional = true) @Nullable
                        String partitions,
                @ArgumentHint(name = "as_of", isOptional = true) @Nullable String asOf) {
            List<Map<String, String>> specs = specs(table, partitions);
            Duration kept = duration(table, retain);
            ReadContext context =
                    time(call, table, asOf)
                            .map(past -> ReadContexts.capture(table, store, specs, kept, past))
                            .orElseGet(() -> ReadContexts.capture(table, store, specs, kept));
            return save(List.of(context), () -> ReadContexts.save(context, path, store))
                    .toArray(new Row[0]);
        }
    }

    /**
     * Gives a row for each bucket of a saved context, or one row if it has none. It asks no store.
     */
    public final class Describe implements Procedure {
        private static final long serialVersionUID = 1L;

        @ProcedureHint(
                output =
                        @DataTypeHint(
                                "ROW<table_name STRING, captured_at TIMESTAMP_LTZ(3), lake_snapshot_id BIGINT, partition_name STRING, bucket INT, baseline STRING, seam BIGINT, stop BIGINT>"))
        public Row[] call(ProcedureContext call, @ArgumentHint(name = "path") String path) {
            return ReadContexts.loadAll(path, store).stream()
                    .map(Procedures::bucketRows)
                    .flatMap(List::stream)
                    .toArray(Row[]::new);
        }
    }

    /** Asks the stores whether a saved context, or all in a folder, can still be read. */
    public final class Check implements Procedure {
        private static final long serialVersionUID = 1L;

        @ProcedureHint(
                output =
                        @DataTypeHint(
                                "ROW<readable BOOLEAN, lasts_until TIMESTAMP_LTZ(3), problems STRING>"))
        public Row[] call(ProcedureContext call, @ArgumentHint(name = "path") String path) {
            List<ContextStatus> all =
                    ReadContexts.loadAll(path, store).stream()
                            .map(context -> ReadContexts.check(context, store))
                            .collect(toList());
            boolean readable = all.stream().allMatch(ContextStatus::isReadable);
            Optional<Instant> until =
                    all.stream()
                            .flatMap(status -> status.lastsUntil().stream())
                            .min(Instant::compareTo)
                            .filter(first -> readable);
            String problems =
                    all.stream()
                            .flatMap(status -> status.problems().stream())
                            .collect(joining(" "));
            return new Row[] {Row.of(readable, until.orElse(null), problems)};
        }
    }

    /** Ends the retention of a saved context, or of all in a folder. The files stay. */
    public final class Release implements Procedure {
        private static final long serialVersionUID = 1L;

        @ProcedureHint(output = @DataTypeHint("ROW<released STRING>"))
        public Row[] call(ProcedureContext call, @ArgumentHint(name = "path") String path) {
            List<ReadContext> contexts = ReadContexts.loadAll(path, store);
            contexts.forEach(context -> ReadContexts.release(context, store));
            return contexts.stream().map(context -> Row.of(context.id())).toArray(Row[]::new);
        }
    }
}
