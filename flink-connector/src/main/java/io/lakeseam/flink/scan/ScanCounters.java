package io.lakeseam.flink.scan;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.ScannerMetrics;
import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** What a reader's scans have done so far. */
@Internal
public final class ScanCounters {
    public final Counter lakeRows;
    public final Counter tailRows;
    public final Counter columnarRows;
    public final Counter sdkRows;
    public final Counter cachedTailRows;
    public final Counter rowsFiltered;
    public final Counter bytesSpilled;
    public final Counter bytesRead;

    private final MetricGroup operator;
    private final Map<TableName, ScannerMetrics> scanners = new HashMap<>();

    public ScanCounters(MetricGroup operator, Counter bytesRead) {
        this.lakeRows = Metrics.counter(operator, Metrics.LAKE_ROWS);
        this.tailRows = Metrics.counter(operator, Metrics.TAIL_ROWS);
        this.columnarRows = Metrics.counter(operator, Metrics.COLUMNAR_ROWS_READ);
        this.sdkRows = Metrics.counter(operator, Metrics.SDK_ROWS_READ);
        this.bytesSpilled = Metrics.counter(operator, Metrics.BYTES_SPILLED);
        this.cachedTailRows = Metrics.counter(operator, Metrics.CACHED_TAIL_ROWS);
        this.rowsFiltered = Metrics.counter(operator, Metrics.ROWS_FILTERED);
        this.bytesRead = bytesRead;
        this.operator = operator;
    }

    /** All of a reader's polls of one table share these. */
    public ScannerMetrics scanner(FlussTable table) {
        return scanners.computeIfAbsent(table.name(), name -> new ScannerMetrics(operator, table));
    }

    void countLakeRows(LakePart part, int rows) {
        lakeRows.inc(rows);
        (part.isColumnar() ? columnarRows : sdkRows).inc(rows);
    }
}
