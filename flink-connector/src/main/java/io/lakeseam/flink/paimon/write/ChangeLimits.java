package io.lakeseam.flink.paimon.write;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.repair.StoredRows;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.paimon.write.GuardedWrite.Statement;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableName;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.flink.PredicateConverter;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.predicate.LeafPredicate;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FallbackReadFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.utils.CloseableIterator;
import org.apache.paimon.utils.FileStorePathFactory;
import org.apache.paimon.utils.InternalRowPartitionComputer;
import org.apache.paimon.utils.TypeUtils;

/**
 * What a Paimon table's options and files forbid a statement that removes or replaces rows, and how
 * Paimon's sink must see the table to run it rightly.
 */
@Internal
public final class ChangeLimits {

    private static final Set<CoreOptions.StartupMode> NEWEST =
            EnumSet.of(CoreOptions.StartupMode.LATEST_FULL, CoreOptions.StartupMode.LATEST);

    private ChangeLimits() {}

    /** The table as Paimon's sink must see it. */
    public static FileStoreTable forPaimonsSink(FileStoreTable table, Statement statement) {
        boolean rewritesRows = statement == Statement.UPDATE || statement == Statement.DELETE;
        TableSchema schema = table.schema();
        Map<String, String> options = new HashMap<>(schema.options());
        if (rewritesRows || losesMovesToRowKinds(table)) {
            options.remove(CoreOptions.ROWKIND_FIELD.key());
        }
        if (schema.crossPartitionUpdate() && table.coreOptions().batchScanSkipLevel0()) {
            // The sink finds each key's partition with a batch scan.
            options.put(CoreOptions.BATCH_SCAN_MODE.key(), StoredRows.WITH_LEVEL_0);
        }
        if (statement == Statement.DELETE && forgetsDeletions(table)) {
            options.put(CoreOptions.FULL_COMPACTION_DELTA_COMMITS.key(), "1");
        }
        List<DataField> fields =
                schema.fields().stream()
                        .map(field -> rewritesRows ? field.newDefaultValue(null) : field)
                        .collect(toList());
        return options.equals(schema.options()) && fields.equals(schema.fields())
                ? table
                : table.copy(
                        new TableSchema(
                                schema.version(),
                                schema.id(),
                                fields,
                                schema.highestFieldId(),
                                schema.partitionKeys(),
                                schema.primaryKeys(),
                                options,
                                schema.comment(),
                                schema.timeMillis()));
    }

    /**
     * Whether a deleted row comes back unless its bucket is compacted fully. A compaction of the
     * newest files merges a deletion and the key's next insert into an insert, which then meets the
     * old row.
     */
    private static boolean forgetsDeletions(FileStoreTable table) {
        return table.coreOptions().mergeEngine() != CoreOptions.MergeEngine.DEDUPLICATE
                && !table.coreOptions().needLookup();
    }

    /** Paimon's sink takes a key out of its old partition by writing a deletion there. */
    private static boolean movesKeys(FileStoreTable table) {
        return table.schema().crossPartitionUpdate()
                && table.coreOptions().mergeEngine() == CoreOptions.MergeEngine.DEDUPLICATE;
    }

    /** Whether a rowkind.field would turn the deletion of a key that moves into an insert. */
    static boolean losesMovesToRowKinds(FileStoreTable table) {
        return movesKeys(table) && table.coreOptions().rowkindField().isPresent();
    }

    /** For a write that may give a key another partition. */
    public static void checkKeysCanMove(TableName name, FileStoreTable table) {
        if (movesKeys(table) && table.coreOptions().ignoreDelete()) {
            throw refuse(
                    "Cannot write %s: its primary key lacks a partition column and it sets ignore-delete, so a key that changes its partition would be there twice. If no key ever does, set sink.engine to 'official'.",
                    name);
        }
    }

    /** For a DELETE that writes a deletion for each row. */
    public static void checkTakesDeletions(TableName name, FileStoreTable table) {

        if (forgetsDeletions(table)
                && (table.coreOptions().writeOnly()
                        || table.bucketMode() == BucketMode.POSTPONE_MODE)) {
            throw refuse(
                    "Cannot run DELETE on %s: under its merge engine a deleted row's values can come back with its key, unless the statement compacts, which write-only and postponed buckets forbid. Set write-only to false for it, or INSERT OVERWRITE the rows that should remain.",
                    name);
        }
    }

    /**
     * Refuses to write back rows of a scan that lacks the newest version of each key.
     *
     * @param rows holds for every row that the statement reads
     */
    public static void checkScanIsCurrent(
            TableName name, FileStoreTable table, String statement, Filter rows) {
        CoreOptions options = table.coreOptions();
        if (!NEWEST.contains(options.startupMode())) {
            Set<String> choosing = new TreeSet<>(table.options().keySet());
            choosing.removeIf(key -> !PaimonKeys.choosesRows(key));
            throw refuse(
                    "Cannot run %s on %s with the options %s: it would read older rows, and write them over the newer ones. Reset those options.",
                    statement, name, choosing);
        }
        Predicate partitions =
                PaimonFilters.toPredicate(rows.only(table.partitionKeys()), table.rowType());
        if (table instanceof FallbackReadFileStoreTable
                && count(table, partitions)
                        > count(((FallbackReadFileStoreTable) table).wrapped(), partitions)) {
            throw refuse(
                    "Cannot run %s on %s: it has partitions only in its scan.fallback-branch, and a row written to one would hide the others. Run it on that branch.",
                    statement, name);
        }
        if (hasWaitingRows(name, table, partitions)) {
            throw refuse(
                    "Cannot run %s on %s: it has rows that no scan gives until they are compacted, so they would be missed or written over. CALL sys.compact first.",
                    statement, name);
        }
    }

