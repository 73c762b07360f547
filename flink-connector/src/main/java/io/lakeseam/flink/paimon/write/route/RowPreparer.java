package io.lakeseam.flink.paimon.write.route;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.repair.OrcLimits;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.casting.DefaultValueRow;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowKindGenerator;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.RowKindFilter;

/**
 * Turns an input row into the row that the table stores: it encodes the row, fills in defaults,
 * checks it, and sets its final kind.
 */
final class RowPreparer {
    private final SinkTable table;
    private final RowType type;
    private final int[] sources;
    private final boolean inOrder;
    private final RowEncoder encoder;
    private final RowPage scratch;
    private final PaimonPageRow view;
    private final int[] required;
    private final int[] defaulted;
    private final @Nullable DefaultValueRow defaults;
    private final InternalRowSerializer serializer;
    private final @Nullable RowKindGenerator kinds;
    private final @Nullable RowKindFilter filter;
    private final @Nullable Consumer<InternalRow> orcGuard;
    private final boolean keyed;
    private final FloatFields keyFloats;
    private final FloatFields orderedFloats;
    private final FloatFields hashedFloats;

    /**
     * @param columns the names of the input's fields
     */
    RowPreparer(SinkTable table, List<String> columns) {
        FileStoreTable stored = table.unwrap();
        List<DataField> fields = stored.rowType().getFields();
        this.table = table;
        this.type = table.layout().rowType();
        this.sources = type.getFieldNames().stream().mapToInt(columns::indexOf).toArray();
        this.inOrder = type.getFieldNames().equals(columns);
        this.encoder = new RowEncoder(type, sources);
        this.scratch = new RowPage(fields.size(), 1024);
        this.view = new PaimonPageRow(fields.size());
        this.required =
                IntStream.range(0, fields.size())
                        .filter(i -> !fields.get(i).type().isNullable())
                        .toArray();
        this.defaulted =
                IntStream.range(0, fields.size())
                        .filter(i -> fields.get(i).defaultValue() != null)
                        .toArray();
        this.defaults = DefaultValueRow.create(stored.rowType());
        this.serializer = new InternalRowSerializer(stored.rowType());
        this.kinds = RowKindGenerator.create(stored.schema(), stored.coreOptions());
        this.filter = RowKindFilter.of(stored.coreOptions());
        this.orcGuard = OrcLimits.rowGuard(table, stored.options(), stored.rowType());
        this.keyed = table.layout().hasPrimaryKey();
        List<String> ordered = new ArrayList<>(table.layout().primaryKey());
        ordered.addAll(stored.coreOptions().sequenceField());
        this.keyFloats =
                new FloatFields(
                        type, PaimonCalls.EQUATES_ZEROS ? table.layout().primaryKey() : List.of());
        this.orderedFloats = new FloatFields(type, ordered);
        this.hashedFloats = new FloatFields(type, table.layout().bucketKey());
    }

    /** A page whose only row is the last one that {@link #prepare} gave. */
    RowPage page() {
        return scratch;
    }

    /** Null for a row that the table ignores. */
    @Nullable
    BinaryRow prepare(RowData input) {
        encode(input);
        if (defaults != null && firstNull(defaulted) >= 0) {
            byte[] filled =
                    serializer.toBinaryRow(defaults.replaceRow(view.at(scratch, 0))).toBytes();
            scratch.clear();
            scratch.add(filled, 0, filled.length);
        }
        int missing = firstNull(required);
        if (missing >= 0) {
            throw refuse(
                    "Cannot write a row to %s: its column '%s' is NULL, and the table declares it NOT NULL. Filter such rows out, or give them a value.",
                    table, type.getFieldNames().get(missing));
        }
        BinaryRow row = view.at(scratch, 0);
        RowKind kind = kinds == null ? row.getRowKind() : kindOf(row, kinds);
        if (filter != null && !filter.test(kind)) {
            return null;
        }
        if (!keyed && kind.isRetract()) {
            throw refuse(
                    table.objection(writer -> writer.write(row, BucketMode.UNAWARE_BUCKET)),
                    "Cannot write a %s row to %s: it has no primary key, so it only appends. Give it a key, or set ignore-delete.",
                    kind,
                    table);
        }
        if (!orderedFloats.isEmpty() || !hashedFloats.isEmpty()) {
            checkFloats(scratch.row(0));
        }
        if (orcGuard != null) {
            orcGuard.accept(row);
        }
        row.setRowKind(kind);
        return row;
    }

    private void checkFloats(BinaryRowData row) {
        Optional<String> unordered = orderedFloats.findNaN(row);
        if (unordered.isPresent()) {
            throw refuse(
                    "Cannot write a row to %s: its column '%s' is NaN, and is part of the primary key or of sequence.field. Paimon takes NaN for equal to every number, and would lose other rows. Filter such rows out, or give them a number.",
                    table, unordered.get());
        }
        keyFloats.unifyZeros(row);
        hashedFloats.unifyNaNs(row);
    }

    private void encode(RowData input) {
        scratch.clear();
        if (inOrder && input instanceof BinaryRowData && input.getArity() == sources.length) {
            BinaryRowData binary = (BinaryRowData) input;
            int length = binary.getSizeInBytes();
            BinarySegmentUtils.copyToBytes(
                    binary.getSegments(), binary.getOffset(), scratch.reserve(length), 0, length);
            scratch.finishRow(length);
            return;
        }
        try {
            encoder.append(input, scratch);
        } catch (ArithmeticException | ClassCastException | IndexOutOfBoundsException e) {
            throw unfit(input, e);
        }
    }

    /** Encodes one column at a time, to find the one at fault. */
    private RuntimeException unfit(RowData input, RuntimeException error) {
        for (int i = 0; i < sources.length; i++) {
            RowType.RowField field = type.getFields().get(i);
            try {
                new RowEncoder(new RowType(List.of(field)), new int[] {sources[i]})
                        .append(input, new RowPage(1, 0));
            } catch (ArithmeticException | ClassCastException | IndexOutOfBoundsException e) {
                return refuse(
                        e,
                        "Cannot write a row to %s: it has no %s for column '%s' (%s). Give the sink rows of the table's types.",
                        table,
                        field.getType(),
                        field.getName(),
                        Failures.reason(e));
            }
        }
        return error;
    }

    private int firstNull(int[] fields) {
        for (int field : fields) {
            if (BinaryLayout.isNull(scratch.bytes(), 0, field)) {
                return field;
            }
        }
        return -1;
    }

    private RowKind kindOf(BinaryRow row, RowKindGenerator generator) {
        try {
            return generator.generate(row);
        } catch (RuntimeException e) {
            throw refuse(
                    e,
                    "Cannot write a row to %s: its column '%s' is the rowkind.field, and holds no row kind. Use +I, -U, +U or -D.",
                    table,
                    table.unwrap().coreOptions().rowkindField().orElse(""));
        }
    }
}
