package io.lakeseam.flink.join.hash;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** One side of a hash join. It is read a row at a time, and can be spread over files by key. */
@Internal
public final class JoinInput {
    private static final int FILES = 32;
    private static final int LEAST_PAGE_BYTES = 8 << 10;

    final RowEncoder encoder;
    final JoinKeys keys;
    final int[] positions;
    final List<PageStore> files = new ArrayList<>();
    BatchReader<?> source;

    final int arity;

    /** While it spills, the page that is being filled for each file. */
    private final List<RowPage> pages = new ArrayList<>();

    private @Nullable RowBatch batch = new RowPage(0, 0);
    private int index;
    private int pageBytes;

    /**
     * @param positions for each column of the join's result, its place in these rows, or -1
     */
    public JoinInput(RowType type, int[] keys, int[] positions, BatchReader<?> source) {
        this.arity = type.getFieldCount();
        this.encoder = new RowEncoder(type);
        this.keys = new JoinKeys(type, keys);
        this.positions = positions.clone();
        this.source = source;
    }

    /** Tells the probe side the keys of a whole build table, if its other rows are of no use. */
    void restrict(BuildTable table, MatchRules rules) {
        if (source instanceof FilterableRows && !rules.build.other().keepsUnmatched(rules.type)) {
            FilterableRows rows = (FilterableRows) source;
            table.filters().forEach((key, filter) -> rows.restrict(keys.fields[key], filter));
        }
    }

    boolean hasNext() throws IOException {
        while (batch != null && index == batch.size()) {
            Failures.checkInterrupted();
            batch = source.next();
            index = 0;
        }
        return batch != null;
    }

    RowData next() {
        return requireNonNull(batch).row(index++);
    }

    /** The pages that wait for the files take up to half of that many bytes. */
    void startSpilling(SpillSpace space, long memory) {
        pageBytes =
                (int)
                        Math.max(
                                LEAST_PAGE_BYTES,
                                Math.min(RowPage.TARGET_BYTES, memory / 2 / FILES));
        for (int i = 0; i < FILES; i++) {
            files.add(new PageStore(space, null));
            pages.add(new RowPage(arity, pageBytes));
        }
    }

    void spill(RowData row) throws IOException {
        int to = keys.take(row) ? (int) keys.hash() & (FILES - 1) : 0;
        RowPage page = pages.get(to);
        encoder.append(row, page);
        if (page.usedBytes() >= pageBytes - pageBytes / 8) {
            files.get(to).add(page);
            page.clear();
        }
    }

    /** Spills all rows that are left, and ends the spilling. */
    void spillTheRest() throws IOException {
        while (hasNext()) {
            spill(next());
        }
        for (int i = 0; i < FILES; i++) {
            files.get(i).add(pages.get(i));
        }
        pages.clear();
    }

    /** Goes on with the rows of one of its files. */
    void readFile(int file) throws IOException {
        source = files.get(file).read();
        batch = new RowPage(0, 0);
        index = 0;
    }
}
