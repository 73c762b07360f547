package io.lakeseam.flink.sql.declaration;

import static io.lakeseam.flink.error.Failures.unsupported;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.FlussClientSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.StatementOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.official.FactoryContexts;
import io.lakeseam.flink.official.FlussOptionRules;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.official.OptionRules;
import io.lakeseam.flink.official.PaimonOptionRules;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.table.TableName;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/**
 * One use of a table in a statement, be it declared or a catalog's. Flink gives a factory one map,
 * in which stored options and hints are mixed. This takes it apart again.
 */
@Internal
public final class SqlTable {
    public final Context context;
    public final TableName name;

    /** The options of the declaration or description, with the hint. */
    public final Map<String, String> declared;

    /**
     * Whether the table stands under FOR SYSTEM_TIME AS OF. Flink tells a source only later if it
     * wants lookups.
     */
    public final boolean mayBeForLookups = PlanningContext.current().isUnderAsOf();

    /**
     * Whether a source must offer metadata columns: to give them, to keep a hint by {@link
     * PlanningContext#noteOptions}, or because a compiled plan may ask for them. Offering them
     * changes how EXPLAIN prints a scan, so other sources do not.
     */
    public final boolean needsMetadata;

    public final OfficialConnector official;

    /** Whether the options are those of a catalog's description, and not of a declaration. */
    private final boolean described;

    private final boolean hasSeams;
    private final OptionRules rules;
    private final Map<String, String> inherited;
    private final Map<String, String> defaults;
    private final Map<String, String> stored;

    /** The statement's own options: those of a declaration, a hint and the session. */
    private final Map<String, String> given;

    private final @Nullable Set<String> hinted;

    private SqlTable(
            Context context,
            TableName name,
            Map<String, String> declared,
            @Nullable CatalogSettings catalog) {

        this.context = context;
        this.name = name;
        this.declared = declared;
        this.inherited = catalog == null ? Map.of() : catalog.inherited;
        this.defaults = catalog == null ? Map.of() : catalog.tableDefaults;
        Map<String, String> otherLakes = catalog == null ? Map.of() : catalog.otherLakes;
        this.described = catalog != null || TableDescriptions.isDescription(declared);

        Map<String, String> where = merge(inherited, declared);
        if (described) {
            where.keySet()
                    .removeIf(
                            key ->
                                    StoreAddress.isOfFluss(key)
                                            && !FlussClientSettings.isKnown(key));
        }
        Store store = Store.at(StoreAddress.parse(name, where));
        this.hasSeams = store.hasSeams();
        this.rules = store.optionRules();
        OfficialConnector connector = store.official(otherLakes);
        this.stored = connector.storedOptions(name);

        Map<String, String> own =
                described ? withoutDescribed(connector, catalog != null) : new HashMap<>(declared);
        own.keySet().removeAll(TableDescriptions.NAMING);
        StatementOptions.check(name, own, rules.keys(), described);
        this.hinted = catalog == null ? null : hintedKeys(own);
        // Session settings may name a declared table by its own name or by its stored name.
        Context renamed =
                FactoryContexts.of(context, storedIdentifier(), context.getCatalogTable());
        this.given = merge(own, merge(rules.ofSession(context), rules.ofSession(renamed)));
        this.official =
                Store.at(StoreAddress.parse(name, merge(inherited, given))).official(otherLakes);
        this.needsMetadata =
                catalog == null
                        || !PlanningContext.current().isConvertingSql()
                        || isRedirected()
                        || !inherited.entrySet().containsAll(own.entrySet())
                        || context.getCatalogTable().getResolvedSchema().getColumns().stream()
                                .anyMatch(Column.MetadataColumn.class::isInstance);
    }

    /** A table with {@code 'connector' = 'lakeseam'}. */
    public static SqlTable declared(Context context, Map<String, String> options) {
        TableName name = TableLocation.nameIn(options);
        if (!TableDescriptions.isDescription(options)) {
            // A misspelt option may be why the store cannot be found, so it is named first.
            Set<String> ofEither = new HashSet<>(new PaimonOptionRules().keys());
            ofEither.addAll(new FlussOptionRules().keys());
            StatementOptions.check(name, options, ofEither, false);
        }
        return new SqlTable(context, name, options, null);
    }

    public static SqlTable ofCatalog(
            Context context, TableName name, Map<String, String> options, CatalogSettings catalog) {
        return new SqlTable(context, name, options, catalog);
    }

    /**
     * The declared options without those that came from the stored table, now or when the catalog
     * described it. What remains is the hint, or what a copy by LIKE has added.
     */
    private Map<String, String> withoutDescribed(OfficialConnector connector, boolean ofCatalog) {
        ResolvedCatalogTable table = context.getCatalogTable();
        // Unless a source is being made again, only a description from a compiled plan comes with
        // enrichment options.
        boolean restored =
                !context.getEnrichmentOptions().isEmpty()
                        && !PlanningContext.current().isRemakingASource();
        Map<String, String> shown =
                new HashMap<>(
                        restored
                                ? table.getOptions()
                                : connector.describedOptions(table.getOrigin()));
        if (restored && Line.PLANS_KEEP_HINTS) {
            // A hint cannot be told from an option that the table had when the plan was made. As in
            // Paimon's connector, the plan's value applies.
            Set<String> settable = PaimonKeys.tableOptions();
            shown.keySet().removeIf(key -> settable.contains(key) && !stored.containsKey(key));
            shown.keySet().removeIf(key -> key.matches("(sink|scan)\\..*|branch"));
            shown.keySet().removeAll(PaimonKeys.OTHER_SCANS);
        }
        // FOR SYSTEM_TIME AS OF puts its time into the description.
        shown.keySet().removeAll(PaimonKeys.TIME_TRAVEL);
        Map<String, String> own = new HashMap<>(declared);
        for (Map.Entry<String, String> option : declared.entrySet()) {
            if (!TableDescriptions.ADDRESS.contains(option.getKey())
                    && (session().streaming || !TableDescriptions.isHintedStart(option))
                    && (stored.entrySet().contains(option) || shown.entrySet().contains(option))) {
                own.remove(option.getKey());
            }
        }
        if (ofCatalog) {
            // CREATE TABLE AS comes with the statement's options, which Paimon has made into its
            // schema.
            own.keySet().removeAll(List.of("primary-key", "partition"));
        }
        return own;
    }

