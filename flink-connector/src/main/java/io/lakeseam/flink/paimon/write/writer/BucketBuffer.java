package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.sort.SortIndex;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.mergetree.MergeTreeWriter;
import org.apache.paimon.operation.AbstractFileStoreWrite.WriterContainer;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.CommitIncrement;

/**
 * One bucket on the columnar engine: its waiting rows, its new files, and Paimon's writer, which
 * only compacts.
 */
abstract class BucketBuffer implements AutoCloseable {

    private static final int SMALL_PAGE_BYTES = RowPage.TARGET_BYTES / 4;

    final BucketId id;
    final WriterContainer<?> stock;
    final List<RowPage> pages = new ArrayList<>();
    final List<SpilledRuns.Run> spilled = new ArrayList<>();
    final List<DataFileMeta> changelog = new ArrayList<>();
    private final SpilledRuns runs;
    private final List<DataFileMeta> newFiles = new ArrayList<>();
    private final int bytesPerRow;
    private long heldBytes;
    private long lastChanged = Long.MIN_VALUE;

    /**
     * @param bytesPerRow what a waiting row costs besides its bytes
     */
    BucketBuffer(BucketId id, WriterContainer<?> stock, SpilledRuns runs, int bytesPerRow) {
        this.id = id;
        this.stock = stock;
        this.runs = runs;
        this.bytesPerRow = bytesPerRow;
    }

    /** Writes the waiting pages to a run. */
    abstract void writeRun(SpilledRuns.Run run) throws IOException;

    /** Writes the runs and the waiting pages to data files. */
    abstract List<DataFileMeta> writeFiles() throws Exception;

    void add(RowPage rows) throws IOException {
        RowPage last = pages.isEmpty() ? null : pages.get(pages.size() - 1);
        if (last != null
                && last.usedBytes() < SMALL_PAGE_BYTES
                && rows.usedBytes() < SMALL_PAGE_BYTES) {
            heldBytes -= last.heapBytes();
            for (int i = 0; i < rows.size(); i++) {
                last.add(rows, i);
            }
            heldBytes += last.heapBytes();
        } else {
            pages.add(rows.trim());
            heldBytes += rows.heapBytes();
        }
        heldBytes += (long) bytesPerRow * rows.size();
    }

    final long heldBytes() {
        return heldBytes;
    }

    final boolean isFull() {
        return pages.size() == SortIndex.MAX_PAGES;
    }

    /** Moves the waiting rows off the heap. False if they must go to a data file instead. */
    final boolean spill() throws IOException {
        SpilledRuns.Run run = runs.open(heldBytes, spilled.size());
        if (run == null) {
            return false;
        }
        spilled.add(run);
        writeRun(run);
        run.finish();
        pages.clear();
        heldBytes = 0;
        return true;
    }

    final void flush() throws Exception {
        List<DataFileMeta> files = writeFiles();
        pages.clear();
        heldBytes = 0;
        IOUtils.closeAll(spilled);
        spilled.clear();
        if (files.isEmpty()) {
            return;
        }
        boolean behind =
                stock.writer instanceof MergeTreeWriter
                        && ((MergeTreeWriter) stock.writer)
                                .compactManager()
                                .shouldWaitForLatestCompaction();
        newFiles.addAll(files);
        stock.writer.addNewFiles(files);
        if (behind) {
            stock.writer.sync();
        }
    }

    final void startCompaction() {
        stock.writer.compactNotCompleted();
    }

    final void compact(boolean full) throws Exception {
        stock.writer.compact(full);
    }

    /** What has changed since the last call. Flush first. */
    final Optional<CommitMessage> prepare(boolean waitForCompaction, long identifier)
            throws Exception {
        CommitIncrement increment = stock.writer.prepareCommit(waitForCompaction);
        DataIncrement data =
                new DataIncrement(new ArrayList<>(newFiles), List.of(), new ArrayList<>(changelog));
        newFiles.clear();
        changelog.clear();
        if (stock.dynamicBucketMaintainer != null) {
            data.newIndexFiles().addAll(stock.dynamicBucketMaintainer.prepareCommit());
        }
        CompactIncrement compacted = increment.compactIncrement();
        if (increment.compactDeletionFile() != null) {
            increment
                    .compactDeletionFile()
                    .getOrCompute()
                    .ifPresent(compacted.newIndexFiles()::add);
        }
        CommitMessageImpl message =
                new CommitMessageImpl(
                        id.partition(), id.bucket(), stock.totalBuckets, data, compacted);
        if (message.isEmpty()) {
            return Optional.empty();
        }
        lastChanged = identifier;
        return Optional.of(message);
    }

    /**
     * Whether all of this bucket's files are in the table, if identifiers below this are committed.
     */
    final boolean isSettled(long committed) {
        return lastChanged < committed && !stock.writer.compactNotCompleted();
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAllQuietly(spilled);
        stock.writer.close();
    }
}
