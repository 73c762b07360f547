package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.paimon.PaimonTable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.stats.SimpleStatsEvolution;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeRoot;

/** The least and the greatest value of a snapshot's number and date columns, from its manifests. */
@Internal
public final class ColumnRanges {
    public static final ColumnRanges NONE = new ColumnRanges(0);

    /** Beyond this many manifest entries, reading them would slow planning down. */
    private static final long MAX_ENTRIES = 5_000;

    /** The rows of the snapshot's files. */
    public final long rows;

    private final Map<String, LongSummaryStatistics> ranges = new HashMap<>();

    private ColumnRanges(long rows) {
        this.rows = rows;
    }

    public static ColumnRanges of(PaimonTable source, Snapshot snapshot) {
        return source.call(
                "read the statistics of " + source.name(), () -> read(source.unwrap(), snapshot));
    }

    private static ColumnRanges read(FileStoreTable table, Snapshot snapshot) {
        long entries =
                table.store().manifestListFactory().create().readDataManifests(snapshot).stream()
                        .mapToLong(
                                manifest -> manifest.numAddedFiles() + manifest.numDeletedFiles())
                        .sum();
        if (entries > MAX_ENTRIES) {
            return NONE;
        }
        ColumnRanges found = new ColumnRanges(requireNonNullElse(snapshot.totalRecordCount(), 0L));
        FileSchemas schemas = new FileSchemas(table);
        Set<String> unknown = new HashSet<>();
        for (ManifestEntry entry : table.store().newScan().withSnapshot(snapshot).plan().files()) {
            if (entry.file().schemaId() > table.schema().id()
                    || schemas.rowType().getFields().stream()
                            .anyMatch(
                                    field ->
                                            schemas.changedType(
                                                    entry.file().schemaId(), field.id()))) {
                return NONE;
            }
            SimpleStatsEvolution.Result stats = schemas.statisticsOf(entry.file());
            List<DataField> fields = schemas.rowType().getFields();
            for (int i = 0; i < fields.size(); i++) {
                String name = fields.get(i).name();
                OptionalLong least = number(stats.minValues(), i, fields.get(i).type());
                OptionalLong greatest = number(stats.maxValues(), i, fields.get(i).type());
                if (least.isPresent() && greatest.isPresent()) {
                    LongSummaryStatistics range =
                            found.ranges.computeIfAbsent(
                                    name, absent -> new LongSummaryStatistics());
                    range.accept(least.getAsLong());
                    range.accept(greatest.getAsLong());
                } else if (stats.nullCounts().isNullAt(i)) {
                    unknown.add(name);
                }
            }
        }
        found.ranges.keySet().removeAll(unknown);
        return found;
    }

    private static OptionalLong number(InternalRow values, int field, DataType type) {
        if (!type.isAnyOf(
                        DataTypeRoot.TINYINT,
                        DataTypeRoot.SMALLINT,
                        DataTypeRoot.INTEGER,
                        DataTypeRoot.BIGINT,
                        DataTypeRoot.DATE,
                        DataTypeRoot.DECIMAL)
                || values.isNullAt(field)) {
            return OptionalLong.empty();
        }
        Object value = InternalRow.createFieldGetter(type, field).getFieldOrNull(values);
        if (value instanceof Decimal) {
            return ((Decimal) value).isCompact()
                    ? OptionalLong.of(((Decimal) value).toUnscaledLong())
                    : OptionalLong.empty();
        }
        return OptionalLong.of(((Number) value).longValue());
    }

    /**
     * A column's range, as whole numbers, days, or a decimal's unscaled digits. Do not change it.
     */
    public Optional<LongSummaryStatistics> find(String column) {
        return Optional.ofNullable(ranges.get(column));
    }

    public long heapBytes() {
        return 512 + 256L * ranges.size();
    }
}