    private Set<String> hintedKeys(Map<String, String> own) {
        if (context.getCatalogTable().getOrigin().getSnapshot().isPresent()) {
            // A table at a past time has no hint, and its time is among its options.
            return Set.of();
        }
        Map<String, String> hint = new HashMap<>(own);
        hint.entrySet().removeAll(inherited.entrySet());
        ObjectIdentifier asked = context.getObjectIdentifier();
        if (!asked.equals(storedIdentifier()) && !asked.getObjectName().contains("$lake")) {
            hint.put(LakeseamOptions.TABLE.key(), name.toString());
        }
        return Set.copyOf(hint.keySet());
    }

    private static Map<String, String> merge(
            Map<String, String> weaker, Map<String, String> stronger) {
        Map<String, String> merged = new HashMap<>(weaker);
        merged.putAll(stronger);
        return merged;
    }

    /**
     * The stored table's name, within the catalog of the statement's table. A table that the Table
     * API has made from a descriptor has no catalog, and gets a made-up one.
     */
    ObjectIdentifier storedIdentifier() {
        List<String> parts = context.getObjectIdentifier().toList();
        return ObjectIdentifier.of(
                parts.size() == 3 ? parts.get(0) : LakeseamOptions.IDENTIFIER,
                name.database(),
                name.table());
    }

    /** Whether options name another table or warehouse than the one that Flink has looked up. */
    boolean isRedirected() {
        return !storedIdentifier().equals(context.getObjectIdentifier())
                || given.containsKey(LakeseamOptions.SINGLE_WRITER.key())
                || given.entrySet().stream()
                        .filter(option -> !inherited.entrySet().contains(option))
                        .anyMatch(
                                option ->
                                        option.getKey().startsWith(LakeseamOptions.PAIMON_PREFIX));
    }

    /** Whether it is a table of Fluss. */
    public boolean hasSeams() {
        return hasSeams;
    }

    public Session session() {
        return Session.sql(context.getConfiguration());
    }

    /** The engine that the statement, the table or the catalog has set, in that order. */
    public Engine engine(ConfigOption<Engine> option) {
        return StatementOptions.value(name, merge(defaults, effective()), option);
    }

    /** Whether its catalog has a scan.context. */
    public boolean isOfAFrozenCatalog() {
        return defaults.containsKey(LakeseamOptions.CONTEXT.key());
    }

    /** The stored options, and over them the statement's. */
    public Map<String, String> effective() {
        return merge(stored, given);
    }

    /**
     * The keys of the hint on a catalog's table. A declared table's cannot be told from its own.
     */
    public Optional<Set<String>> hinted() {
        return Optional.ofNullable(hinted);
    }

    public Map<String, String> given() {
        return Collections.unmodifiableMap(given);
    }

    public Map<String, String> stored() {
        return Collections.unmodifiableMap(stored);
    }

    public OptionRules rules() {
        return rules;
    }

    /** The options for the builder of Lakeseam's source. */
    public Map<String, String> scanOptions() {
        Map<String, String> applying = new HashMap<>(stored);
        if (!described) {
            // As in Fluss's connector, a declaration says by itself where its read starts.
            applying.remove(LakeseamOptions.STARTUP_MODE.key());
            applying.remove(LakeseamOptions.STARTUP_TIMESTAMP.key());
        }
        Map<String, String> own = new HashMap<>(given);
        if (isOfAFrozenCatalog()) {
            own.putIfAbsent(
                    LakeseamOptions.CONTEXT.key(), defaults.get(LakeseamOptions.CONTEXT.key()));
        }
        if (own.containsKey(LakeseamOptions.CONTEXT.key())) {
            // The context says where the read ends, whatever has been stored with the table since.
            applying.remove(LakeseamOptions.BOUNDED_MODE.key());
            applying.remove(LakeseamOptions.BOUNDED_TIMESTAMP.key());
        }
        return complete(rules.forScan(applying, own, context.getConfiguration()));
    }

    /**
     * The options that say where the table is and how to connect, without those that choose or tune
     * a read.
     */
    public Map<String, String> accessOptions() {
        Map<String, String> access = merge(inherited, given);
        access.keySet()
                .removeIf(
                        key ->
                                !StoreAddress.isOfFluss(key)
                                        && !key.startsWith(LakeseamOptions.PAIMON_PREFIX)
                                        && !key.equals(LakeseamOptions.REMOTE_TIMEOUT.key()));
        access.put(LakeseamOptions.TABLE.key(), name.toString());
        return access;
    }

    /** The options for the builder of Lakeseam's sink. */
    public Map<String, String> sinkOptions() {
        return complete(rules.forSink(stored, given, context.getConfiguration()));
    }

    private Map<String, String> complete(Map<String, String> options) {
        if (!name.canBeParsed()) {
            throw unsupported("the name has a dot", "Lakeseam cannot name the table %s.", name);
        }
        Map<String, String> all = merge(merge(inherited, defaults), options);
        all.put(LakeseamOptions.TABLE.key(), name.toString());
        return all;
    }

    @Override
    public String toString() {
        return name.toString();
    }
}
