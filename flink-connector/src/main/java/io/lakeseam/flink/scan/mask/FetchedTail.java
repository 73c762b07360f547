package io.lakeseam.flink.scan.mask;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.PageStore;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A tail that is fetched for one read: the rows of its KV snapshot, and then the log's. They are
 * fetched for the mask, and kept until the lake has been read, on disk if need be.
 */
@Internal
public final class FetchedTail extends TailRows {
    private final PageStore pages;
    private long rows;
    private long kvRows;

    public FetchedTail(BucketWork work, MaskInput input, RowType columns, PageStore pages) {
        super(work, input, columns);
        this.pages = pages;
    }

    @Override
    void contend(TailKeyScan keys) throws IOException {
        ThrowingConsumer<RowPage, IOException> add =
                page -> {
                    keys.accept(page, row -> page.row(row).getRowKind() == RowKind.DELETE);
                    rows += page.size();
                    if (isKept()) {
                        for (int i = 0; i < page.size(); i++) {
                            page.row(i).setRowKind(RowKind.INSERT);
                        }
                        pages.add(page);
                    }
                };
        Tail tail = requireNonNull(work.tail());
        if (tail.hasKvSnapshot()) {
            input.readKvSnapshot(fetched(), add);
        }
        kvRows = rows;
        input.readLog(fetched(), tail.start(), tail.stop(), add);
    }

    @Override
    public long kvRows() {
        return kvRows;
    }

    @Override
    public void giveBackIfAsked() throws IOException {
        pages.giveBackIfAsked();
    }

    @Override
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
