package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.partition.PartitionPredicate;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.privilege.PrivilegedFileStoreTable;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FallbackReadFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.utils.FileStorePathFactory;
import org.apache.paimon.utils.InternalRowPartitionComputer;
import org.apache.paimon.utils.ParameterUtils;

/** A Paimon table with this job's options. It refuses those that Lakeseam cannot honour. */
@Internal
public final class PaimonTable {

    /**
     * The values of scan.mode with which Paimon's batch read gives something else than a snapshot's
     * rows.
     */
    private static final Set<CoreOptions.StartupMode> PARTIAL_MODES =
            EnumSet.of(
                    CoreOptions.StartupMode.COMPACTED_FULL,
                    CoreOptions.StartupMode.FROM_CREATION_TIMESTAMP,
                    CoreOptions.StartupMode.FROM_FILE_CREATION_TIME,
                    CoreOptions.StartupMode.INCREMENTAL);

    /**
     * The types that Lakeseam cannot read. They are listed by name, since Paimon 1.3 lacks them.
     */
    private static final Set<String> NEWER_TYPES = Set.of("BLOB", "VECTOR");

    private static final Pattern NEWEST_PARTITIONS = Pattern.compile("(?i)max_(two_)?pt\\(\\)");

    /** Zero or less, as a count or as a size with a unit. */
    private static final Pattern NOT_POSITIVE = Pattern.compile("\\s*(-.*|0+\\s*[a-zA-Z]*\\s*)");

    private final PaimonCatalog catalog;
    private final TableName name;
    private final FileStoreTable table;
    private @Nullable TableLayout layout;
    private final Map<String, String> storedOptions;

    /** The options that choose a snapshot: this job's, or else the stored ones. */
    private final Map<String, String> travel = new HashMap<>();

    private final boolean jobTravels;

    PaimonTable(
            PaimonCatalog catalog,
            TableName name,
            FileStoreTable stored,
            Map<String, String> options) {
        this.catalog = catalog;
        this.name = name;
        if (stored instanceof FallbackReadFileStoreTable) {
            throw lacking("sets scan.fallback-branch");
        }
        if (stored instanceof PrivilegedFileStoreTable) {
            throw lacking("is guarded by privileges");
        }
        this.storedOptions = Map.copyOf(stored.options());
        // Paimon refuses to pin a snapshot while any of these is set.

        Map<String, String> changes = new HashMap<>();
        storedOptions.keySet().stream()
                .filter(PaimonKeys::choosesRows)
                .forEach(key -> changes.put(key, null));
        options.forEach(
                (key, value) ->
                        (PaimonKeys.TIME_TRAVEL.contains(key) ? travel : changes).put(key, value));
        this.jobTravels = !travel.isEmpty();
        Map<String, String> storedTravel = new HashMap<>(storedOptions);
        storedTravel.keySet().retainAll(PaimonKeys.TIME_TRAVEL);
        try {
            FileStoreTable copy =
                    changes.isEmpty() ? stored : stored.copyWithoutTimeTravel(changes);
            if (travel.size() > 1) {
                // Paimon's own check says which of them conflict.
                copy.copyWithoutTimeTravel(travel);
            }
            // The catalog gives the schema of a snapshot that stored options choose.
            // Paimon 2.0's copyWithLatestSchema would bring those options back.
            this.table =
                    storedTravel.isEmpty()
                            ? copy
                            : copy.copy(copy.copyWithLatestSchema().schema().copy(copy.options()));
        } catch (UnsupportedOperationException
                | IllegalArgumentException
                | IllegalStateException e) {
            throw refuse(
                    e,
                    "Cannot use the options %s on %s: %s. Remove or correct them.",
                    new TreeSet<>(options.keySet()),
                    name,
                    Failures.reason(e));
        }
        if (!jobTravels && !belongsToFluss()) {
            travel.putAll(storedTravel);
        }
        Optional<String> unsupported =
                table.options().entrySet().stream()
                        .filter(PaimonKeys::isUnsupported)
                        .map(Map.Entry::getKey)
                        .sorted()
                        .findFirst();
        if (unsupported.isPresent()) {
            throw lacking("sets " + unsupported.get());
        }
        if (PaimonTypes.holds(
                table.rowType(), type -> NEWER_TYPES.contains(type.getTypeRoot().name()))) {
            throw lacking("has a BLOB or VECTOR column");
        }
    }

