package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Warehouse;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.table.FileStoreTable;

/**
 * A Paimon table whose columns, keys and options are drawn from a seed, with its model and the
 * script of what was done to it.
 */
final class GeneratedTable {
    /** Partitions of this day expire at the next commit, if any do. */
    static final String OLD_DAY = "2000-01-01";

    private static final List<String> ODD_NAMES =
            List.of(
                    "a.b",
                    "with space",
                    "MiXed",
                    "select",
                    "żółw",
                    "x-y",
                    "tick`tock",
                    "it's",
                    "input_tokens",
                    "1st",
                    "per%cent");
    final String name = StackTest.newName();
    final List<Column> columns = new ArrayList<>();
    final Map<String, String> options = new TreeMap<>();
    final String engine;
    final int direction;
    final TableModel model;
    final List<String> script = new ArrayList<>();
    final boolean partitioned;

    /**
     * Whether a deletion removes a merged row. Paimon's own code would bring its values back, and
     * the sdk engine is refused a deletion and a later insert in one commit.
     */
    final boolean removes;

    /** The rows of the table's tag, or null while it has none. */
    TableModel tagged;

    /** Whether deletion vectors or the changelog producer were changed. */
    boolean switched;

    /**
     * What is known to make Paimon's own code, in its own catalog, give wrong rows: all, or those
     * under a filter.
     */
    boolean misleadsPaimon;

    boolean misleadsPaimonsFilters;

    /** Whether Paimon has written version 2 pages, whose strings it misreads. */
    boolean hasVersion2Pages;

    private final RandomRows random;
    private final Warehouse warehouse;
    private final int buckets;
    private final int keys;

    /**
     * Whether its files are long, with counters for values and pages that end at different rows.
     */
    private final boolean tall;

    private final String format;
    private final List<String> names = new ArrayList<>(ODD_NAMES);
    private int nextId;

    GeneratedTable(RandomRows random, Warehouse warehouse) throws Exception {
        this.random = random;
        this.warehouse = warehouse;
        this.engine =
                random.pick(
                        "append",
                        "append",
                        "deduplicate",
                        "deduplicate",
                        "deduplicate",
                        "partial-update",
                        "aggregation",
                        "aggregation",
                        "first-row");
        this.direction =
                engine.equals("deduplicate") && random.oneIn(2) ? random.pick(List.of(1, -1)) : 0;
        this.model = new TableModel(engine, direction, columns);
        this.partitioned = random.oneIn(3);
        this.buckets = random.pick(List.of(-1, 1, 1, 2, 3));
        this.tall = random.oneIn(6);
        this.keys = tall ? 30_000 : random.pick(List.of(40, 1500, 6000));
        this.format = random.oneIn(10) ? random.pick("orc", "avro") : "parquet";
        this.removes = merges() && format.equals("parquet") && random.oneIn(2);
        if (format.equals("avro")) {
            // Avro takes only plain names.
            names.clear();
        }
        drawColumns();
        drawFileOptions();
        if (isKeyed()) {
            drawMergeOptions();
        }
        drawExpiry();
        warehouse.create(name, shape(options));
        script.add(
                String.format(
                        "CREATE TABLE %s (%s) key %s, partitioned %s, %d buckets, WITH (%s)",
                        name,
                        shape(options).columns(),
                        isKeyed(),
                        partitioned,
                        buckets,
                        Sql.with(options)));
    }

    private void drawColumns() {
        String key =
                random.oneIn(6)
                        ? "DOUBLE"
                        : random.oneIn(4) ? "INT" : random.pick(RandomRows.KEY_TYPES);
        int id = nextId++;
        // ORC takes no backtick, and a key cannot be renamed.
        String keyName = format.equals("orc") ? name().replace('`', '_') : name();
        columns.add(new Column(id, keyName, key + " NOT NULL", 0, 0));
        columns.add(new Column(nextId++, "id", "INT NOT NULL", 0, 0));
        columns.add(new Column(nextId++, "p", "STRING NOT NULL", 0, 0));
        columns.add(
                new Column(
                        nextId++,
                        "n",
                        "BIGINT",
                        random.pick(List.of(0, 10, 80)),
                        tall ? 30_000 : 0));
        boolean nested = random.oneIn(3);
        for (int count = 1 + random.below(5); count > 0; count--) {
            columns.add(valueColumn(nested));
        }
    }

    Column valueColumn(boolean nested) {
        String type =
                random.pick(
                        nested && random.oneIn(2)
                                ? RandomRows.NESTED_TYPES
                                : RandomRows.FLAT_TYPES);
        if (nested && random.oneIn(2)) {
            type = random.nestedType(3);
        }
        return column(name(), takes(Column.parse(type)) ? type : "INT");
    }

