package io.lakeseam.flink.scan;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.testing.LocalTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A planned scan of overlapping files gives a model's rows, from any position that it has reported.
 */
class WorkReaderTest {
    @TempDir private Path warehouse;

    @ParameterizedTest
    @EnumSource(names = {"COLUMNAR", "SDK"})
    void everyPositionResumesWithTheRest(Engine engine) throws Exception {
        LocalTable local =
                new LocalTable(warehouse, Map.of("write-only", "true", "read.batch-size", "100"));
        Random random = new Random(1);
        Map<Integer, Integer> model = new HashMap<>();
        for (int checkpoint = 1; checkpoint <= 3; checkpoint++) {
            RowData[] rows = new RowData[300];
            for (int i = 0; i < rows.length; i++) {
                int key = random.nextInt(400);
                boolean deletes = random.nextInt(5) == 0;
                int value = random.nextInt();
                rows[i] =
                        GenericRowData.ofKind(
                                deletes ? RowKind.DELETE : RowKind.INSERT, key, value);
                model.compute(key, (k, old) -> deletes ? null : value);
            }
            try (TableCommitImpl commit = local.table.unwrap().newCommit("user")) {
                commit.commit(checkpoint, local.write("user", checkpoint, rows).messages());
            }
        }
        SourceTable table = local.source().engine(engine).lookUp(Session.dataStream());
        ScanSpec spec = new ScanSpec(table, table.layout().rowType(), Filter.ALL);
        try (ScanPlanner planner = new ScanPlanner(spec, warehouse.toString(), "");
                TableScanner scanner =
                        new TableScanner(
                                spec,
                                new String[] {warehouse.toString()},
                                TaskMemory.READERS,
                                new ScanCounters(
                                        new UnregisteredMetricsGroup(), new SimpleCounter()))) {
            BucketWork work = planner.plan(values -> true).get(0);
            Map<Long, Integer> rowsBefore = new HashMap<>();
            List<String> all = read(scanner, work, 0, rowsBefore);
            assertThat(all)
                    .containsExactlyInAnyOrderElementsOf(
                            model.entrySet().stream().map(Object::toString).collect(toList()));
            assertThat(rowsBefore).isNotEmpty();
            for (Map.Entry<Long, Integer> position : rowsBefore.entrySet()) {
                assertThat(read(scanner, work, position.getKey(), new HashMap<>()))
                        .isEqualTo(all.subList(position.getValue(), all.size()));
            }
        }
    }

    private static List<String> read(
            TableScanner scanner, BucketWork work, long from, Map<Long, Integer> rowsBefore)
            throws IOException {
        List<String> rows = new ArrayList<>();
        try (WorkCursor reader = scanner.read(work, from)) {
            for (RowBatch batch = reader.next(); batch != null; batch = reader.next()) {
                for (int i = 0; i < batch.size(); i++) {
                    rows.add(batch.row(i).getInt(0) + "=" + batch.row(i).getInt(1));
                }
                rowsBefore.put(reader.position(), rows.size());
            }
        }
        return rows;
    }
}
