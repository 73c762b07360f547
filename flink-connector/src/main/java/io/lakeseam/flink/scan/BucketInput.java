package io.lakeseam.flink.scan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.kv.KvSnapshotReader;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.scan.mask.MaskInput;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.ThrowingConsumer;

/** Reads one bucket's keys and tail from the stores, for its mask. */
final class BucketInput implements MaskInput {
    private final TableScanner scanner;
    private final BucketWork work;

    BucketInput(TableScanner scanner, BucketWork work) {
        this.scanner = scanner;
        this.work = work;
    }

    @Override
    public RowType key() {
        return scanner.key(work);
    }

    @Override
    public boolean mergesSignedZeros() {
        return scanner.store.mergesSignedZeros();
    }

    @Override
    public void readKvSnapshot(RowType columns, ThrowingConsumer<RowPage, IOException> into)
            throws IOException {
        Tail tail = requireNonNull(work.tail());
        FlussTable table = scanner.fluss(tail);
        Optional<KvSnapshotReader> snapshot =
                KvSnapshotReader.open(
                        table, tail.bucket(), tail.kvSnapshotId(), columns, scanner.space);
        if (snapshot.isEmpty()) {
            throw refuse(
                    "Cannot read %s: its KV snapshot %d has expired, or the partition was dropped. Start from a new context and retain it.",
                    table.describe(work.partition(), work.bucket()), tail.kvSnapshotId());
        }
        try (KvSnapshotReader pages = snapshot.get()) {
            pages.forEach(into);
        }
    }

    @Override
    public long readLog(
            RowType columns, long from, long to, ThrowingConsumer<RowPage, IOException> into)
            throws IOException {
        try (LogRangeReader pages = new LogRangeReader(scanner, work, columns, from, to)) {
            pages.forEach(into);
            return pages.commitTime();
        }
    }

    @Override
    public void readKeys(
            LakePart part,
            Filter filter,
            boolean versions,
            ThrowingConsumer<RowBatch, IOException> into) {
        LakeReader lake = scanner.lake(work);
        try (BatchReader<?> batches = lake.open(part, key(), filter, versions)) {
            batches.forEach(into::accept);
        } catch (IOException | RuntimeException e) {
            throw lake.failure(part, e);
        }
    }
}