    /** A table that is not read, so that none of its options needs to be refused. */
    PaimonTable(PaimonCatalog catalog, TableName name, FileStoreTable stored) {
        this.catalog = catalog;
        this.name = name;
        this.table = stored;
        this.storedOptions = Map.copyOf(stored.options());
        this.jobTravels = false;
    }

    private LakeseamException lacking(String feature) {
        return unsupported(
                "the table " + feature,
                "%s %s, which Lakeseam does not support. Use the 'paimon' connector.",
                name,
                feature);
    }

    public TableName name() {
        return name;
    }

    /** Paimon's own table object, with this job's options. */
    public FileStoreTable unwrap() {
        return table;
    }

    public TableSnapshots snapshots() {
        return new TableSnapshots(catalog, name, table);
    }

    /** Whether Fluss tiers into this table, or did so and may again. */
    public boolean belongsToFluss() {
        return LakeOptions.areOfALake(table.options());
    }

    /** The options that are stored with the table, without this job's. */
    public Map<String, String> storedOptions() {
        return storedOptions;
    }

    /** Whether an option chooses a snapshot, be it this job's or a stored one. */
    public boolean travels() {
        return !travel.isEmpty();
    }

    /** Whether one of this job's own options chooses a snapshot. */
    public boolean jobTravels() {
        return jobTravels;
    }

    /** The partitions that {@code scan.partitions} limits a read to, or null for all. */
    public @Nullable Predicate chosenPartitions() {
        String chosen = scanPartitions();
        // Paimon applies max_pt() only to lookup joins, and a Fluss table's lake must be read
        // whole.
        if (chosen == null || belongsToFluss() || NEWEST_PARTITIONS.matcher(chosen).find()) {
            return null;
        }
        try {
            List<Map<String, String>> specs =
                    ParameterUtils.getPartitions(chosen.split(";", -1)).stream()
                            .filter(spec -> !spec.isEmpty())
                            .collect(toList());
            List<String> key = table.partitionKeys();
            boolean known = specs.stream().allMatch(spec -> key.containsAll(spec.keySet()));
            checkArgument(known && !specs.isEmpty(), "its partition columns are %s", key);
            return PartitionPredicate.createPartitionPredicate(
                    specs, table.rowType(), table.coreOptions().partitionDefaultName());
        } catch (RuntimeException e) {
            throw refuse(
                    e,
                    "Cannot read %s with the scan.partitions '%s': %s. Write it as 'day=2026-01-31,region=eu;day=2026-02-01'.",
                    name,
                    chosen,
                    Failures.reason(e));
        }
    }

    private @Nullable String scanPartitions() {
        return table.coreOptions().toConfiguration().get(FlinkConnectorOptions.SCAN_PARTITIONS);
    }

    public synchronized TableLayout layout() {
        layout = layout == null ? newLayout() : layout;
        return layout;
    }

    private TableLayout newLayout() {
        TableSchema schema = table.schema();
        for (DataField field : schema.fields()) {
            if (PaimonTypes.holds(field.type(), type -> type.is(DataTypeRoot.VARIANT))) {
                throw Line.HAS_VARIANT
                        ? lacking("has the VARIANT column '" + field.name() + "'")
                        : refuse(
                                "%s has the VARIANT column '%s', for which Flink 1.20 has no type. Use Flink 2.2, or another engine such as Spark.",
                                name, field.name());
            }
        }
        CoreOptions.BucketFunctionType function = table.coreOptions().bucketFunctionType();
        return new TableLayout(
                schema.id(),
                PaimonTypes.toFlink(schema.logicalRowType()),
                schema.primaryKeys(),
                schema.partitionKeys(),
                table.bucketMode() == BucketMode.HASH_FIXED ? schema.bucketKeys() : List.of(),
                schema.numBuckets(),
                function == CoreOptions.BucketFunctionType.DEFAULT
                        ? "paimon"
                        : function.toString());
    }

    /**
     * The table with the columns of another schema version, and the options that it was read by.
     */
    public PaimonTable withSchema(long schemaId) {
        return withSchema(schemaId, false);
    }

    /**
     * As {@link #withSchema(long)}, for a listing of the table's files.
     *
     * @param ofAContext whether scan.partitions comes from that schema too. Otherwise the current
     *     value applies, as it does in Paimon when options choose a snapshot.
     */
    public PaimonTable withSchema(long schemaId, boolean ofAContext) {
        return schemaId == table.schema().id()
                ? this
                : call(
                        "load schema " + schemaId + " of " + name,
                        () -> loadSchema(schemaId, ofAContext));
    }

