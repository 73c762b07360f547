package io.lakeseam.flink.source.reader;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.scan.HistoryRows;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.source.split.FlussSplitSerializer;
import io.lakeseam.flink.source.split.ScanSplit;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.Locale;

/** Confirms that Fluss's source has emitted a bucket's whole history, by counting that history. */
final class FlussHistories {
    private final TableScanner scanner;
    private final Object table;
    private final Filter filter;

    /**
     * @param filter holds for each lake row that Fluss's source emits
     */
    FlussHistories(TableScanner scanner, Object table, Filter filter) {
        this.scanner = scanner;
        this.table = table;
        this.filter = filter;
    }

    /** Gives the split's log, or refuses. */
    ScanSplit.Log confirm(ScanSplit.Unconfirmed split) throws IOException {
        BucketWork history = split.work();
        if (history.tail() == null && split.emitted >= history.rows()) {
            return split.then;
        }
        HistoryRows rows;
        try {
            rows = new HistoryRows(scanner, history, filter);
        } catch (LakeseamException e) {
            throw !Failures.isRefusal(e)
                    ? e
                    : refuse(
                            e,
                            "Cannot take over the read of %s from Fluss's source: the savepoint does not say whether the history of %s was finished, and that history can no longer be read. Take a new savepoint if the job still runs, or start afresh.",
                            table,
                            history.name());
        }
        if (split.emitted == rows.all() || split.emitted == rows.passing()) {
            return split.then;
        }
        throw FlussSplitSerializer.inHistory(
                table,
                String.format(
                        Locale.ROOT,
                        "it has emitted %d of the %d rows of %s. If a filter dropped the others, only a change to that bucket shows the end of its history",
                        split.emitted,
                        rows.all(),
                        history.name()));
    }
}
