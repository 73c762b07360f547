package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.paimon.row.PaimonRows;
import java.io.IOException;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.reader.RecordReader;

/** The sdk engine: Paimon's own reader. Its rows are copied to pages, and numbered as they come. */
final class SdkRows implements BatchReader<RowBatch>, RowBatch {
    private final RecordReader<InternalRow> reader;
    private final Function<DataGetters, ColumnRow> view;
    private final RowEncoder encoder;
    private final RowPage page;
    private final boolean keepsKinds;
    private @Nullable RecordReader.RecordIterator<InternalRow> batch;
    private long first;
    private boolean ended;

    /**
     * @param keepsKinds whether the rows are those of a changelog. Others are given as inserts.
     */
    SdkRows(RecordReader<InternalRow> reader, RowType read, RowType wanted, boolean keepsKinds) {
        this.keepsKinds = keepsKinds;
        this.reader = reader;
        this.view = PaimonRows.INSTANCE.view(read, wanted);
        this.encoder = new RowEncoder(wanted);
        this.page = encoder.newPage();
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        first += page.size();
        page.clear();
        while (!ended && !page.isFull()) {
            if (batch == null) {
                batch = reader.readBatch();
                ended = batch == null;
                continue;
            }
            InternalRow row = batch.next();
            if (row == null) {
                batch.releaseBatch();
                batch = null;
            } else {
                ColumnRow shown = view.apply(row);
                if (keepsKinds) {
                    shown.setRowKind(RowKind.fromByteValue(row.getRowKind().toByteValue()));
                }
                encoder.append(shown, page);
            }
        }
        return page.size() > 0 ? this : null;
    }

    @Override
    public long position(int index) {
        return first + index;
    }

    @Override
    public int size() {
        return page.size();
    }

    @Override
    public RowData row(int index) {
        return page.row(index);
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
