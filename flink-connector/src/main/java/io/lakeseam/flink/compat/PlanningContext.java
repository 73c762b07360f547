package io.lakeseam.flink.compat;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import java.lang.StackWalker.StackFrame;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/**
 * All that planning needs to know and that Flink's interfaces do not tell a connector. It comes
 * through three side channels, and no other class may open one:
 *
 * <ul>
 *   <li>The call stack shows what the planner is doing.
 *   <li>Notes carry a fact from one of Flink's calls to a later one. Flink plans a statement on one
 *       thread, so each thread has its own context.
 *   <li>The identity of an option's value shows where the value came from, since Flink copies
 *       options from map to map without copying their strings.
 * </ul>
 */
@Internal
public final class PlanningContext {
    static final String PLANNER = "org.apache.flink.table.planner.";
    static final String SCAN_MERGER = PLANNER + "plan.reuse.ScanReuser";
    static final String SOURCE_UTILS = PLANNER + "connectors.DynamicSourceUtils";
    static final String STATISTICS =
            PLANNER + "plan.optimize.program.FlinkRecomputeStatisticsProgram";
    static final String VIEW_CONVERTER = PLANNER + "operations.converters.SqlNodeConvertUtils";
    static final String SOURCE_SPEC = PLANNER + "plan.nodes.exec.spec.DynamicTableSourceSpec";
    static final String RESTORE_LOOKUP = "getLookupTableSource";
    static final String ENVIRONMENT = "org.apache.flink.table.api.internal.TableEnvironmentImpl";
    static final String CREATE_TABLE_AS = "getModifyOperation";
    static final String COMPILE_PLAN = "compilePlan";
    static final String CATALOG_SCHEMA = PLANNER + "catalog.CatalogCalciteSchema";
    static final String SQL_CONVERTER = "org.apache.calcite.sql2rel.SqlToRelConverter";
    static final String TEMPORAL_TABLE = "convertTemporalTable";
    private static final String NAMED_TABLE = "convertIdentifier";
    static final List<String> ALIASED_HINT =
            List.of(NAMED_TABLE, TEMPORAL_TABLE, "convertFrom", "convertFrom", "convertFrom");

    /** A ThreadLocal would let a cluster's thread keep the class loader of a job's jar alive. */
    private static final Map<Thread, PlanningContext> BY_THREAD = weakMap();

    /** The result of {@link #pruningKeys}, by a session's configuration and by table. */
    private static final Map<Object, Map<ObjectIdentifier, Set<List<String>>>> PRUNING_KEYS =
            weakMap();

    /** The string object that each open catalog puts into its descriptions. */
    private static final Map<Object, String> MARKS = weakMap();

    /** The string object that {@link #asStored} gives for each text. */
    private static final Map<String, String> STORED_VALUES = new ConcurrentHashMap<>();

    /** The untimed sources that were refused. The Table API can run their queries again. */
    private static final Set<Context> REFUSED = Collections.newSetFromMap(weakMap());

    /** The table of each scan in the statement. */
    private final List<Object> scans = new ArrayList<>();

    /** Whether the statement's plan is final, so that the next scan is another statement's. */
    private boolean translating;

    /** The table and the options of the scans that Flink is about to merge. */
    private @Nullable Map.Entry<ObjectIdentifier, Map<String, String>> merging;

    /** The time at which the query that is being converted reads each table, with each hint. */
    private final Map<Object, Long> times = new HashMap<>();

    /** The tables that Flink has looked up at a time, and not yet made a source for. */
    private final Set<ObjectPath> lookedUpAtATime = new HashSet<>();

    /** The sources under FOR SYSTEM_TIME AS OF that have no time, and may yet serve lookups. */
    private final List<Context> untimed = new ArrayList<>();

    /** The table that a catalog has looked up last, and its store's answer. */
    private @Nullable Map.Entry<Object, Object> lookedUp;

    /** The same, while the catalog makes that table's source. */
    private @Nullable Map.Entry<Object, Object> reusable;

    private PlanningContext() {}

    /** The context of the statement that this thread is planning. */
    public static PlanningContext current() {
        return BY_THREAD.computeIfAbsent(Thread.currentThread(), thread -> new PlanningContext());
    }

    private static <K, V> Map<K, V> weakMap() {
        return Collections.synchronizedMap(new WeakHashMap<>());
    }

    // What the call stack shows.

    /** Whether Flink is turning a validated query into a plan. */
    public boolean isConvertingSql() {
        return isCalledBy(SQL_CONVERTER, "");
    }

    /** Whether the query that is being converted is only stored, as that of a new view. */
    public boolean isDefiningAView() {
        return isCalledBy(VIEW_CONVERTER, "toCatalogView");
    }

    public boolean isCreatingTableAs() {
        return isCalledBy(ENVIRONMENT, CREATE_TABLE_AS);
    }

    /** Whether the plan that is being made will be written as JSON, and run from that. */
    public boolean isCompilingAPlan() {
        return isCalledBy(ENVIRONMENT, COMPILE_PLAN);
    }