    private PaimonTable loadSchema(long schemaId, boolean ofAContext) {
        if (!table.schemaManager().schemaExists(schemaId)) {
            throw refuse(
                    "Cannot read %s: it has no schema %d, so it was dropped and created again. Run the query again, or freeze a new context.",
                    name, schemaId);
        }
        TableSchema schema = table.schemaManager().schema(schemaId);
        Map<String, String> options =
                EarlierOptions.of(schema, storedOptions, table.options(), ofAContext);
        return new PaimonTable(catalog, name, table.copy(schema.copy(options)), Map.of());
    }

    /**
     * Refuses stored options under which Paimon reads something else than the rows of a snapshot.
     */
    public void checkWholeSnapshot() {
        if (!PaimonCalls.MATCHES_PARTIAL_PARTITIONS
                && !belongsToFluss()
                && scanPartitions() != null) {
            throw lacking("sets scan.partitions");
        }

        CoreOptions.StartupMode mode = new CoreOptions(storedOptions).startupMode();
        if (!jobTravels && !belongsToFluss() && PARTIAL_MODES.contains(mode)) {
            throw unsupported(
                    "the table has the scan.mode " + mode,
                    "Cannot read %s: its stored options set the scan.mode '%s', and Lakeseam reads only whole snapshots. Choose one with scan.snapshot-id or scan.tag-name, or use the 'paimon' connector.",
                    name,
                    mode);
        }
        if (!belongsToFluss()
                && table.coreOptions().batchScanSkipLevel0()
                && Options.fromMap(storedOptions).get(CoreOptions.BATCH_SCAN_MODE)
                        != CoreOptions.BatchScanMode.NONE) {
            throw unsupported(
                    "the table sets batch-scan-mode",
                    "Cannot read %s: its stored batch-scan-mode adds rows that have not been compacted yet. Reset that option, or use the 'paimon' connector.",
                    name);
        }
    }

    /** The snapshot that this job's options choose, or else the newest. Empty for a new table. */
    public Optional<Snapshot> chosenSnapshot() {
        checkWholeSnapshot();
        return call(
                "find the snapshot of " + name,
                () ->
                        travel.isEmpty()
                                ? Optional.ofNullable(table.snapshotManager().latestSnapshot())
                                : Optional.of(snapshots().chosenBy(travel)));
    }

    /** Turns the table's partitions into Flink's rows. */
    public Function<DataGetters, RowData> partitionValues() {
        RowType type = partitionType();
        return PaimonRows.INSTANCE.copier(type, type);
    }

    /** Gives the table's partitions the names that Fluss has for them. */
    public Function<DataGetters, String> partitionNames() {
        RowType type = partitionType();
        return partitionValues().andThen(values -> PartitionNames.name(values, type));
    }

    RowType partitionType() {
        return PaimonTypes.toFlink(table.schema().logicalPartitionType());
    }

    /** The values of each partition of the newest snapshot. */
    public List<RowData> partitionRows() {
        return partitions(partitionValues());
    }

    public List<Map<String, String>> partitions() {
        InternalRowPartitionComputer names =
                FileStorePathFactory.getPartitionComputer(
                        table.schema().logicalPartitionType(),
                        table.coreOptions().partitionDefaultName(),
                        false);
        return partitions(names::generatePartValues);
    }

    private <T> List<T> partitions(Function<? super BinaryRow, T> as) {
        return call(
                "list the partitions of " + name,
                () -> table.newSnapshotReader().partitions().stream().map(as).collect(toList()));
    }

    public <T> T call(String what, Callable<T> call) {
        return catalog.call(what, call);
    }

    /**
     * Refuses a size or count that is 0 or less. Paimon takes any number, and then loops for ever
     * or fails without naming the option.
     */
    public void checkPositive(List<String> keys) {
        for (String key : keys) {
            String value = table.options().get(key);
            boolean unlimited =
                    key.equals(CoreOptions.DYNAMIC_BUCKET_MAX_BUCKETS.key()) && "-1".equals(value);
            if (value != null && !unlimited && NOT_POSITIVE.matcher(value).matches()) {
                throw refuse(
                        "%s has a %s of %s. Raise it above 0, in the table or for this job.",
                        name, key, value);
            }
        }
    }

    /** Whether it is a key table with deletion vectors, whose reads skip what is not compacted. */
    public boolean hasKeyVectors() {
        return !table.primaryKeys().isEmpty() && table.coreOptions().deletionVectorsEnabled();
    }

    /** The error, or null if it would show a secret. */
    public @Nullable Throwable safeCause(Throwable error) {
        return catalog.address.safeCause(error);
    }
}
