package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;

/**
 * Reads a generated table whole and under filters, with every reader, and compares each with the
 * model.
 */
final class Readers {
    private final Stack stack;
    private final RandomRows random;
    private final GeneratedTable table;
    private final List<Row> rows;

    /** The types as stored. SQL makes the fields of a nullable row nullable when it alters them. */
    private final RowType stored;

    private final List<Condition> conditions;

    /**
     * The branches of one UNION ALL, since a job for each would take too long, and the rows of
     * each.
     */
    private final Map<String, List<Row>> branches = new LinkedHashMap<>();

    Readers(Stack stack, RandomRows random, GeneratedTable table) throws Exception {
        this.stored = LogicalTypeConversion.toLogicalType(table.paimon().rowType());
        this.stack = stack;
        this.random = random;
        this.table = table;
        this.rows = table.model.rows();
        this.conditions =
                Stream.generate(() -> Condition.draw(random, table.columns, rows))
                        .limit(6)
                        .collect(toList());
    }

    void check(Sql sql) throws Exception {
        PaimonRows.forgetComparators();
        FileStoreTable paimon = table.paimon();
        StoredFiles files = new StoredFiles(table);
        boolean paimonReads = !table.misleadsPaimon;
        List<Condition> forPaimon =
                !paimonReads || table.misleadsPaimonsFilters || files.misleadPaimonsFilters()
                        ? List.of()
                        : conditions.stream()
                                .filter(condition -> !files.hasDottedName(condition.column))
                                .collect(toList());
        if (paimonReads) {
            table.script.add("Paimon's row reader reads it all");
            assertSame(PaimonRows.read(paimon), rows);
            select(
                    "paimon",
                    "'scan.infer-parallelism' = 'false'",
                    forPaimon.stream().limit(1).collect(toList()));
        }
        for (Condition condition : forPaimon) {
            table.script.add("Paimon's row reader reads WHERE " + condition);
            assertSame(
                    matching(
                            PaimonRows.read(paimon, condition.forPaimon(paimon)),
                            List.of(condition)),
                    matching(rows, List.of(condition)));
        }
        files.checkWithDuckDb(conditions);

        select("lake", "'scan.engine' = 'auto'", List.of());
        for (int i = 0; i < 3; i++) {
            select(
                    "lake",
                    "'scan.engine' = '"
                            + random.pick("auto", "auto", "sdk")
                            + "', 'scan.memory' = '"
                            + random.pick("128mb", "20kb")
                            + "', 'source.split.target-size' = '"
                            + (i + 1) * random.pick(List.of(1, 100_000))
                            + "kb'",
                    conditions.subList(i, i + 1 + random.below(2)));
        }
        // Any option of Paimon's own source makes Lakeseam hand the read over.
        select(
                "lake",
                "'scan.split-enumerator.mode' = 'fair', 'scan.infer-parallelism' = 'false'",
                conditions.subList(4, 4 + random.below(2)));
        // No compaction can cure a tag whose files were merged under other options.
        if (table.tagged != null && !table.switched) {
            add(
                    Set.copyOf(table.columns),
                    "lake.shop."
                            + table.name
                            + " /*+ OPTIONS('scan.tag-name' = '"
                            + Maintenance.TAG
                            + "') */",
                    table.tagged.rows());
        }
        if (paimon.bucketMode() == BucketMode.HASH_FIXED) {
            joinWithItsKeys(sql, paimon);
        }
        // A union may cast a nested value, and Flink's cast of an array of bytes does not compile.
        boolean apart = stored.asSerializableString().matches(".*ARRAY<(VAR)?BINARY.*");
        List<Row> result = new ArrayList<>();
        for (String query :
                apart ? branches.keySet() : Set.of(String.join(" UNION ALL ", branches.keySet()))) {
            result.addAll(sql.rows(query));
        }
        int tag = 0;
        for (Map.Entry<String, List<Row>> branch : branches.entrySet()) {
            Integer own = tag++;
            table.script.add(branch.getKey());
            assertSame(
                    result.stream()
                            .filter(row -> row.getField(0).equals(own))
                            .map(
                                    row ->
                                            Row.project(
                                                    row,
                                                    IntStream.range(1, row.getArity()).toArray()))
                            .collect(toList()),
                    branch.getValue());
        }
    }

    private void assertSame(List<Row> actual, List<Row> expected) {
        StackTest.assertSameRows(table.ordered(actual), table.ordered(expected));
    }

    private static List<Row> matching(List<Row> all, List<Condition> filter) {
        return all.stream()
                .filter(row -> filter.stream().allMatch(condition -> condition.test(row)))
                .collect(toList());
    }

    private void select(String catalog, String hint, List<Condition> filter) {
        boolean all = filter.isEmpty() || random.oneIn(2);
        Set<Column> read =
                table.columns.stream().filter(column -> all || random.oneIn(2)).collect(toSet());
        add(
                read,
                catalog
                        + ".shop."
                        + table.name
                        + " /*+ OPTIONS("
                        + hint
                        + ") */"
                        + (filter.isEmpty()
                                ? ""
                                : filter.stream()
                                        .map(Condition::toString)
                                        .collect(joining(" AND ", " WHERE ", ""))),
                matching(rows, filter));
    }

    /** A semi join with a new table that has each bucket key once gives every row. */
    private void joinWithItsKeys(Sql sql, FileStoreTable paimon) throws Exception {
        int field = paimon.rowType().getFieldIndex(paimon.schema().bucketKeys().get(0));
        Column key = table.columns.get(field);
        String keys = StackTest.newName();
        PaimonRows.write(
                stack.warehouse()
                        .create(
                                keys,
                                TableShape.of(key.toString())
                                        .buckets(2 * paimon.schema().numBuckets(), key.name)
                                        .option(
                                                "bucket-function.type",
                                                paimon.coreOptions()
                                                        .bucketFunctionType()
                                                        .toString())),
                rows.stream().map(row -> Row.of(row.getField(field))).distinct().collect(toList()));
        String joined = StackTest.newName();
        sql.execute(
                "CREATE TABLE %s (%s) WITH (%s)",
                joined,
                stored.getFields().stream()
                        .map(RowType.RowField::asSerializableString)
                        .collect(joining(", ")),
                Sql.with(
                        StackTest.map(
                                "connector",
                                "lakeseam-join",
                                "join.type",
                                "semi",
                                "left.table",
                                "shop." + table.name,
                                "right.table",
                                "shop." + keys,
                                "paimon.warehouse",
                                stack.warehouse().path())));
        add(Set.copyOf(table.columns.subList(0, 4)), joined, rows);
    }

    /** A column that is not read is NULL, so that all branches have one type. */
    private void add(Set<Column> read, String from, List<Row> expected) {
        String columns =
                table.columns.stream()
                        .map(
                                column ->
                                        read.contains(column)
                                                ? column.quoted()
                                                : "CAST(NULL AS "
                                                        + stored.getTypeAt(
                                                                        table.columns.indexOf(
                                                                                column))
                                                                .copy(true)
                                                                .asSerializableString()
                                                        + ")")
                        .collect(joining(", "));
        branches.put(
                "SELECT " + branches.size() + ", " + columns + " FROM " + from,
                expected.stream()
                        .map(
                                row ->
                                        Row.of(
                                                IntStream.range(0, row.getArity())
                                                        .mapToObj(
                                                                i ->
                                                                        read.contains(
                                                                                        table
                                                                                                .columns
                                                                                                .get(
                                                                                                        i))
                                                                                ? row.getField(i)
                                                                                : null)
                                                        .toArray()))
                        .collect(toList()));
    }
}