    /** Whether the planner is finding out what a name in a query stands for. */
    public boolean isResolvingAName() {
        return isCalledBy(CATALOG_SCHEMA, "");
    }

    /** Whether the planner is listing partitions only to add up their statistics. */
    public boolean isGatheringStatistics() {
        return isCalledBy(STATISTICS, "");
    }

    /**
     * Whether the source that is being made stands under FOR SYSTEM_TIME AS OF. That is a read of a
     * past time, a lookup join or a temporal join, and Flink says only later which.
     */
    public boolean isUnderAsOf() {
        return isCalledBy(SQL_CONVERTER, TEMPORAL_TABLE) || isCalledBy(SOURCE_SPEC, RESTORE_LOOKUP);
    }

    /**
     * Whether a scan is getting a new source, because it is merged with another or given a time.
     */
    public boolean isRemakingASource() {
        return isCalledBy(SCAN_MERGER, "") || isCalledBy(PlannerRules.RULES + "TimedScans", "");
    }

    /**
     * Whether the source that is being made has a hint, a past time and an alias. Flink then drops
     * the hint, in a chain of calls that no other table goes through.
     */
    public boolean isDroppingAHint() {
        return Collections.indexOfSubList(conversionSteps(), ALIASED_HINT) == 0;
    }

    /**
     * Whether the source that is being made certainly stands under a fixed past time. With an
     * alias, Flink converts such a table exactly as the side of a join, and this is false.
     */
    public boolean isUnderAFixedTime() {
        return Collections.indexOfSubList(conversionSteps(), List.of(NAMED_TABLE, TEMPORAL_TABLE))
                >= 0;
    }

    /** The methods of the SQL converter that are running, innermost first. */
    private static List<String> conversionSteps() {
        return walk(
                frames ->
                        frames.filter(frame -> frame.getClassName().equals(SQL_CONVERTER))
                                .map(StackFrame::getMethodName)
                                .dropWhile("toRel"::equals)
                                .collect(toList()));
    }

    /**
     * Whether Flink's scan merger itself is asking for a source's row type, which it does right
     * before it makes the merged source. For the digests of other scans it asks through a helper.
     */
    private boolean isAboutToMergeScans() {
        return walk(frames ->
                        frames.map(StackFrame::getClassName)
                                .dropWhile(name -> !name.equals(SOURCE_UTILS))
                                .dropWhile(SOURCE_UTILS::equals)
                                .findFirst())
                .equals(Optional.of(SCAN_MERGER));
    }

    /** The class loader of the planner that is calling. Flink hides it from connectors. */
    Optional<ClassLoader> plannerLoader() {
        return walk(frames ->
                        frames.filter(frame -> frame.getClassName().startsWith(PLANNER))
                                .findFirst())
                .map(frame -> frame.getDeclaringClass().getClassLoader());
    }

    private static boolean isCalledBy(String className, String methodPrefix) {
        return walk(
                frames ->
                        frames.anyMatch(
                                frame ->
                                        frame.getClassName().equals(className)
                                                && frame.getMethodName().startsWith(methodPrefix)));
    }

