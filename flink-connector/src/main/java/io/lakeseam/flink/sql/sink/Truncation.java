package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.fluss.KeyDeleter;
import io.lakeseam.flink.scan.LocalScan;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowForm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/**
 * TRUNCATE of a Fluss key table. Flink gives that statement no job, so the client scans the keys
 * and deletes them.
 */
final class Truncation {
    private Truncation() {}

    static void run(SqlTable sql) {
        SourceTable table =
                new SourceTable(
                        ScanSettings.parse(sql.accessOptions(), Session.dataStream()), Map.of());
        if (table.settings.form != RowForm.ROWS) {
            throw refuse("Cannot truncate %s: it only shows changes. Name the table itself.", sql);
        }
        try (StoredTable store = StoredTable.open(table.location())) {
            store.log().checkReplacesRows("truncate " + sql);
            LakeOnlyPartitions.of(store).ifPresent(LakeOnlyPartitions::checkTruncation);
            ScanSpec keys = new ScanSpec(table, table.layout().primaryKeyType(), Filter.ALL);
            try (LocalScan scan = new LocalScan(keys);
                    KeyDeleter deleter = new KeyDeleter(store.log())) {
                List<BucketWork> works = scan.plan();
                scan.lease(works);
                for (BucketWork work : works) {
                    scan.forEach(work, deleter::delete);
                }
                deleter.flush();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
