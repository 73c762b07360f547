package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.io.IOException;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;
import org.apache.paimon.flink.FlinkRowData;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;

/** The data files of a generated table, and what DuckDB reads from those that Lakeseam encoded. */
final class StoredFiles {
    private static Connection duckDb;

    private final GeneratedTable table;
    private final FileStoreTable paimon;
    private final Map<Path, DataFileMeta> files = new LinkedHashMap<>();

    StoredFiles(GeneratedTable table) throws Exception {
        this.table = table;
        this.paimon = table.paimon();
        for (DataSplit split : paimon.newSnapshotReader().read().dataSplits()) {
            split.dataFiles()
                    .forEach(
                            file -> files.put(new Path(split.bucketPath(), file.fileName()), file));
        }
    }

    /** Parquet's filters take a dot for a nested field. */
    boolean hasDottedName(Column column) {
        return column.name.contains(".")
                || paimon.schemaManager().listAll().stream()
                        .flatMap(schema -> schema.fields().stream())
                        .anyMatch(
                                field ->
                                        field.id() == fieldId(column)
                                                && field.name().contains("."));
    }

    private int fieldId(Column column) {
        return paimon.rowType().getField(column.name).id();
    }

    /**
     * Paimon skips wrongly among nanosecond timestamps, also in its own files. Lakeseam's files are
     * never excused, but for nanoseconds under a bitmap index.
     */
    boolean misleadPaimonsFilters() throws IOException {
        for (Map.Entry<Path, DataFileMeta> file : files.entrySet()) {
            if (!file.getValue().fileFormat().equals("parquet")) {
                continue;
            }
            boolean ours = isOurs(file.getValue());
            try (ParquetFileReader footer =
                    PaimonRows.openParquet(
                            paimon.fileIO(), file.getKey(), file.getValue().fileSize())) {
                for (ColumnChunkMetaData chunk :
                        footer.getRowGroups().stream()
                                .flatMap(group -> group.getColumns().stream())
                                .collect(toList())) {
                    boolean nanos =
                            chunk.getPrimitiveType().getPrimitiveTypeName()
                                    == PrimitiveType.PrimitiveTypeName.INT96;
                    if (nanos
                            && (!ours || table.options.containsKey("file-index.bitmap.columns"))) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    private static boolean isOurs(DataFileMeta file) {
        return file.fileName().endsWith(".lakeseam.parquet");
    }

    /**
     * DuckDB merges no rows, so each file is compared with what Paimon, which is compared with the
     * model, reads from it.
     */
    void checkWithDuckDb(List<Condition> conditions) throws Exception {
        if (duckDb == null) {
            duckDb = DriverManager.getConnection("jdbc:duckdb:");
        }
        List<Path> ours =
                files.keySet().stream()
                        .filter(path -> isOurs(files.get(path)))
                        .sorted(Comparator.comparingLong(path -> -files.get(path).rowCount()))
                        .limit(3)
                        .collect(toList());
        for (Path path : ours) {
            org.apache.paimon.types.RowType type =
                    paimon.schemaManager().schema(files.get(path).schemaId()).logicalRowType();
            List<Row> rows = readWithPaimon(path, type);
            compare(path, type, "TRUE", rows);
            for (Condition condition : conditions.subList(0, 3)) {
                if (type.containsField(fieldId(condition.column))
                        && type.getField(fieldId(condition.column))
                                .type()
                                .equals(paimon.rowType().getTypeAt(condition.field))
                        && !(condition.literal instanceof LocalDateTime
                                && LogicalTypeChecks.getPrecision(condition.column.type) > 6)
                        && !(condition.literal instanceof String
                                && condition.column.type.is(LogicalTypeRoot.CHAR))
                        && !(condition.literal instanceof LocalTime)) {
                    int field = type.getFieldIndexByFieldId(fieldId(condition.column));
                    compare(
                            path,
                            type,
                            condition.sql(quoted(type.getFieldNames().get(field))),
                            rows.stream()
                                    .filter(row -> condition.holds(row.getField(field)))
                                    .collect(toList()));
                }
            }
        }
    }

    private List<Row> readWithPaimon(Path path, org.apache.paimon.types.RowType type)
            throws IOException {
        Rows converter = new Rows(LogicalTypeConversion.toLogicalType(type));
        List<Row> rows = new ArrayList<>();
        FileFormat.fromIdentifier("parquet", new Options())
                .createReaderFactory(type, type, List.of())
                .createReader(
                        new FormatReaderContext(paimon.fileIO(), path, files.get(path).fileSize()))
                .forEachRemaining(row -> rows.add(converter.plain(new FlinkRowData(row))));
        return rows;
    }

    private void compare(
            Path path, org.apache.paimon.types.RowType type, String where, List<Row> expected)
            throws SQLException {
        table.script.add("DuckDB reads " + path.getName() + " WHERE " + where);
        List<Row> read = new ArrayList<>();
        try (Statement statement = duckDb.createStatement();
                ResultSet result =
                        statement.executeQuery(
                                "SELECT "
                                        + type.getFields().stream()
                                                .map(StoredFiles::selected)
                                                .collect(joining(", "))
                                        + " FROM read_parquet('"
                                        + path.toUri().getPath()
                                        + "', hive_partitioning = false) WHERE "
                                        + where)) {
            while (result.next()) {
                Row row = new Row(type.getFieldCount());
                for (int i = 0; i < row.getArity(); i++) {
                    row.setField(i, fromDuckDb(result.getObject(i + 1)));
                }
                read.add(row);
            }
        }
        StackTest.assertSameRows(
                read,
                expected.stream()
                        .map(
                                row ->
                                        Row.of(
                                                IntStream.range(0, row.getArity())
                                                        .mapToObj(i -> asInDuckDb(row.getField(i)))
                                                        .toArray()))
                        .collect(toList()));
    }

    /** Times are compared in microseconds, which is all that DuckDB keeps of an INT96. */
    private static String selected(DataField field) {
        return selected(quoted(field.name()), field.type(), 0);
    }

    /** Times at any depth become numbers, which the driver leaves alone. */
    private static String selected(String value, DataType type, int depth) {
        if (!type.is(DataTypeFamily.CONSTRUCTED) || type.is(DataTypeRoot.MULTISET)) {
            return type.is(DataTypeFamily.DATETIME) && !type.is(DataTypeRoot.DATE)
                    ? "epoch_us(" + value + ")"
                    : value;
        }
        List<DataType> parts = DataTypeChecks.getNestedTypes(type);
        String each = "e" + depth;
        if (type.is(DataTypeRoot.ARRAY)) {
            return String.format(
                    "[%s FOR %s IN %s]", selected(each, parts.get(0), depth + 1), each, value);
        }
        if (type.is(DataTypeRoot.MAP)) {
            return String.format(
                    "map_from_entries([{'k': %2$s['key'], 'v': %s} FOR %2$s IN map_entries(%3$s)])",
                    selected(each + "['value']", parts.get(1), depth + 1), each, value);
        }
        return ((org.apache.paimon.types.RowType) type)
                .getFields().stream()
                        .map(
                                field ->
                                        "'"
                                                + field.name()
                                                + "': "
                                                + selected(
                                                        value + "['" + field.name() + "']",
                                                        field.type(),
                                                        depth))
                        .collect(
                                joining(
                                        ", ",
                                        "CASE WHEN " + value + " IS NOT NULL THEN {",
                                        "} END"));
    }

    private static Object fromDuckDb(Object value) {
        try {
            if (value instanceof Blob) {
                return ((Blob) value).getBytes(1, (int) ((Blob) value).length());
            }
            return withParts(
                    value instanceof java.sql.Array
                            ? ((java.sql.Array) value).getArray()
                            : value instanceof java.sql.Struct
                                    ? ((java.sql.Struct) value).getAttributes()
                                    : value instanceof java.sql.Date
                                            ? ((java.sql.Date) value).toLocalDate()
                                            : value,
                    StoredFiles::fromDuckDb);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Arrays and rows both become lists. */
    private static Object withParts(Object value, UnaryOperator<Object> convert) {
        if (value instanceof Map) {
            Map<Object, Object> map = new HashMap<>();
            ((Map<?, ?>) value)
                    .forEach((key, entry) -> map.put(convert.apply(key), convert.apply(entry)));
            return map;
        }
        if (value instanceof Row) {
            return IntStream.range(0, ((Row) value).getArity())
                    .mapToObj(((Row) value)::getField)
                    .map(convert)
                    .collect(toList());
        }
        return value instanceof Object[]
                ? Stream.of((Object[]) value).map(convert).collect(toList())
                : value;
    }

    private static Object asInDuckDb(Object value) {
        Object time =
                value instanceof LocalDateTime
                        ? ((LocalDateTime) value).toInstant(ZoneOffset.UTC)
                        : value;
        if (time instanceof Instant) {
            return ((Instant) time).getEpochSecond() * 1_000_000
                    + ((Instant) time).getNano() / 1000;
        }
        return value instanceof LocalTime
                ? (Object) (((LocalTime) value).toNanoOfDay() / 1000)
                : withParts(value, StoredFiles::asInDuckDb);
    }

    private static String quoted(String name) {
        return '"' + name + '"';
    }
}
