package io.lakeseam.flink.scan;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** Counts the rows of a bucket's KV snapshot or lake parts, as Fluss's source would emit them. */
@Internal
public final class HistoryRows {
    private long all;
    private long passing;

    public HistoryRows(TableScanner scanner, BucketWork history, Filter filter) throws IOException {
        if (history.tail() != null) {
            // Fluss's source does not filter a KV snapshot.
            new BucketInput(scanner, history)
                    .readKvSnapshot(new RowType(List.of()), page -> all += page.size());
            passing = all;
        }

        RowType columns =
                RowTypes.select(
                        scanner.spec.source.layout().rowType(), List.copyOf(filter.columns()));
        for (LakePart part : history.parts()) {
            LakeReader lake = scanner.lake(history);
            try (BatchReader<?> batches = lake.open(part, columns, Filter.ALL, false)) {
                batches.forEach(
                        batch -> {
                            all += batch.size();
                            for (int i = 0; i < batch.size(); i++) {
                                passing += filter.test(batch.row(i), columns) ? 1 : 0;
                            }
                        });
            } catch (IOException | RuntimeException e) {
                throw lake.failure(part, e);
            }
        }
    }

    public long all() {
        return all;
    }

    /** The rows that pass the filter. */
    public long passing() {
        return passing;
    }
}