    private Column column(String name, String type) {
        return new Column(
                nextId++,
                name,
                type,
                random.pick(List.of(0, 1, 10, 50, 90, 100)),
                tall ? 30_000 : random.pick(List.of(0, 0, 3, 300)));
    }

    /**
     * Paimon refuses to create an Avro table with nanoseconds. {@link FormatLimitsTest} shows the
     * rest.
     */
    boolean takes(LogicalType type) {
        return !(format.equals("avro")
                && type.asSerializableString().matches(".*(\\(9\\)|MULTISET<(?!VARCHAR)).*"));
    }

    /**
     * Whether a cast's result would change when it is stored, as {@link FormatLimitsTest} shows.
     */
    boolean trims(Column column, LogicalType to) {
        return format.equals("orc")
                && to.asSerializableString().matches(".*(?<!VAR)CHAR\\(.*")
                && column.endsInABlankAs(to);
    }

    String name() {
        return random.oneIn(3) && !names.isEmpty()
                ? names.remove(random.below(names.size()))
                : plainName();
    }

    /** A name that can stand in an option's key. */
    String plainName() {
        return "c" + nextId++;
    }

    /** A dropped or renamed column's name is free for another. */
    void free(String name) {
        names.add(name);
    }

    private void drawFunctions() {
        columns.get(TableModel.NUMBER).function = Aggregate.SUM;
        for (int count = random.below(4); count > 0; count--) {
            Aggregate function = random.pick(List.of(Aggregate.values()));
            // Only the columnar engine, and so only Parquet, takes many nested keys in one commit.
            if (function != Aggregate.NESTED_UPDATE_LIMITED || format.equals("parquet")) {
                Column column =
                        removes && !function.type.isEmpty() && !random.oneIn(3)
                                ? new Column(
                                        nextId++, plainName(), function.type + " NOT NULL", 0, 0)
                                : column(
                                        plainName(),
                                        function.type.isEmpty()
                                                ? valueColumn(true).type.asSerializableString()
                                                : function.type);
                column.function = function;
                columns.add(column);
            }
        }
        columns.stream()
                .filter(Column::hasOptions)
                .forEach(column -> options.putAll(column.function.options(column.name)));
        misleadsPaimon =
                hasACountLimit()
                        || (removes && columns.stream().anyMatch(Column::outlivesADeletion));
    }

    boolean hasACountLimit() {
        return columns.stream()
                .anyMatch(column -> column.function == Aggregate.NESTED_UPDATE_LIMITED);
    }

    private void drawSequenceGroup() {
        Column column = column(plainName(), valueColumn(true).type.asSerializableString());
        column.grouped = true;
        columns.add(column);
        options.put("fields.n.sequence-group", column.name);
    }

    private void drawFileOptions() {
        options.put("parquet.page.size", random.pick("1000", "8000", "1000000"));
        options.put("parquet.page.row.count.limit", random.pick("70", "1000", "20000"));
        options.put("parquet.dictionary.page.size", random.pick("300", "1000000"));
        options.put("file.block-size", random.pick("30kb", "128mb"));
        options.put("target-file-size", random.pick("20kb", "128mb", "128mb"));
        options.put("read.batch-size", random.pick("50", "1024"));
        options.put("file.compression", random.pick("zstd", "zstd", "snappy"));
        options.put(
                "metadata.stats-mode", random.pick("truncate(16)", "truncate(2)", "full", "none"));
        if (tall) {
            options.putAll(
                    StackTest.map(
                            "parquet.page.size",
                            "10000",
                            "parquet.page.row.count.limit",
                            "20000",
                            "parquet.dictionary.page.size",
                            "300",
                            "file.block-size",
                            "128mb",
                            "target-file-size",
                            "128mb"));
        }
        if (!format.equals("parquet")) {
            options.put("file.format", format);
            options.put("file.compression", "zstd");
        }
        if (random.oneIn(4)) {
            options.put("file-index." + random.pick("bloom-filter", "bitmap") + ".columns", "id");
        }
        if (buckets > 0 && random.oneIn(4)) {
            options.put("bucket-function.type", "mod");
        }
    }

    private void drawMergeOptions() {
        options.put("merge-engine", engine);
        options.put("num-sorted-run.compaction-trigger", random.pick("2", "5"));
        options.put("data-file.thin-mode", random.pick("true", "false", "false"));
        options.put("dynamic-bucket.target-row-num", random.pick("700", "2000000"));
        if (engine.equals("aggregation")) {
            drawFunctions();
        } else if (engine.equals("partial-update") && !removes && random.oneIn(2)) {
            drawSequenceGroup();
        }
        if (removes) {
            options.put(engine + ".remove-record-on-delete", "true");
        }
        if (direction != 0) {
            options.put("sequence.field", "n");
            options.put("sequence.field.sort-order", direction > 0 ? "ascending" : "descending");
        }
        if (engine.equals("first-row")) {
            return;
        }
        options.put(
                "changelog-producer",
                random.pick("none", "none", "none", "input", "lookup", "full-compaction"));
        if (mayHaveVectors() && random.oneIn(4)) {
            options.put("deletion-vectors.enabled", "true");
        } else if (random.oneIn(3)) {
            options.put("compaction.force-up-level-0", "true");
        }
    }

