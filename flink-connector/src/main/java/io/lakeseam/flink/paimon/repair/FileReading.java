package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.SchemaHistory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FileFormatDiscover;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.RowType;

/**
 * What Paimon's readers get in place of the table's schemas and file formats, so that they never
 * cast a value themselves.
 *
 * <p>An older schema is shown with each changed column in the table's type, and under a made-up
 * name. {@link RepairedFormat} knows that name, reads the column as the file has it, and casts it.
 * The name also keeps Paimon from looking for a value of the new type in a file's index.
 */
final class FileReading {
    private static final List<DataTypeRoot> WHOLE_NUMBERS =
            List.of(
                    DataTypeRoot.TINYINT,
                    DataTypeRoot.SMALLINT,
                    DataTypeRoot.INTEGER,
                    DataTypeRoot.BIGINT);

    final FileStoreTable table;

    /** Whether the rows may be written again as ORC, by a compaction. */
    final boolean feedsOrc;

    private final boolean compacts;

    /** The columns as files have them, by their made-up names. */
    private final Map<String, DataField> disguised = new ConcurrentHashMap<>();

    private FileReading(FileStoreTable table, boolean compacts) {
        this.table = table;
        this.compacts = compacts;
        this.feedsOrc = compacts && OrcLimits.isWritten(table.options());
    }

    /** Repairs one of Paimon's objects that open data files, and returns it. */
    static <T> T repair(T reader, FileStoreTable table, boolean compacts) {
        FileReading reading = new FileReading(table, compacts);
        Map<String, RepairedFormat> formats = new ConcurrentHashMap<>();
        FileFormatDiscover discover =
                name -> formats.computeIfAbsent(name, absent -> new RepairedFormat(name, reading));
        StoreInternals.replaceFiles(reader, reading.new Schemas(), discover);
        return reader;
    }

    /** The column as a file has it. */
    DataField inFile(DataField shown) {
        return disguised.getOrDefault(shown.name(), shown);
    }

    /**
     * Whether Lakeseam casts a file's column. Only the widening of a whole number is left to
     * Paimon, which can then still skip pages by that column.
     */
    static boolean needsACast(DataField old, RowType columns) {
        if (!columns.containsField(old.id())) {
            return false;
        }
        DataType now = columns.getField(old.id()).type();
        int before = WHOLE_NUMBERS.indexOf(old.type().getTypeRoot());
        return !now.equalsIgnoreNullable(old.type())
                && (before < 0 || before > WHOLE_NUMBERS.indexOf(now.getTypeRoot()));
    }

    private DataField show(long schemaId, DataField old) {
        if (!needsACast(old, table.rowType())) {
            return old;
        }
        String name = "_lakeseam_schema_" + schemaId + "_field_" + old.id();
        disguised.put(name, old);
        return new DataField(old.id(), name, table.rowType().getField(old.id()).type());
    }

    /** The schemas of the table's files. It stays in the process that made it. */
    @SuppressWarnings("serial")
    private final class Schemas extends SchemaManager {
        Schemas() {
            super(table.fileIO(), table.location(), CoreOptions.branch(table.options()));
        }

        @Override
        public TableSchema schema(long id) {
            TableSchema old = super.schema(id);
            if (compacts && SchemaHistory.hasLaterColumns(old, table.schema())) {
                throw refuse(
                        "Cannot compact %s: its columns were changed after this job was planned, and another job has written files with the new ones, whose values this job would lose. Submit the job again, from a savepoint if it is a stream.",
                        table.fullName());
            }
            // A schema checks that its bucket key names a column, and no reader needs that key.
            Map<String, String> options = new HashMap<>(old.options());
            options.remove(CoreOptions.BUCKET_KEY.key());
            return new TableSchema(
                    id,
                    old.fields().stream().map(field -> show(id, field)).collect(toList()),
                    old.highestFieldId(),
                    old.partitionKeys(),
                    old.primaryKeys(),
                    options,
                    old.comment());
        }
    }
}