    private static int count(FileStoreTable table, @Nullable Predicate partitions) {
        return table.newReadBuilder()
                .withFilter(listOf(partitions))
                .newScan()
                .listPartitions()
                .size();
    }

    private static List<Predicate> listOf(@Nullable Predicate predicate) {
        return predicate == null ? List.of() : List.of(predicate);
    }

    private static boolean hasWaitingRows(
            TableName name, FileStoreTable table, @Nullable Predicate partitions) {
        CoreOptions options = table.coreOptions();
        boolean skipsLevel0 =
                options.batchScanSkipLevel0()
                        && options.toConfiguration().get(CoreOptions.BATCH_SCAN_MODE)
                                == CoreOptions.BatchScanMode.NONE
                        && !Boolean.parseBoolean(
                                table.options().get("deletion-vectors.merge-on-read"));
        boolean postpones =
                table.bucketMode() == BucketMode.POSTPONE_MODE
                        && !Boolean.parseBoolean(table.options().get("postpone.merge-on-read"));
        if (!skipsLevel0 && !postpones) {
            return false;
        }
        SchemaHistory history = new SchemaHistory(name, table);
        SnapshotReader files = table.newSnapshotReader().withLevelFilter(level -> level == 0);
        listOf(partitions).forEach(files::withFilter);
        for (Iterator<ManifestEntry> all = files.readFileIterator(); all.hasNext(); ) {
            ManifestEntry file = all.next();
            if (file.bucket() == BucketMode.POSTPONE_BUCKET
                    ? postpones
                    : skipsLevel0 && history.marksReplacedRows(file.file())) {
                return true;
            }
        }
        return false;
    }

    /**
     * Whether Paimon drops exactly the partitions that some equalities select. It turns each value
     * into text and back, and keeps only a column's last one.
     */
    @SuppressWarnings("deprecation") // Paimon 1.3 lacks what replaces them in 2.0.
    public static boolean namesItsPartitions(
            FileStoreTable table, List<ResolvedExpression> conditions) {
        Set<String> columns = new HashSet<>();
        for (ResolvedExpression condition : conditions) {
            Optional<Predicate> converted =
                    PredicateConverter.convert(PaimonTypes.toFlink(table.rowType()), condition);
            for (Predicate part : converted.map(PredicateBuilder::splitAnd).orElse(List.of())) {
                if (!(part instanceof LeafPredicate)) {
                    return false;
                }
                LeafPredicate leaf = (LeafPredicate) part;
                if (!columns.add(leaf.fieldName())
                        || !leaf.literals().stream()
                                .allMatch(value -> isItsOwnName(table, leaf.type(), value))) {
                    return false;
                }
            }
        }
        return true;
    }

    private static boolean isItsOwnName(
            FileStoreTable table, DataType type, @Nullable Object value) {
        try {
            return value != null
                    && !value.toString().equals(table.coreOptions().partitionDefaultName())
                    && value.equals(TypeUtils.castFromString(value.toString(), type));
        } catch (RuntimeException notParsed) {
            return false;
        }
    }

    /** Refuses a PARTITION clause whose value Paimon would take for the NULL partition's name. */
    public static void checkOverwrite(
            Object name, CoreOptions options, Map<String, String> partition) {
        if (!options.dynamicPartitionOverwrite()
                && partition.containsValue(options.partitionDefaultName())) {
            throw refuse(
                    "Cannot overwrite the partition %s of %s: that value is also the name of the NULL partition, which Paimon would replace instead. Set dynamic-partition-overwrite to true.",
                    partition, name);
        }
    }

    /**
     * Refuses to drop a partition by the name that NULL, blank values and that name itself share.
     */
    public static void checkDrop(Object name, FileStoreTable table, Map<String, String> spec)
            throws Exception {
        String shared = table.coreOptions().partitionDefaultName();
        if (!spec.containsValue(shared)) {
            return;
        }
        List<String> key = table.partitionKeys();
        InternalRowPartitionComputer names =
                FileStorePathFactory.getPartitionComputer(
                        table.schema().logicalPartitionType(),
                        shared,
                        table.coreOptions().legacyPartitionName());
        for (BinaryRow partition : table.newSnapshotReader().partitions()) {
            boolean named =
                    names.generatePartValues(partition).entrySet().containsAll(spec.entrySet());
            IntPredicate onlyNamedAsNull =
                    i -> shared.equals(spec.get(key.get(i))) && !partition.isNullAt(i);
            if (named
                    && IntStream.range(0, key.size()).anyMatch(onlyNamedAsNull)
                    && hasRows(table, partition)) {
                throw refuse(
                        "Cannot drop the partition %s of %s: a blank value or that text itself has the same name as NULL, and Paimon would drop only the NULL partition. Use DELETE with IS NULL or with the value, or drop a blank one by its value with IF EXISTS.",
                        spec, name);
            }
        }
    }

    private static boolean hasRows(FileStoreTable table, BinaryRow partition) throws Exception {
        List<Split> splits =
                table.newSnapshotReader().withPartitionFilter(List.of(partition)).read().splits();
        try (CloseableIterator<InternalRow> rows =
                table.newRead().createReader(splits).toCloseableIterator()) {
            return rows.hasNext();
        }
    }
}
