package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.StoreInternals;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.InternalRowUtils;

/**
 * Stores the deletions of a table with a {@code remove-record} option without their values.
 * Paimon's own reader merges those into the key's next row: in 1.3 the NOT NULL ones, and in 2.0
 * all. So a column becomes NULL, or if it must not, a value that its aggregate function ignores, as
 * a sum ignores 0.
 */
@Internal
public final class NeutralDeletions implements UnaryOperator<KeyValue> {
    private final List<InternalRow.FieldGetter> values = new ArrayList<>();

    NeutralDeletions(FileStoreTable table) {
        CoreOptions options = table.coreOptions();
        for (DataField field : table.rowType().getFields()) {
            String name = field.name();
            boolean placesTheRow =
                    table.primaryKeys().contains(name)
                            || table.partitionKeys().contains(name)
                            || options.sequenceField().contains(name);
            Object neutral =
                    placesTheRow || field.type().isNullable()
                            ? null
                            : neutral(MergeOptions.aggregate(options, name), field.type());
            values.add(
                    placesTheRow || (neutral == null && !field.type().isNullable())
                            ? InternalRowUtils.createNullCheckingFieldGetter(
                                    field.type(), values.size())
                            : row -> neutral);
        }
    }

    /** Has Paimon's own writer store its deletions this way, if the table needs it. */
    static void install(TableWriteImpl<?> write, FileStoreTable table) {
        // Postponed rows pass through another writer before anybody reads them.
        if (Removals.followEveryDeletion(table.options())
                && !table.primaryKeys().isEmpty()
                && table.bucketMode() != BucketMode.POSTPONE_MODE) {
            NeutralDeletions deletions = new NeutralDeletions(table);
            StoreInternals.checkRows(
                    write,
                    (record, kind) -> {
                        if (kind == RowKind.DELETE) {
                            StoreInternals.changeStoredRecords(write, record, deletions);
                        }
                    });
        }
    }

    /**
     * Refuses a new type for a column whose stored deletions hold an extreme of its present one.
     */
    public static void checkTypeChange(FileStoreTable table, String column) {
        if (Removals.followEveryDeletion(table.options())
                && MergeOptions.aggregate(table.coreOptions(), column).matches("min|max")
                && table.schemaManager().listAll().stream()
                        .flatMap(schema -> schema.fields().stream())
                        .anyMatch(
                                field ->
                                        field.id() == table.rowType().getField(column).id()
                                                && !field.type().isNullable())
                && table.store().newScan().plan().files().stream()
                        .anyMatch(entry -> entry.file().deleteRowCount().orElse(0L) > 0)) {
            throw refuse(
                    "Cannot change the type of the column '%2$s' of %1$s: its files have deletions with the least or greatest value of the present type, which Paimon's reader would merge into a key's next row. Compact it fully first: CALL sys.compact(`table` => '%1$s', compact_strategy => 'full').",
                    table.fullName(), column);
        }
    }

    @Override
    public KeyValue apply(KeyValue record) {
        if (record.valueKind() != RowKind.DELETE) {
            return record;
        }
        GenericRow row =
                GenericRow.of(
                        values.stream()
                                .map(value -> value.getFieldOrNull(record.value()))
                                .toArray());
        return new KeyValue().replace(record.key(), record.sequenceNumber(), RowKind.DELETE, row);
    }

    /** Null if the function has no such value, or needs none because a later one replaces it. */
    private static @Nullable Object neutral(String function, DataType type) {
        switch (function) {
            case "sum":
                // A sum with 0.0 would turn -0.0 into 0.0.
                return parse("-0", type);
            case "product":
                return parse("1", type);
            case "bool_and":
            case "bool_or":
                return function.equals("bool_and");
            case "collect":
            case "nested_update":
                return new GenericArray(new Object[0]);
            case "merge_map":
                return new GenericMap(Map.of());
            case "min":
            case "max":
                return parse(extreme(type, function.equals("max")), type);
            default:
                return null;
        }
    }

    private static @Nullable String extreme(DataType type, boolean least) {
        switch (type.getTypeRoot()) {
            case TINYINT:
            case SMALLINT:
            case INTEGER:
            case BIGINT:
                return Long.toString(
                        (least ? Long.MIN_VALUE : Long.MAX_VALUE)
                                >> (Long.SIZE - Byte.SIZE * type.defaultSize()));
            case FLOAT:
            case DOUBLE:
                return least ? "-Infinity" : "Infinity";
            case DECIMAL:
                return new BigDecimal(
                                (least ? "-" : "") + "9".repeat(DataTypeChecks.getPrecision(type)))
                        .movePointLeft(DataTypeChecks.getScale(type))
                        .toPlainString();
            case DATE:
                return least ? "0001-01-01" : "9999-12-31";
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return least ? "0001-01-01 00:00:00" : "9999-12-31 23:59:59.999999999";
            case VARCHAR:
                return least ? "" : null;
            default:
                return null;
        }
    }

    private static @Nullable Object parse(@Nullable String text, DataType type) {
        Conversion cast = FlatCasts.of(DataTypes.STRING(), type);
        return text == null || cast == null ? null : cast.apply(BinaryString.fromString(text));
    }
}
