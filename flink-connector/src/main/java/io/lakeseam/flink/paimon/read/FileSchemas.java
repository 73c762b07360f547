package io.lakeseam.flink.paimon.read;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.stats.SimpleStatsEvolution;
import org.apache.paimon.stats.SimpleStatsEvolutions;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowType;

/** The schemas that a table's files were written under, matched to its own by field id. */
final class FileSchemas {
    private final FileStoreTable table;
    private final Map<Long, TableSchema> schemas = new HashMap<>();
    private final Map<Long, RowType> types = new HashMap<>();
    private final SimpleStatsEvolutions statistics;

    FileSchemas(FileStoreTable table) {
        this.table = table;
        schemas.put(table.schema().id(), table.schema());
        this.statistics = new SimpleStatsEvolutions(id -> schema(id).fields(), table.schema().id());
    }

    TableSchema schema(long id) {
        return schemas.computeIfAbsent(id, table.schemaManager()::schema);
    }

    /** The table's columns now. Paimon builds and checks this type anew on each call. */
    RowType rowType() {
        return rowType(table.schema().id());
    }

    private RowType rowType(long schemaId) {
        return types.computeIfAbsent(schemaId, id -> schema(id).logicalRowType());
    }

    /** The field as a file has it, or empty if it was added later. */
    Optional<DataField> field(long schemaId, int fieldId) {
        RowType type = rowType(schemaId);
        return type.containsField(fieldId) ? Optional.of(type.getField(fieldId)) : Optional.empty();
    }

    /**
     * Whether Parquet's filters find the column in a file. They take a dot in its name for a nested
     * field.
     */
    boolean isFilterable(long schemaId, String column) {
        return field(schemaId, rowType().getField(column).id())
                .filter(field -> field.name().contains("."))
                .isEmpty();
    }

    boolean changedType(long schemaId, int fieldId) {
        DataType now = rowType().getField(fieldId).type().copy(true);
        return field(schemaId, fieldId)
                .filter(old -> !old.type().copy(true).equals(now))
                .isPresent();
    }

    /** False if the file's statistics show that none of its rows matches. */
    boolean mayMatch(DataFileMeta file, Predicate predicate) {
        Predicate safe = statistics.filterUnsafeFilter(file.schemaId(), predicate, true);
        if (safe == null) {
            return true;
        }
        SimpleStatsEvolution.Result stats = statisticsOf(file);
        return safe.test(file.rowCount(), stats.minValues(), stats.maxValues(), stats.nullCounts());
    }

    /** A file's statistics, by the table's columns. */
    SimpleStatsEvolution.Result statisticsOf(DataFileMeta file) {
        return statistics
                .getOrCreate(file.schemaId())
                .evolution(file.valueStats(), file.rowCount(), file.valueStatsCols());
    }
}
