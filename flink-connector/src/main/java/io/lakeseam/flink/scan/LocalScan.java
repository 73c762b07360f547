package io.lakeseam.flink.scan;

import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.RowData;

/** A scan that runs on the caller's thread, outside any source. */
@Internal
public final class LocalScan implements Closeable {
    final TableScanner scanner;
    private final ScanPlanner planner;
    private boolean leased;

    public LocalScan(ScanSpec spec) {
        String job = UUID.randomUUID().toString();
        this.planner = new ScanPlanner(spec, job, job);
        this.scanner =
                new TableScanner(
                        spec,
                        new String[] {System.getProperty("java.io.tmpdir")},
                        TaskMemory.READERS,
                        new ScanCounters(new UnregisteredMetricsGroup(), new SimpleCounter()));
    }

    /** The work of each bucket that the scan's filter selects. */
    public List<BucketWork> plan() {
        return planner.plan(partition -> true);
    }

    /** Keeps the works' KV snapshots from expiring until the scan is closed. */
    public void lease(List<BucketWork> works) {
        leased |= planner.lease(works);
    }

    /** Shows each row of a work to an action. A row is valid only during that call. */
    public void forEach(BucketWork work, Consumer<RowData> action) throws IOException {
        try (WorkCursor reader = scanner.read(work, 0)) {
            reader.forEach(
                    batch -> {
                        for (int i = 0; i < batch.size(); i++) {
                            action.accept(batch.row(i));
                        }
                    });
        }
    }

    @Override
    public void close() throws IOException {
        try (planner) {
            scanner.close();
            if (leased) {
                planner.release();
            }
        }
    }
}
