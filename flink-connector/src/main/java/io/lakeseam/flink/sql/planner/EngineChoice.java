package io.lakeseam.flink.sql.planner;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.StatementOptions;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.WriteLimits;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.sink.WriteSpec;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.table.RowForm;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.types.logical.RowType;

/**
 * Which engine reads or writes a table, and why. Every such choice is made here, while the
 * statement is planned.
 *
 * <p>Lakeseam's own source or sink is tried first. If that refuses the work as {@link
 * Failures#unsupported}, the official connector gets it. Any other refusal stands.
 *
 * @param <T> what Lakeseam's own engines need for the work
 */
@Internal
public final class EngineChoice<T> {
    private static final ConfigOption<Engine> SCAN = LakeseamOptions.SCAN_ENGINE;
    private static final ConfigOption<Engine> SINK = LakeseamOptions.SINK_ENGINE;

    /** These rows travel in the job's graph. Fluss's connector has the same limit. */
    private static final int MAX_FIRST_ROWS = 2048;

    /** The name in EXPLAIN: that of an {@link Engine}, or "lookup" where none runs. */
    private final String engine;

    private final String reason;
    private final boolean explicit;
    private final @Nullable T own;

    private EngineChoice(String engine, String reason, boolean explicit, @Nullable T own) {
        this.engine = engine;
        this.reason = reason;
        this.explicit = explicit;
        this.own = own;
    }

    public static EngineChoice<SourceTable> ofScan(SqlTable table) {
        EngineChoice<SourceTable> choice = choose(table, SCAN, () -> ownScan(table));
        if (choice.own == null) {
            if (table.hasSeams() && RowForm.of(table.name) == RowForm.CHANGES) {
                throw refuse(
                        "Cannot read %s with the official connector (%s), which has no such table. Remove that option.",
                        table, choice.reason);
            }
            choice.refuseChosenRows(table);
            Set<ConfigOption<?>> essential = essentialIn(OptionScope.SCAN, OptionScope.SQL_SCAN);
            // The official source does what this option asks, if the job's runtime mode agrees.
            essential.remove(LakeseamOptions.BOUNDED_MODE);
            choice.refuseLost(table, essential);
            if (StatementOptions.bounded(table, table.effective())
                    .filter(bounded -> bounded == table.session().streaming)
                    .isPresent()) {
                throw choice.conflict(table, LakeseamOptions.BOUNDED_MODE);
            }
        }
        return choice;
    }

    private static EngineChoice<SourceTable> ownScan(SqlTable table) {
        SourceTable source =
                LakeseamSource.builder().options(table.scanOptions()).lookUp(table.session());
        if (source.context() == null) {
            table.official.checkSameColumns(
                    table.context.getCatalogTable().getOrigin(),
                    table.given(),
                    source.layout().schemaId());
        }
        return own(table, SCAN, source, Optional.empty(), "a plain scan");
    }

    /** For a table whose scan would be Lakeseam's, once Flink asks for lookups. */
    public static EngineChoice<SourceTable> ofLookupJoin(SqlTable table) {
        EngineChoice<SourceTable> choice =
                handOver(
                        table,
                        SCAN,
                        table.hasSeams()
                                ? "a lookup join without 'lookup.cache' = 'FULL'"
                                : "a lookup join");
        choice.refuseChosenRows(table);
        return choice;
    }

    /** For a scan of Lakeseam's, once the plan is final: present if one key may be looked up. */
    public static Optional<EngineChoice<SourceTable>> ofKeyLookup(SqlTable table, ScanSpec scan) {
        return scan.source
                .layout()
                .onlyKey(scan.filter)
                .flatMap(key -> direct(table, scan, "a lookup of one primary key"));
    }

    /** The same for a LIMIT. The scan of a key table would first load a whole bucket. */
    public static Optional<EngineChoice<SourceTable>> ofFirstRows(SqlTable table, ScanSpec scan) {
        return scan.source.isUntiered
                        && scan.filter.isAll()
                        && scan.source.layout().hasPrimaryKey()
                        && scan.limit <= MAX_FIRST_ROWS
                ? direct(table, scan, "a LIMIT with no lake")
                : Optional.empty();
    }

