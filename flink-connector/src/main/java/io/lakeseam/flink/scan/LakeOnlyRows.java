package io.lakeseam.flink.scan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.fluss.kv.KeyLookup;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds the rows of a key table that a deletion through Fluss cannot remove. They are those of a
 * partition that was tiered and then dropped, also if a new partition has its name.
 */
@Internal
public final class LakeOnlyRows {
    private LakeOnlyRows() {}

    /**
     * Refuses to delete a key whose row would stay, or come back.
     *
     * @param key the primary key's values, in its order
     * @param filter a filter that the key passes
     */
    public static void checkDeletable(SourceTable table, RowData key, Filter filter) {
        TableLayout layout = table.layout();
        RowType keyType = RowTypes.select(layout.rowType(), layout.primaryKey());
        try (KeyScan scan = new KeyScan(new ScanSpec(table, keyType, filter), keyType, key)) {
            for (BucketWork work : scan.plan()) {
                check(scan, work, key);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void check(KeyScan scan, BucketWork work, RowData key) throws IOException {
        TableScanner scanner = scan.scanner;
        Tail tail = work.tail();
        boolean inFluss =
                tail != null
                        && KeyLookup.has(scanner.fluss(tail), tail.bucket().getPartitionId(), key);
        if ((inFluss && isTiered(scanner, requireNonNull(tail)))
                || scan.rows(work.with(work.parts(), null, work.use())).isEmpty()) {
            return;
        }
        if (inFluss) {
            // A bucket's first round may start from a KV snapshot, which has no deletions.
            throw refuse(
                    "Cannot delete from %s yet: its lake has an older row of that key, from before partition %s was dropped and created again, and that row could come back. Delete it after the next round of tiering.",
                    scanner.spec.table(), work.partition());
        }
        if (tail == null || !scan.rows(work).isEmpty()) {
            throw refuse(
                    "Cannot delete from %s: only its lake has that row, because partition %s was backfilled, or Fluss has dropped it since. If Fluss lacks the partition, replace its rows with INSERT OVERWRITE on %1$s$lake. Otherwise insert the row, which puts it into Fluss again, and delete it after the next round of tiering.",
                    scanner.spec.table(), work.partition());
        }
    }

    private static boolean isTiered(TableScanner scanner, Tail tail) {
        return scanner.fluss(tail)
                .latestLakeSnapshot()
                .filter(lake -> lake.getTableBucketsOffset().containsKey(tail.bucket()))
                .isPresent();
    }
}