    private static <T> T walk(Function<Stream<StackFrame>, T> reader) {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).walk(reader);
    }

    // Notes of a table's description.

    /**
     * Notes a store's answer to a catalog's look-up. When Flink converts a query, it looks each
     * table up right before it asks for the table's source.
     */
    public void noteDescription(Object table, Object description) {
        lookedUp = isConvertingSql() ? Map.entry(table, description) : null;
    }

    /** Makes a source, for which the description that was just noted need not be fetched again. */
    public <T> T withDescription(Supplier<T> making) {
        reusable = isConvertingSql() ? lookedUp : null;
        try {
            return making.get();
        } finally {
            lookedUp = null;
            reusable = null;
        }
    }

    /** Empty except for the noted table, within {@link #withDescription}. */
    public <T> Optional<T> description(Object table, Class<T> type) {
        return Optional.ofNullable(reusable)
                .filter(noted -> noted.getKey().equals(table))
                .map(noted -> type.cast(noted.getValue()));
    }

    // Notes of a statement's scans.

    /**
     * Counts a scan. Flink asks each scan of a batch job for its statistics once, before it
     * translates any of them. A statement that fails in between can only raise the next one's
     * counts.
     */
    public void noteScan(Object table) {
        if (translating) {
            scans.clear();
            translating = false;
        }
        scans.add(table);
    }

    public boolean hasOneScanOf(Object table) {
        return Collections.frequency(scans, table) == 1;
    }

    /** Says that Flink is making a job of the final plan. */
    public void noteTranslation() {
        endLastQuery();
        translating = true;
    }

    /**
     * Keeps a scan's hint when Flink merges it with another scan. Flink merges only scans whose
     * hints are equal, but makes the merged source without them. Just before that, it asks one of
     * the original sources for its metadata columns, and that source calls this.
     */
    public void noteOptions(ObjectIdentifier table, Map<String, String> options) {
        if (isAboutToMergeScans()) {
            merging = Map.entry(table, options);
        }
    }

    /**
     * The options of a new source, with the hint of the scans that it replaces.
     *
     * @param alwaysNoted whether each source of the table notes its options, or only one with a
     *     hint
     */
    public Map<String, String> optionsOf(Context source, boolean alwaysNoted) {
        Map.Entry<ObjectIdentifier, Map<String, String>> noted = merging;
        merging = null;
        if (!isCalledBy(SCAN_MERGER, "") || (noted == null && !alwaysNoted)) {
            return source.getCatalogTable().getOptions();
        }
        if (noted == null || !noted.getKey().equals(source.getObjectIdentifier())) {
            throw refuse(
                    "Cannot merge the scans of %s: their OPTIONS hints could be lost. Set table.optimizer.reuse-source-enabled to false.",
                    source.getObjectIdentifier());
        }
        return noted.getValue();
    }

    /**
     * The lists of partition columns by which a session prunes a table at run time. Each pruned
     * scan adds its own.
     *
     * <p>Flink merges two scans that are pruned by the same values, even if those are for different
     * columns, and tells neither. So each scan keeps every partition that any of them could need. A
     * scan can be planned in one statement and merged in a later one, so the lists last for the
     * session.
     */
    public static Set<List<String>> pruningKeys(Context table) {
        return PRUNING_KEYS
                .computeIfAbsent(table.getConfiguration(), session -> new ConcurrentHashMap<>())
                .computeIfAbsent(table.getObjectIdentifier(), name -> new CopyOnWriteArraySet<>());
    }

    // Notes of FOR SYSTEM_TIME AS OF, for sessions in which the planner rules cannot give the
    // times.

    /**
     * Forgets the times of the last query, unless Flink is still converting it. Flink looks tables
     * up before it converts a query, and translates scans after, so either can call this.
     */
    public void endLastQuery() {
        if (!isConvertingSql()) {
            times.clear();
        }
    }

    /** Notes the time of a scan, and says whether the query has an equal scan at another time. */
    public boolean hasAnotherTime(Object scan, long millis) {
        Long earlier = times.put(scan, millis);
        return earlier != null && earlier != millis;
    }

    public void noteLookUpAtATime(ObjectPath table) {
        lookedUpAtATime.add(table);
    }

    /** Whether Flink has looked the table of a new source up at a time. It says so only once. */
    public boolean takeLookUpAtATime(Context source) {
        return lookedUpAtATime.remove(source.getObjectIdentifier().toObjectPath());
    }

    public void noteUntimed(Context source) {
        untimed.add(source);
    }

    /** Says that one untimed source of a table has got its time, or serves lookups. */
    public void settleUntimed(ObjectIdentifier table) {
        untimed.stream()
                .filter(source -> source.getObjectIdentifier().equals(table))
                .findFirst()
                .ifPresent(untimed::remove);
    }

    /**
     * Whether a scan of a final plan may be one that should have a time and has none. Flink lets
     * equal scans share one source, so any untimed source of the table counts. The statement must
     * then be refused, and its notes do not count against the next one.
     */
    public boolean takeUntimed(Context scan) {
        List<Context> ofSession = new ArrayList<>(untimed);
        ofSession.removeIf(source -> source.getConfiguration() != scan.getConfiguration());
        if (ofSession.stream()
                .map(Context::getObjectIdentifier)
                .anyMatch(scan.getObjectIdentifier()::equals)) {
            REFUSED.addAll(ofSession);
            untimed.removeAll(ofSession);
            return true;
        }
        return REFUSED.contains(scan);
    }

    // What the identity of a value shows.

    /** A string that equals the given one, and is another object. */
    public static String distinctCopy(String text) {
        return String.valueOf(text.toCharArray());
    }

    /** Lets {@link #catalogOf} find a catalog by the {@link #distinctCopy} in its descriptions. */
    public static void noteCatalog(Object catalog, String mark) {
        MARKS.put(catalog, mark);
    }

    /** The catalog that a mark came from. Its name would not tell two sessions' catalogs apart. */
    @SuppressWarnings("ReferenceEquality")
    public static <T> Optional<T> catalogOf(@Nullable String mark, Class<T> type) {
        synchronized (MARKS) {
            return MARKS.entrySet().stream()
                    .filter(entry -> entry.getValue() == mark)
                    .map(Map.Entry::getKey)
                    .findFirst()
                    .map(type::cast);
        }
    }

    /** A stored option's value, as an object that {@link #isStored} tells from an equal hint. */
    public static String asStored(String value) {
        return STORED_VALUES.computeIfAbsent(value, PlanningContext::distinctCopy);
    }

    @SuppressWarnings("ReferenceEquality")
    public static boolean isStored(String value) {
        return STORED_VALUES.get(value) == value;
    }

    /**
     * Whether a declared table may have a hint. Flink merges a hint and a table's options into an
     * unmodifiable map, while CREATE TABLE gives a plain one. A TableDescriptor's map is
     * unmodifiable too, so such a table always counts.
     */
    public static boolean mayHaveAHint(Context declared) {
        return Collections.unmodifiableMap(new HashMap<>())
                .getClass()
                .isInstance(declared.getCatalogTable().getOptions());
    }
}