    /** The same for a scan whose rows are only counted. */
    public static Optional<EngineChoice<SourceTable>> ofRowCount(SqlTable table, ScanSpec scan) {
        return scan.source.mayKnowItsCount
                        && scan.source.layout().partitionKey().containsAll(scan.filter.columns())
                ? direct(table, scan, "a count that the store keeps")
                : Optional.empty();
    }

    /**
     * The store answers for another moment than the job's other scans of the table would read, so
     * there must be none.
     */
    private static Optional<EngineChoice<SourceTable>> direct(
            SqlTable table, ScanSpec scan, String reason) {
        SourceTable source = scan.source;
        boolean applies =
                !table.session().streaming
                        && source.settings.engine == Engine.AUTO
                        && source.context() == null
                        && source.settings.asOf().isEmpty()
                        && source.settings.readsWholeTable()
                        && !scan.shape.hasMetadata()
                        && PlanningContext.current().hasOneScanOf(source.location().name());
        return applies
                ? Optional.of(new EngineChoice<>("lookup", reason, false, source))
                : Optional.empty();
    }

    public static EngineChoice<WriteSpec> ofInsert(SqlTable table) {
        WriteLimits.checkNotTiered(table.name, table.stored());
        EngineChoice<WriteSpec> choice = choose(table, SINK, () -> ownInsert(table));
        if (choice.own == null) {
            choice.checkHandedOverInsert(table);
        }
        return choice;
    }

    private static EngineChoice<WriteSpec> ownInsert(SqlTable table) {
        WriteSpec spec =
                LakeseamSink.builder()
                        .options(table.sinkOptions())
                        .rowType(Declarations.columns(table.context))
                        .lookUp(table.session());
        String version = EnvironmentInformation.getVersion();
        if (FlinkInternals.mishandlesLastCommit(version)) {
            throw unsupported(
                    "Flink " + version + " can drop the last commit of Lakeseam's sink",
                    "Upgrade to Flink 1.20.3.");
        }
        Optional<String> obstacle = spec.isColumnar() ? Optional.empty() : spec.fallback();
        return own(table, SINK, spec, obstacle, "a plain insert");
    }

    /**
     * For an insert of Lakeseam's, once its input is known: present if it is handed over after all.
     * A restore from a checkpoint that was triggered by hand can repeat rows, so the table must be
     * one where that does no harm.
     */
    public static Optional<EngineChoice<WriteSpec>> ofInput(
            SqlTable table, WriteSpec spec, DataStream<?> input) {
        if (!spec.table().keepsLastRow() || !WriteSpec.hasOnlyManualCheckpoints(input)) {
            return Optional.empty();
        }
        EngineChoice<WriteSpec> choice =
                handOver(table, SINK, "a stream without execution.checkpointing.interval");
        choice.checkHandedOverInsert(table);
        return Optional.of(choice);
    }

    /**
     * For the write of a statement that changes stored rows.
     *
     * @param statement UPDATE, DELETE or TRUNCATE
     */
    public static EngineChoice<WriteSpec> ofChange(SqlTable table, String statement) {
        WriteLimits.checkNotTiered(table.name, table.stored());
        EngineChoice<WriteSpec> choice = handOver(table, SINK, statement);
        // Rows of an earlier moment would be written back over the newer ones.
        choice.refuseChosenRows(table);
        if (!statement.equals("TRUNCATE")) {
            choice.checkHandedOverWrite(table, false);
        }
        return choice;
    }

    private void checkHandedOverInsert(SqlTable table) {
        refuseLost(table, essentialIn(OptionScope.SINK, OptionScope.SQL_SINK));
        checkHandedOverWrite(table, true);
    }

    private void checkHandedOverWrite(SqlTable table, boolean repeatsKeys) {
        if (!explicit) {
            RowType columns = Declarations.columns(table.context);
            table.rules().checkHandedOverWrite(table.name, table.effective(), columns, repeatsKeys);
        }
    }

