package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import java.io.IOException;
import java.util.function.BiConsumer;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** Rows that a join will probe with, and that can leave out those which would match nothing. */
@Internal
public interface FilterableRows extends BatchReader<RowBatch> {
    /**
     * Says that a row is of no use if a field of it is null or fails a filter. Such rows may still
     * be given. It is called before the first batch is read.
     */
    void restrict(int field, KeyFilter filter);

    static FilterableRows of(BatchReader<?> rows, BiConsumer<Integer, KeyFilter> restriction) {
        return new FilterableRows() {
            @Override
            public @Nullable RowBatch next() throws IOException {
                return rows.next();
            }

            @Override
            public void restrict(int field, KeyFilter filter) {
                restriction.accept(field, filter);
            }
        };
    }
}
