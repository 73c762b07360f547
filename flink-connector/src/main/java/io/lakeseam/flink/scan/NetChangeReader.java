package io.lakeseam.flink.scan;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.paimon.read.LakeRecords;
import io.lakeseam.flink.scan.mask.LastChanges;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Origin;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Reads the last change of each key in a work's records. A position is the number of a record among
 * all of them, so it does not depend on the memory budget.
 */
final class NetChangeReader implements WorkCursor {
    private final TableScanner scanner;
    private final BucketWork work;

    /** The scan's columns, and then the rest of the key. */
    private final RowType fetched;

    private final LastChanges changes;
    private final FirstFields withoutKey;
    private final Selection last = new Selection();
    private @Nullable BatchReader<RowPage> pages;
    private long fromLake;
    private long beforePage;
    private long afterPage;
    private long position;

    NetChangeReader(TableScanner scanner, BucketWork work, long position) {
        RowType key = scanner.key(work);
        this.scanner = scanner;
        this.work = work;
        this.fetched = RowTypes.union(scanner.spec.columns, key);
        this.changes = new LastChanges(fetched, key, scanner.space, scanner::newBudget);
        this.withoutKey = new FirstFields(scanner.spec.columns.getFieldCount());
        this.position = position;
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (pages == null) {
            work.parts().forEach(this::load);
            Tail tail = work.tail();
            if (tail != null && !tail.isEmpty()) {
                try (LogRangeReader log =
                        new LogRangeReader(scanner, work, fetched, tail.start(), tail.stop())) {
                    log.forEach(
                            page -> {
                                scanner.counters.tailRows.inc(page.size());
                                changes.add(page);
                            });
                }
            }
            pages = changes.read();
        }
        RowPage page = pages.next();
        if (page == null) {
            return null;
        }
        beforePage = afterPage;
        afterPage += page.size();
        last.reset(withoutKey.of(page));
        for (long i = Math.max(0, position - beforePage); i < page.size(); i++) {
            last.add((int) i);
        }
        changes.dropReplaced(beforePage, last);
        position = Math.max(position, afterPage);
        return last;
    }

    /** A filter on a value could skip a key's last change, so the part is read without one. */
    private void load(LakePart part) {
        LakeReader lake = scanner.lake(work);
        RowEncoder encoder = new RowEncoder(fetched);
        try (LakeRecords records =
                new LakeRecords(lake, part, fetched, Filter.ALL, requireNonNull(work.records()))) {
            scanner.counters.bytesRead.inc(part.bytes());
            records.forEach(
                    batch -> {
                        RowPage page = encoder.newPage();
                        for (int i = 0; i < batch.size(); i++) {
                            RowData record = batch.row(i);
                            if (record.getRowKind() != RowKind.UPDATE_BEFORE) {
                                encoder.append(record, page);
                            }
                        }
                        fromLake += page.size();
                        scanner.counters.countLakeRows(part, page.size());
                        changes.add(page);
                    });
        } catch (IOException | RuntimeException e) {
            throw lake.failure(part, e);
        }
    }

    @Override
    public long position() {
        return position;
    }

    @Override
    public long positionOf(int index) {
        return beforePage + last.indexInSource(index);
    }

    @Override
    public Origin origin() {
        return beforePage < fromLake ? Origin.LAKE : Origin.LOG;
    }

    @Override
    public void close() throws IOException {
        changes.close();
    }
}
