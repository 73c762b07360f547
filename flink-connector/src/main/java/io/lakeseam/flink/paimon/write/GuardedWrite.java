package io.lakeseam.flink.paimon.write;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.repair.StoredRows;
import io.lakeseam.flink.table.TableName;
import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.flink.FlinkRowData;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowKindGenerator;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;
import org.apache.paimon.utils.ProjectedRow;

/**
 * A step before Paimon's sink that makes each row of a key table do what its statement says, or
 * stops the job. It ends before the sink does, so a batch job that it stops has committed nothing.
 * Where the outcome depends on the stored row, it collects keys and reads their rows a batch at a
 * time.
 */
@Internal
@SuppressWarnings("NullAway.Init") // A task sets the transient fields in open.
public final class GuardedWrite implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final long BATCH_BYTES = 16 << 20;
    private static final int ENTRY_BYTES = 256;

    /** The statements that can need a guard. */
    public enum Statement {
        INSERT,
        OVERWRITE,
        UPDATE,
        DELETE
    }

    private final String name;
    private final FileStoreTable table;
    private final Statement statement;
    private final String[] assigned;

    private transient FileStoreTable ordered;
    private transient MergeTrial trial;
    private transient InternalRowSerializer serializer;
    private transient InternalRowSerializer keys;
    private transient InternalRowSerializer partitions;
    private transient InternalRow.FieldGetter[] getters;
    private transient boolean[] leftOut;
    private transient int kindField;
    private transient @Nullable RowKindGenerator kinds;
    private transient ProjectedRow keyOfRow;
    private transient ProjectedRow partitionOfRow;
    private transient Map<BinaryRow, BinaryRow> waiting;
    private transient long waitingBytes;
    private transient String[] spillDirectories;

    private GuardedWrite(
            TableName name, FileStoreTable table, Statement statement, List<String> assigned) {
        this.name = name.toString();
        this.table = table;
        this.statement = statement;
        this.assigned = assigned.toArray(new String[0]);
    }

    /**
     * Empty if Paimon's sink does the right thing with every row.
     *
     * @param assigned the columns that an UPDATE sets
     */
    public static Optional<GuardedWrite> of(
            TableName name, FileStoreTable table, Statement statement, List<String> assigned) {
        CoreOptions options = table.coreOptions();
        boolean rewritesRows = statement == Statement.UPDATE || statement == Statement.DELETE;
        boolean needed =
                rewritesRows
                        ? options.mergeEngine() != CoreOptions.MergeEngine.DEDUPLICATE
                                || !Collections.disjoint(assigned, options.sequenceField())
                                || table.bucketMode() == BucketMode.POSTPONE_MODE
                        : ChangeLimits.losesMovesToRowKinds(table)
                                || (statement == Statement.OVERWRITE
                                        && table.schema().crossPartitionUpdate());
        return needed
                ? Optional.of(new GuardedWrite(name, table, statement, assigned))
                : Optional.empty();
    }

    public void open(String[] directories) {
        RowType type = table.rowType();
        spillDirectories = directories.clone();
        ordered = RepairedTables.of(table);
        trial = new MergeTrial(ordered);
        serializer = new InternalRowSerializer(type);
        keys = new InternalRowSerializer(type.project(table.primaryKeys()));
        partitions = new InternalRowSerializer(type.project(table.partitionKeys()));
        keyOfRow = ProjectedRow.from(type.getFieldIndices(table.primaryKeys()));
        partitionOfRow = ProjectedRow.from(type.getFieldIndices(table.partitionKeys()));
        getters = InternalRowUtils.createFieldGetters(type.getFieldTypes());
        kinds =
                ChangeLimits.losesMovesToRowKinds(table)
                        ? RowKindGenerator.create(table.schema(), table.coreOptions())
                        : null;
        kindField = table.coreOptions().rowkindField().map(type::getFieldIndex).orElse(-1);
        waiting = new HashMap<>();
        leftOut = new boolean[getters.length];
        for (int i = 0; i < leftOut.length; i++) {
            DataField field = type.getFields().get(i);
            leftOut[i] =
                    trial.accumulates(field.name())
                            && field.type().isNullable()
                            && !List.of(assigned).contains(field.name());
        }
    }

    /** The row to write in place of this one. Both have the table's columns. */
    public RowData pass(RowData input) throws Exception {
        BinaryRow row = serializer.toBinaryRow(new FlinkRowWrapper(input)).copy();
        if (statement == Statement.DELETE) {
            trial.ofDeletion(row).ifPresent(this::stop);
            return new FlinkRowData(deletion(row));
        }
        if (statement == Statement.UPDATE) {
            checkPostponed(row);
            return update(row);
        }
        if (kinds != null) {
            row.setRowKind(kinds.generate(row));
        }
        if (statement == Statement.OVERWRITE) {
            await(row);
        }
        return new FlinkRowData(row);
    }

    /**
     * The row with -D in its rowkind.field, if it has one. A compaction of postponed buckets writes
     * each row anew, and takes its kind from that field.
     */
    private InternalRow deletion(BinaryRow row) {
        GenericRow deletion = new GenericRow(row.getRowKind(), getters.length);
        for (int i = 0; i < getters.length; i++) {
            deletion.setField(
                    i,
                    i == kindField
                            ? BinaryString.fromString(RowKind.DELETE.shortString())
                            : getters[i].getFieldOrNull(row));
        }
        return deletion;
    }

    /**
     * Refuses an updated row that the compaction of postponed buckets would change, by filling in a
     * default or by reading its rowkind.field.
     */
    private void checkPostponed(BinaryRow row) {
        if (table.bucketMode() != BucketMode.POSTPONE_MODE) {
            return;
        }
        InternalRow written = written(row);
        for (int i = 0; i < getters.length; i++) {
            DataField field = table.rowType().getFields().get(i);
            boolean changed =
                    i == kindField
                            ? row.isNullAt(i)
                                    || !List.of("+I", "+U").contains(row.getString(i).toString())
                            : written.isNullAt(i) && field.defaultValue() != null;
            if (changed) {
                stop(
                        "the compaction of its postponed buckets would not keep a row's '"
                                + field.name()
                                + "', which has a default or is the rowkind.field");
            }
        }
    }

    private RowData update(BinaryRow wanted) throws Exception {
        InternalRow written = written(wanted);
        if (Stream.of(assigned)
                .anyMatch(
                        column ->
                                table.partitionKeys().contains(column)
                                        || trial.dependsOnStoredRow(column, wanted))) {
            await(wanted);
        } else {
            // The stored row differs from the wanted one only in values that are simply replaced.
            trial.ofUpdate(wanted, written, wanted).ifPresent(this::stop);
        }
        return new FlinkRowData(written);
    }

    /** The row without the aggregates that the statement leaves alone, which would count twice. */
    private InternalRow written(BinaryRow wanted) {
        GenericRow row = new GenericRow(wanted.getRowKind(), getters.length);
        for (int i = 0; i < getters.length; i++) {
            row.setField(i, leftOut[i] ? null : getters[i].getFieldOrNull(wanted));
        }
        return row;
    }

    private void await(BinaryRow row) throws Exception {
        BinaryRow key = keyOf(row).copy();
        // An overwrite needs only each key's partition, so more of its keys fit into a batch.
        BinaryRow kept = statement == Statement.OVERWRITE ? partitionOf(row).copy() : row;
        waiting.put(key, kept);
        waitingBytes += ENTRY_BYTES + key.getSizeInBytes() + kept.getSizeInBytes();
        if (waitingBytes >= BATCH_BYTES) {
            finish();
        }
    }

    /** Makes the checks that have waited for more rows. */
    public void finish() throws Exception {
        if (!waiting.isEmpty()) {
            new StoredRows(ordered).read(waiting.keySet(), spillDirectories, this::check);
            waiting.clear();
            waitingBytes = 0;
        }
    }

    private void check(InternalRow stored) {
        BinaryRow kept = waiting.get(keyOf(stored));
        if (kept == null) {
            return;
        }
        BinaryRow partition = statement == Statement.OVERWRITE ? kept : partitionOf(kept).copy();
        boolean moves = !partition.equals(partitionOf(stored));
        if (statement == Statement.OVERWRITE) {
            if (moves) {
                throw refuse(
                        "Cannot overwrite %s: a key of the new rows is stored in another partition, and Paimon's sink would lose rows or misplace them. DELETE those keys or drop their partitions first.",
                        name);
            }
        } else if (moves) {
            stop(
                    "the merge engine "
                            + table.coreOptions().mergeEngine()
                            + " moves no row to another partition");
        } else {
            trial.ofUpdate(stored, written(kept), kept).ifPresent(this::stop);
        }
    }

    private BinaryRow keyOf(InternalRow row) {
        return withoutKind(keys.toBinaryRow(keyOfRow.replaceRow(row)));
    }

    private BinaryRow partitionOf(InternalRow row) {
        return withoutKind(partitions.toBinaryRow(partitionOfRow.replaceRow(row)));
    }

    private static BinaryRow withoutKind(BinaryRow row) {
        row.setRowKind(RowKind.INSERT);
        return row;
    }

    private void stop(String cause) {
        throw refuse(
                "Cannot run %s on %s: %s. Nothing has been changed. Leave such rows out, or write the partition anew with INSERT OVERWRITE.",
                statement, name, cause);
    }
}
