package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.source.LakeseamSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;

/** Freezes a generated table in the course of its history, and reads each context at its end. */
final class FrozenMoments {
    /** These columns stay in their places, and the last one tells a key's versions apart. */
    private static final int[] COMPARED = {
        TableModel.KEY, TableModel.ID, TableModel.PARTITION, TableModel.NUMBER
    };

    private final Stack stack;
    private final Sql sql;
    private final RandomRows random;
    private final GeneratedTable table;
    private final Map<String, List<Row>> frozen = new LinkedHashMap<>();

    FrozenMoments(Stack stack, Sql sql, RandomRows random, GeneratedTable table) {
        this.stack = stack;
        this.sql = sql;
        this.random = random;
        this.table = table;
    }

    void freeze() throws Exception {
        // No compaction can cure a context whose files were merged under other options.
        if (!table.switched) {
            String file = stack.directory().resolve(StackTest.newName() + ".json").toString();
            run("CALL lake.sys.freeze('shop." + table.name + "', '" + file + "', '1 h')");
            frozen.put(file, compared(table.model.rows()));
        }
    }

    /** First stores an option under which a plain read would give other rows. */
    void check() throws Exception {
        if (frozen.isEmpty()) {
            return;
        }
        String option =
                table.direction != 0
                        ? "'sequence.field.sort-order' = '"
                                + (table.direction > 0 ? "descending'" : "ascending'")
                        : table.partitioned
                                ? "'scan.partitions' = '"
                                        + table.columns.get(TableModel.PARTITION).name
                                        + "=none'"
                                : random.pick(
                                        "'scan.snapshot-id' = '1'",
                                        "'scan.mode' = 'compacted-full'");
        run("ALTER TABLE lake.shop." + table.name + " SET (" + option + ")");
        for (String file : frozen.keySet()) {
            table.script.add("Read " + file);
            ReadContext context = ReadContexts.load(file);
            if (!ReadContexts.check(context, stack.warehouse().prefixed()).isReadable()) {
                assertThat(table.script)
                        .as("what took the context's snapshot")
                        .anyMatch(step -> step.contains("rollback_to"));
                continue;
            }
            LakeseamSource source =
                    LakeseamSource.builder()
                            .options(stack.warehouse().prefixed())
                            .option("scan.engine", random.pick("auto", "sdk"))
                            .context(context)
                            .build();
            StackTest.assertSameRows(compared(Recording.bounded(stack, source)), frozen.get(file));
        }
    }

    private void run(String statement) throws Exception {
        table.script.add(statement);
        sql.rows(statement);
    }

    private static List<Row> compared(List<Row> rows) {
        return rows.stream().map(row -> Row.project(row, COMPARED)).collect(toList());
    }
}