    private static <T> EngineChoice<T> choose(
            SqlTable table, ConfigOption<Engine> option, Supplier<EngineChoice<T>> own) {
        if (table.engine(option) == Engine.OFFICIAL) {
            return handOver(table, option, "");
        }
        try {
            return own.get();
        } catch (LakeseamException e) {
            return handOver(table, option, Failures.whyUnsupported(e).orElseThrow(() -> e));
        }
    }

    /**
     * The choice of one of Lakeseam's own engines.
     *
     * @param obstacle why the columnar one cannot do the work
     */
    private static <T> EngineChoice<T> own(
            SqlTable table,
            ConfigOption<Engine> option,
            T work,
            Optional<String> obstacle,
            String kind) {
        Engine set = table.engine(option);
        Engine best = obstacle.isPresent() ? Engine.SDK : Engine.COLUMNAR;
        return set == Engine.AUTO
                ? new EngineChoice<>(lower(best), obstacle.orElse(kind), false, work)
                : new EngineChoice<>(lower(set), "set by " + option.key(), true, work);
    }

    private static <T> EngineChoice<T> handOver(
            SqlTable table, ConfigOption<Engine> option, String reason) {
        Engine set = table.engine(option);
        if (set == Engine.COLUMNAR || set == Engine.SDK) {
            throw refuse(
                    "Cannot use %s with %s '%s': only the official connector can run this statement (%s). Use 'auto' or 'official'.",
                    table, option.key(), lower(set), reason);
        }
        boolean explicit = set == Engine.OFFICIAL;
        String why = explicit ? "set by " + option.key() : reason;
        return new EngineChoice<>(lower(Engine.OFFICIAL), why, explicit, null);
    }

    private void refuseChosenRows(SqlTable table) {
        if (table.isOfAFrozenCatalog()) {
            throw conflict(table, LakeseamOptions.CONTEXT);
        }
        refuseLost(table, LakeseamOptions.of(OptionScope.MOMENT));
    }

    private static Set<ConfigOption<?>> essentialIn(OptionScope... scopes) {
        Set<ConfigOption<?>> options = LakeseamOptions.of(scopes);
        options.retainAll(LakeseamOptions.of(OptionScope.ESSENTIAL));
        return options;
    }

    /** Refuses any of these options that is set, and that the official connector would ignore. */
    private void refuseLost(SqlTable table, Set<ConfigOption<?>> options) {
        for (ConfigOption<?> option : options) {
            String key = option.key();
            boolean stored = LakeseamOptions.isIn(key, OptionScope.STORED);
            Map<String, String> set = stored ? table.effective() : table.given();
            if (set.containsKey(key) && !table.rules().keys().contains(key)) {
                throw conflict(table, option);
            }
        }
    }

    /** The error for an option that the official connector would not honour. */
    public LakeseamException conflict(SqlTable table, ConfigOption<?> option) {
        return refuse(
                "Cannot use %s with its %s: the official connector runs this statement (%s), and has no such option. Remove it.",
                table, option.key(), reason);
    }

    /** What Lakeseam's engines need, or empty if the work is handed over. */
    public Optional<T> own() {
        return Optional.ofNullable(own);
    }

    /** Whether an option has chosen the engine. */
    public boolean isExplicit() {
        return explicit;
    }

    /** The same choice, whose reason also says why a join of the table is Flink's, if it is. */
    public EngineChoice<T> withoutBucketJoin(@Nullable String why) {
        return why == null
                ? this
                : new EngineChoice<>(engine, reason + "; no bucket join: " + why, explicit, own);
    }

    /** Shows the choice in EXPLAIN, on the node that has given this context. */
    public void explain(ProviderContext node) {
        PlannerInternals.explain(node, "engine=[" + engine + "], reason=[" + reason + "]");
    }

    private static String lower(Engine engine) {
        return engine.name().toLowerCase(Locale.ROOT);
    }
}
