package io.lakeseam.flink.source.reader;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.RowType;

/**
 * Copies small batches into larger ones. Each batch passes from the worker's thread to the task's,
 * which costs as much as copying some hundred rows. It may hold rows back, so a scan that resumes
 * at its position must not use it.
 */
final class FullBatches implements BatchReader<RowBatch> {
    private static final int SMALL = 256;
    private static final int FULL = 1024;

    private final BatchReader<?> input;
    private final RowEncoder encoder;
    private final RowPage page;

    /** The input's current batch, or null at its end. */
    private @Nullable RowBatch batch = new RowPage(0, 0);

    private int copied;

    FullBatches(BatchReader<?> input, RowType type) {
        this.input = input;
        this.encoder = new RowEncoder(type);
        this.page = new RowPage(type.getFieldCount(), 0);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        page.clear();
        while (batch != null && page.size() < FULL && !page.isFull()) {
            if (copied == batch.size()) {
                Failures.checkInterrupted();
                batch = input.next();
                copied = 0;
            } else if (copied == 0 && batch.size() >= SMALL) {
                copied = page.size() == 0 ? batch.size() : 0;
                return page.size() == 0 ? batch : page;
            } else {
                encoder.append(batch.row(copied++), page);
            }
        }
        return page.size() == 0 ? null : page;
    }
}
