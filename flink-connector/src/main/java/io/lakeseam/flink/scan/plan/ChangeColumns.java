package io.lakeseam.flink.scan.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.RowTypes;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Shows rows in a {@link RowForm} of changes: each becomes an insert, and its kind a column. The
 * offset and the stamp are read under the names that the lake has for them.
 */
final class ChangeColumns implements RowBatch {
    private static final Map<String, String> STORED_NAMES =
            Map.of(
                    RowForm.LOG_OFFSET, LogColumns.OFFSET,
                    RowForm.COMMIT_TIMESTAMP, LogColumns.STAMP);

    /** The columns of {@link #added}. Fluss also gives -1 to a row of a KV snapshot. */
    private static final List<String> ADDED = List.of("", LogColumns.OFFSET, LogColumns.STAMP);

    private final Map<RowKind, RowData> added = new EnumMap<>(RowKind.class);
    private final int storedCount;
    private final int[] ofLog;
    private final int[] ofKvSnapshot;
    private final JoinedRowData joined = new JoinedRowData();
    private RowBatch source = new Selection();
    private int[] fields;
    private ProjectedRowData view;

    ChangeColumns(RowForm form, RowType shown) {
        for (RowKind kind : RowKind.values()) {
            StringData label = StringData.fromString(form.label(kind));
            added.put(kind, GenericRowData.of(label, -1L, TimestampData.fromEpochMillis(-1)));
        }
        RowType stored = stored(form, shown);
        Map<String, Integer> places = RowTypes.indexByName(stored);
        List<String> names =
                shown.getFieldNames().stream()
                        .map(name -> storedName(form, name))
                        .collect(toList());
        this.storedCount = stored.getFieldCount();
        this.ofLog =
                names.stream().mapToInt(name -> places.getOrDefault(name, storedCount)).toArray();
        this.ofKvSnapshot =
                names.stream()
                        .mapToInt(
                                name ->
                                        ADDED.contains(name)
                                                ? storedCount + ADDED.indexOf(name)
                                                : places.getOrDefault(name, -1))
                        .toArray();
        this.fields = ofLog;
        this.view = ProjectedRowData.from(fields);
    }

    /** The columns to read in order to show some in a form. */
    static RowType stored(RowForm form, RowType shown) {
        if (form == RowForm.ROWS) {
            return shown;
        }
        return new RowType(
                shown.isNullable(),
                shown.getFields().stream()
                        .filter(field -> !storedName(form, field.getName()).isEmpty())
                        .map(
                                field ->
                                        new RowType.RowField(
                                                storedName(form, field.getName()), field.getType()))
                        .collect(toList()));
    }

    /** Empty for the kind of change, which no column stores. */
    private static String storedName(RowForm form, String shown) {
        if (shown.equals(form.addedColumns().get(0).getName())) {
            return "";
        }
        return form == RowForm.CHANGELOG ? STORED_NAMES.getOrDefault(shown, shown) : shown;
    }

    RowBatch of(RowBatch batch, Origin origin) {
        source = batch;
        fields = origin == Origin.KV_SNAPSHOT ? ofKvSnapshot : ofLog;
        view = ProjectedRowData.from(fields);
        return this;
    }

    @Override
    public int size() {
        return source.size();
    }

    @Override
    public RowData row(int index) {
        RowData row = source.row(index);
        return view.replaceRow(joined.replace(row, added.get(row.getRowKind())));
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        if (fields[field] < storedCount) {
            source.gather(fields[field], rows, count, into);
        } else {
            RowBatch.super.gather(field, rows, count, into);
        }
    }
}
