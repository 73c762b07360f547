package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.PickedRows;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;

/**
 * The results of an {@link Aggregation} whose input has all rows of its groups.
 *
 * <p>Whenever the groups outgrow the budget, their partial results are spread over files by hash.
 * Each file is then combined by itself, in the same way.
 */
@Internal
public final class FinalAggregates implements BatchReader<RowBatch> {
    private static final int FAN_OUT_BITS = 4;
    private static final int FILES = 1 << FAN_OUT_BITS;
    private static final int MAX_DEPTH = Long.SIZE / FAN_OUT_BITS - 1;
    private static final int PAGE_BYTES = 16 << 10;
    private static final int BATCH_ROWS = 1024;

    private final Aggregation aggregation;
    private final BatchReader<?> input;
    private final ClassLoader userCode;
    private final TaskMemory.Budget budget;
    private final SpillSpace space;
    private final PartialAggregates groups;
    private final List<PageStore> files = new ArrayList<>();
    private final PickedRows slice = new PickedRows();
    private int depth;
    private boolean read;

    /** The next group to give, or the next file to combine. */
    private int next;

    private @Nullable FinalAggregates ofFile;

    public FinalAggregates(
            Aggregation aggregation,
            BatchReader<?> input,
            ClassLoader userCode,
            TaskMemory.Budget budget,
            SpillSpace space) {
        this.aggregation = aggregation;
        this.input = input;
        this.userCode = userCode;
        this.budget = budget;
        this.space = space;
        this.groups = new PartialAggregates(aggregation, userCode);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (!read) {
            read = true;
            readInput();
        }
        return files.isEmpty() ? nextInMemory() : nextFromFiles();
    }

    private void readInput() throws IOException {
        if (aggregation.grouping.length == 0) {
            groups.addEmptyGroup();
        }
        input.forEach(this::add);
        if (!files.isEmpty()) {
            spill();
        }
    }

    /** Adds rows that come before the input's. Call it before the first result is read. */
    public void add(RowBatch batch) throws IOException {
        groups.add(batch);
        if (groups.size() > FILES && depth < MAX_DEPTH && !budget.allows(groups.bytes())) {
            spill();
        }
    }

    private void spill() throws IOException {
        RowType type = aggregation.result();
        RowEncoder whole = new RowEncoder(type);
        RowEncoder keys =
                RowEncoder.ofFields(
                        type, IntStream.range(0, aggregation.grouping.length).toArray());
        RowPage key = new RowPage(aggregation.grouping.length, 64);
        RowPage[] pages = new RowPage[FILES];
        Arrays.setAll(pages, file -> new RowPage(type.getFieldCount(), 0));
        while (files.size() < FILES) {
            files.add(new PageStore(space, null));
        }
        for (int group = 0; group < groups.size(); group++) {
            RowData row = groups.row(group);
            key.clear();
            keys.append(row, key);
            long hash = KeyTable.hash(key.bytes(), 0, key.usedBytes());
            int file = (int) (hash >>> (depth * FAN_OUT_BITS)) & (FILES - 1);
            whole.append(row, pages[file]);
            if (pages[file].usedBytes() >= PAGE_BYTES) {
                files.get(file).add(pages[file]);
                pages[file].clear();
            }
        }
        for (int file = 0; file < FILES; file++) {
            files.get(file).add(pages[file]);
        }
        groups.clear();
        budget.release();
    }

    private @Nullable RowBatch nextInMemory() {
        int count = Math.min(BATCH_ROWS, groups.size() - next);
        if (count <= 0) {
            groups.clear();
            budget.release();
            return null;
        }
        next += count;
        return slice.of(groups, IntStream.range(next - count, next).toArray(), count);
    }

    private @Nullable RowBatch nextFromFiles() throws IOException {
        while (true) {
            RowBatch batch = ofFile == null ? null : ofFile.next();
            if (batch != null || next == FILES) {
                return batch;
            }
            IOUtils.closeQuietly(ofFile);
            ofFile =
                    new FinalAggregates(
                            aggregation.merging(),
                            files.get(next++).read(),
                            userCode,
                            budget,
                            space);
            ofFile.depth = depth + 1;
        }
    }

    @Override
    public void close() {
        budget.release();
        IOUtils.closeQuietly(ofFile);
        IOUtils.closeAllQuietly(files);
    }
}
