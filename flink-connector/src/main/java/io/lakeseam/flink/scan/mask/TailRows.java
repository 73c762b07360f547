package io.lakeseam.flink.scan.mask;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.spill.PageStore;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * The rows that Fluss holds for a key table's bucket, dead or not: those of its KV snapshot, and
 * then the log's. They are fetched once, for the mask, and kept until the lake has been read.
 */
@Internal
public final class TailRows implements Closeable {
    /** The scan's columns. */
    final RowType columns;

    private final BucketWork work;
    private final MaskInput input;
    private final PageStore pages;
    private long rows;
    private long kvRows;

    public TailRows(BucketWork work, MaskInput input, RowType columns, PageStore pages) {
        this.work = work;
        this.input = input;
        this.columns = columns;
        this.pages = pages;
    }

    /** Whether the work gives the tail's rows. If not, they only mask the lake. */
    private boolean isKept() {
        return work.use() == BucketWork.TailUse.FOLD;
    }

    /** The columns that are fetched: the scan's if the rows are kept, and the rest of the key. */
    RowType fetched() {
        List<RowType.RowField> fields = new ArrayList<>(isKept() ? columns.getFields() : List.of());
        input.key().getFields().stream()
                .filter(field -> !isKept() || columns.getFieldIndex(field.getName()) < 0)
                .forEach(fields::add);
        return new RowType(fields);
    }

    /** Fetches the rows, and shows each page to the mask while its rows have their kinds. */
    void fetch(ThrowingConsumer<RowPage, IOException> mask) throws IOException {
        ThrowingConsumer<RowPage, IOException> add =
                page -> {
                    mask.accept(page);
                    rows += page.size();
                    if (isKept()) {
                        for (int i = 0; i < page.size(); i++) {
                            page.row(i).setRowKind(RowKind.INSERT);
                        }
                        pages.add(page);
                    }
                };
        if (requireNonNull(work.tail()).hasKvSnapshot()) {
            input.readKvSnapshot(fetched(), add);
        }
        kvRows = rows;
        input.readLog(fetched(), add);
    }

    /** How many of the first rows came from a KV snapshot. */
    public long kvRows() {
        return kvRows;
    }

    /** Spills the rows if others need their memory. Call it only before they are read. */
    public void giveBackIfAsked() throws IOException {
        pages.giveBackIfAsked();
    }

    /** The rows that were kept, as inserts with the scan's columns. */
    public BatchReader<RowBatch> read() throws IOException {
        BatchReader<RowPage> kept = pages.read();
        FirstFields withoutKey = new FirstFields(columns.getFieldCount());
        return () -> {
            RowPage page = kept.next();
            return page == null || page.arity() == columns.getFieldCount()
                    ? page
                    : withoutKey.of(page);
        };
    }

    @Override
    public void close() throws IOException {
        pages.close();
    }
}
