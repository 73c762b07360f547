package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.concurrent.Calls;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.TableEstimates;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import java.util.OptionalLong;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.plan.stats.TableStats;

/** What a scan tells Flink's planner of its size. The copies of a source share one. */
final class ScanStatistics {
    private final SqlTable sql;
    private final EngineChoice<SourceTable> choice;
    private final SourceTable table;

    /** The estimate that has been started, until the planner asks for it. */
    private final AtomicReference<Future<OptionalLong>> started = new AtomicReference<>();

    ScanStatistics(SqlTable sql, EngineChoice<SourceTable> choice) {
        this.sql = sql;
        this.choice = choice;
        this.table = choice.own().orElseThrow();
    }

    /**
     * Starts the estimate in the background. A failure shows only if the planner asks for it. The
     * estimate of a partitioned table must wait for the scan's filter.
     */
    void start() {
        if (table.layout().partitionKey().isEmpty()) {
            started.set(Deadline.start(() -> TableEstimates.rows(table, Filter.ALL)));
        }
    }

    void discard() {
        started.set(null);
    }

    TableStats report(Filter filter) {
        PlanningContext.current().noteScan(table.location().name());
        Future<OptionalLong> early = started.getAndSet(null);
        if (table.changes() == ChangeMode.INSERT && table.layout().onlyKey(filter).isPresent()) {
            return new TableStats(1);
        }
        if (isAnalyzed()) {
            return ((SupportsStatisticReport) HandedOverSource.create(sql, choice, Purpose.SCAN))
                    .reportStatistics();
        }
        OptionalLong rows = early == null ? TableEstimates.rows(table, filter) : Calls.await(early);
        return rows.isPresent() ? new TableStats(rows.getAsLong()) : TableStats.UNKNOWN;
    }

    private boolean isAnalyzed() {
        return table.context() == null
                && table.settings.readsWholeTable()
                && !table.settings.follows
                && !sql.session().streaming
                && TableEstimates.isAnalyzed(table)
                && sql.official.isAnalyzed(sql.context.getCatalogTable().getOrigin());
    }
}
