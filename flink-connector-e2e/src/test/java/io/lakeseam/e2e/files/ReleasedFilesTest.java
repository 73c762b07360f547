package io.lakeseam.e2e.files;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkCursor;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.types.Row;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The DELTA pages that release 1 wrote are read rightly, and the manual's upgrade step removes
 * them.
 */
class ReleasedFilesTest extends StackTest {
    private static final int ROWS = 3000;

    /**
     * The tables hold {@link HashedRows} 0 to 3000. They got them in two commits, whose files
     * overlap.
     */
    private String released(String table) throws Exception {
        String name = newName();
        FileUtils.copy(
                new Path(getClass().getResource("/tables/v1/" + table).toURI()),
                new Path(stack.warehouse().path(), "shop.db/" + name),
                false);
        return name;
    }

    private static List<Row> startingWith(String prefix) {
        return HashedRows.rows(0, ROWS).stream()
                .filter(row -> row.<String>getFieldAs(0).startsWith(prefix))
                .collect(toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"deduplicate", "partial-update", "append"})
    void lakeseamReadsThemUnderAFilter(String table) throws Exception {
        String name = released(table);
        assertThat(HashedRows.misreadByPaimon(stack.warehouse().table(name), ROWS, 20, 5))
                .isPositive();

        // The nanosecond column sends the file to Paimon's reader.
        assertSelects("*", name, "WHERE k LIKE 'c%'", startingWith("c"));
        // Each of these starts in another page of the key.
        for (String prefix : List.of("3", "6", "9", "c", "f")) {
            assertSelects(
                    "k, v",
                    name,
                    "WHERE k LIKE '" + prefix + "%'",
                    startingWith(prefix).stream()
                            .map(row -> Row.project(row, new int[] {0, 1}))
                            .collect(toList()));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"deduplicate", "partial-update"})
    void aForcedCompactionRewritesAKeyTable(String table) throws Exception {
        String name = released(table);
        sql.tables().getConfig().set("table.dml-sync", "true");
        sql.rows(
                "CALL paimon.sys.compact(`table` => 'shop.%s', compact_strategy => 'full', options => 'compaction.force-rewrite-all-files=true')",
                name);
        // Paimon skips wrongly among nanosecond timestamps that it wrote itself.
        assertRightForPaimon(name, 5);
        assertSelects("*", name, "WHERE k LIKE 'c%'", startingWith("c"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"deduplicate", "append"})
    void anOverwriteRewritesATable(String table) throws Exception {
        String name = released(table);
        sql.run("INSERT OVERWRITE lake.shop.%s SELECT * FROM lake.shop.%1$s", name);
        assertRightForPaimon(name, 6);
    }

    private void assertRightForPaimon(String name, int columns) throws Exception {
        assertSameRows(stored(name), HashedRows.rows(0, ROWS));
        assertThat(HashedRows.misreadByPaimon(stack.warehouse().table(name), ROWS, 20, columns))
                .isZero();
    }

    @Test
    void positionsOnTheSdkEngineDoNotDependOnWhatPaimonSkips() throws Exception {
        String name =
                paimon(
                        TableShape.of("d DECIMAL(5, 0)"),
                        Stream.of(1, 2, 3).map(d -> Row.of(new BigDecimal(d))).collect(toList()));
        SourceTable table =
                LakeseamSource.builder()
                        .table("shop." + name)
                        .engine(Engine.SDK)
                        .warehouse(stack.warehouse().path())
                        .lookUp(Session.dataStream());
        ScanSpec spec =
                new ScanSpec(
                        table,
                        table.layout().rowType(),
                        Filter.of(Filter.Op.GREATER, "d", List.of(BigDecimal.ONE)));
        try (ScanPlanner planner = new ScanPlanner(spec, newName(), "");
                TableScanner scanner = scanner(spec);
                WorkCursor resumed = scanner.read(planner.plan(values -> true).get(0), 1)) {
            RowBatch rest = resumed.next();

            assertThat(rest.size()).isOne();
            assertThat(rest.row(0).getDecimal(0, 5, 0).toUnscaledLong()).isEqualTo(3);
        }
    }

    private TableScanner scanner(ScanSpec spec) {
        return new TableScanner(
                spec,
                new String[] {stack.directory().toString()},
                TaskMemory.READERS,
                new ScanCounters(new UnregisteredMetricsGroup(), new SimpleCounter()));
    }

    @Test
    void aCheckpointOfRelease1InTheMiddleOfAFilteredReadIsRefused() throws Exception {
        SourceTable table =
                LakeseamSource.builder()
                        .table("shop." + released("partial-update"))
                        // That release merged such a table with Paimon's reader.
                        .engine(Engine.SDK)
                        .warehouse(stack.warehouse().path())
                        .lookUp(Session.dataStream());
        ScanSpec spec =
                new ScanSpec(
                        table,
                        table.layout().rowType(),
                        Filter.of(Filter.Op.STARTS_WITH, "k", List.of("c")));
        try (ScanPlanner planner = new ScanPlanner(spec, newName(), "");
                TableScanner scanner = scanner(spec);
                WorkCursor resumed =
                        scanner.read(
                                planner.plan(values -> true).get(0).begunWithSkips(part -> true),
                                1)) {
            assertThatThrownBy(resumed::next)
                    .hasMessageContainingAll("from this checkpoint", "Start the job afresh");
        }
    }
}
