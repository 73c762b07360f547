package io.lakeseam.flink.sql.source;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableLayout;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;

/**
 * Asks the store for a scan's few rows as the job is built: the row of one primary key, the first
 * rows, or the number of rows. Where the store cannot answer, it scans.
 */
final class DirectAnswer implements DataStreamScanProvider {
    private final SqlTable sql;
    private final ScanSpec spec;
    private final PlanNode root;
    private final EngineChoice<?> choice;
    private final DataStreamScanProvider scan;

    private DirectAnswer(
            SqlTable sql, PlanNode root, EngineChoice<?> choice, DataStreamScanProvider scan) {
        this.sql = sql;
        this.spec = root.scans().get(0);
        this.root = root;
        this.choice = choice;
        this.scan = scan;
    }

    /** The provider for a tree with one scan, given the one that runs it in readers. */
    static DataStreamScanProvider orScan(SqlTable sql, PlanNode root, DataStreamScanProvider scan) {
        ScanSpec spec = root.scans().get(0);
        Optional<EngineChoice<SourceTable>> choice = Optional.empty();
        if (root instanceof ScanNode) {
            choice =
                    EngineChoice.ofKeyLookup(sql, spec)
                            .or(() -> EngineChoice.ofFirstRows(sql, spec));
        } else if (root.countsScannedRows()) {
            choice = EngineChoice.ofRowCount(sql, spec);
        }
        return choice.isPresent() ? new DirectAnswer(sql, root, choice.get(), scan) : scan;
    }

    @Override
    // The successor of fromCollection starts a coordinator, which takes longer than the lookup.
    @SuppressWarnings("deprecation")
    public DataStream<RowData> produceDataStream(
            ProviderContext context, StreamExecutionEnvironment env) {
        PlanningContext.current().noteTranslation();
        Optional<List<RowData>> answer = root.countsScannedRows() ? count() : rows();
        if (answer.isEmpty()) {
            return scan.produceDataStream(context, env);
        }
        TimesInAQuery.checkScan(sql.context);
        choice.explain(context);
        return env.fromCollection(answer.get(), InternalTypeInfo.of(root.type()));
    }

    private Optional<List<RowData>> rows() {
        try (StoredTable store = StoredTable.open(spec.table())) {
            if (hasChanged(store)) {
                return Optional.empty();
            }
            Optional<List<RowData>> found =
                    spec.filter.isAll()
                            ? store.firstRows(Math.toIntExact(spec.limit), spec.columns)
                            : store.lookUp(spec.filter, spec.columns);
            return found.map(rows -> rows.stream().map(spec.shape::shape).collect(toList()));
        }
    }

    private Optional<List<RowData>> count() {
        PartitionChoice partitions =
                new PartitionChoice(spec.source.layout(), spec.filter, values -> true);
        try (StoredTable store = StoredTable.open(spec.table())) {
            return hasChanged(store)
                    ? Optional.empty()
                    : store.countRows(spec.filter, partitions::selects)
                            .map(
                                    count ->
                                            Collections.nCopies(root.type().getFieldCount(), count)
                                                    .toArray())
                            .map(counts -> List.of(GenericRowData.of(counts)));
        }
    }

    /** A scan says whether a table that has changed since the planning can still be read. */
    private boolean hasChanged(StoredTable store) {
        TableLayout planned = spec.source.layout();
        TableLayout now = store.layout();
        return !now.rowType().equals(planned.rowType())
                || !now.primaryKey().equals(planned.primaryKey())
                || !now.partitionKey().equals(planned.partitionKey());
    }

    @Override
    public boolean isBounded() {
        return true;
    }
}