    boolean mayHaveVectors() {
        return isKeyed()
                && !engine.equals("first-row")
                && !"full-compaction".equals(options.get("changelog-producer"));
    }

    private void drawExpiry() {
        if (random.oneIn(3)) {
            String kept = random.pick("1", "3");
            options.put("snapshot.num-retained.min", kept);
            options.put("snapshot.num-retained.max", kept);
        }
        if (partitioned && random.oneIn(2)) {
            options.put("partition.expiration-time", "1 d");
            options.put("partition.expiration-check-interval", "0 s");
        }
    }

    TableShape shape(Map<String, String> with) {
        String bucketKey =
                buckets < 0
                                || options.containsKey("bucket-function.type")
                                || columns.get(TableModel.KEY).type.is(LogicalTypeRoot.DOUBLE)
                        ? "id"
                        : columns.get(TableModel.KEY).name;
        TableShape shape =
                TableShape.of(columns.stream().map(Column::toString).collect(joining(", ")))
                        .options(with);
        if (isKeyed()) {
            shape.key(columns.get(TableModel.KEY).name, "id", "p");
        }
        if (partitioned) {
            shape.partitionedBy("p");
        }
        return buckets < 0 ? shape : shape.buckets(buckets, bucketKey);
    }

    boolean isKeyed() {
        return !engine.equals("append");
    }

    boolean merges() {
        return engine.equals("aggregation") || engine.equals("partial-update");
    }

    FileStoreTable paimon() throws Exception {
        return warehouse.table(name);
    }

    RowType rowType() {
        return shape(options).rowType();
    }

    /**
     * @param oddKeys whether a DOUBLE key may be -0.0
     */
    List<Row> drawRows(boolean oddKeys, boolean mayDelete) {
        boolean deletes =
                mayDelete
                        && (removes
                                || (engine.equals("deduplicate")
                                        && direction == 0
                                        && random.oneIn(2)));
        return Stream.generate(() -> drawRow(deletes, oddKeys))
                .limit(tall ? 10_000 : 1 + random.below(random.pick(List.of(30, 1000, 4000))))
                .collect(toList());
    }

    private Row drawRow(boolean deletes, boolean oddKeys) {
        int number = random.below(keys);
        Row row =
                Row.ofKind(
                        deletes && random.oneIn(5) ? RowKind.DELETE : RowKind.INSERT,
                        columns.stream().map(column -> column.draw(random)).toArray());
        LogicalType key = columns.get(TableModel.KEY).type;
        double zero = oddKeys && random.oneIn(2) ? -0d : 0d;
        row.setField(
                TableModel.KEY,
                key.is(LogicalTypeRoot.DOUBLE)
                        ? (Object) (number < 4 ? zero : number / 2 - keys / 4.0)
                        : RandomRows.numbered(key, number / 2));
        Number id = number - keys / 2;
        row.setField(
                TableModel.ID,
                columns.get(TableModel.ID).type.is(LogicalTypeRoot.BIGINT)
                        ? (Object) id.longValue()
                        : id);
        row.setField(
                TableModel.PARTITION, number % 7 == 0 ? OLD_DAY : "2999-01-0" + (1 + number % 2));
        if (row.getField(TableModel.NUMBER) != null) {
            row.setField(TableModel.NUMBER, random.below(2000) - 1000L);
        } else {
            // Paimon keeps or drops a group without a number as the row happens to be merged.
            IntStream.range(0, columns.size())
                    .filter(i -> columns.get(i).grouped)
                    .forEach(i -> row.setField(i, null));
        }
        return row;
    }

    /** Tells the model of rows that have been committed. */
    void written(List<Row> rows) {
        rows.forEach(model::write);
        if (options.containsKey("partition.expiration-time")) {
            model.remove(row -> row.getField(TableModel.PARTITION).equals(OLD_DAY));
        }
    }

    /** Changes the columns of every row, also of those that a tag holds. */
    void change(UnaryOperator<Row> change) {
        model.change(change);
        if (tagged != null) {
            tagged.change(change);
        }
    }

    /** The rows, with the elements of an array in one order where the table promises none. */
    List<Row> ordered(List<Row> rows) {
        return rows.stream()
                .map(
                        row ->
                                Row.of(
                                        IntStream.range(0, row.getArity())
                                                .mapToObj(
                                                        i ->
                                                                columns.get(i)
                                                                        .ordered(row.getField(i)))
                                                .toArray()))
                .collect(toList());
    }
}
