package io.lakeseam.flink.table;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.RowKind;

/** What each row of a read stands for. The suffix of a Fluss table's name chooses it. */
@Internal
public enum RowForm {
    /** A row of the table. */
    ROWS(""),

    /** One record of the log, after the three columns that Fluss's connector gives it. */
    CHANGELOG("$changelog"),

    /** The last change of one key, after its kind as Paimon's rowkind.field spells it. */
    CHANGES("$changes");

    public static final String CHANGE_TYPE = "_change_type";
    public static final String LOG_OFFSET = "_log_offset";
    public static final String COMMIT_TIMESTAMP = "_commit_timestamp";
    public static final String ROW_KIND = "_row_kind";

    private final String suffix;

    RowForm(String suffix) {
        this.suffix = suffix;
    }

    public static RowForm of(TableName name) {
        return Stream.of(CHANGELOG, CHANGES)
                .filter(form -> name.table().endsWith(form.suffix))
                .findFirst()
                .orElse(ROWS);
    }

    /** The table whose rows or changes a name with this form's suffix shows. */
    public TableName base(TableName name) {
        String table = name.table();
        return new TableName(name.database(), table.substring(0, table.length() - suffix.length()));
    }

    /** The columns and keys that a table has in this form. */
    public TableLayout layout(Object table, TableLayout stored) {
        if (this == ROWS) {
            return stored;
        }
        if (this == CHANGES && !stored.hasPrimaryKey()) {
            throw refuse(
                    "Cannot read %s$changes: it is a log table, whose changes are just its new rows. Give the range to %1$s itself.",
                    table);
        }
        List<RowType.RowField> fields = new ArrayList<>(addedColumns());
        for (RowType.RowField added : fields) {
            if (stored.rowType().getFieldIndex(added.getName()) >= 0) {
                throw refuse(
                        "Cannot read %s%s: the table has a column '%s' of its own. Read its changes in the other form, $changelog or $changes.",
                        table, suffix, added.getName());
            }
        }
        fields.addAll(stored.rowType().getFields());
        return new TableLayout(
                stored.schemaId(),
                new RowType(false, fields),
                this == CHANGES ? stored.primaryKey() : List.of(),
                stored.partitionKey(),
                stored.bucketKey(),
                stored.bucketCount(),
                stored.bucketFunction());
    }

    /** The columns that come before the table's own. The first one holds the kind of change. */
    public List<RowType.RowField> addedColumns() {
        LogicalType text = new VarCharType(false, VarCharType.MAX_LENGTH);
        switch (this) {
            case CHANGELOG:
                return List.of(
                        new RowType.RowField(CHANGE_TYPE, text),
                        new RowType.RowField(LOG_OFFSET, new BigIntType(false)),
                        new RowType.RowField(
                                COMMIT_TIMESTAMP, new LocalZonedTimestampType(false, 3)));
            case CHANGES:
                return List.of(new RowType.RowField(ROW_KIND, text));
            default:
                return List.of();
        }
    }

    /** How this form spells a kind of change. */
    public String label(RowKind kind) {
        return this == CHANGELOG
                ? kind.name().toLowerCase(Locale.ROOT)
                : (kind == RowKind.DELETE ? kind : RowKind.INSERT).shortString();
    }
}
