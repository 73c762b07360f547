package io.lakeseam.flink.paimon.write.writer;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.RowDataRollingFileWriter;
import org.apache.paimon.operation.AbstractFileStoreWrite.WriterContainer;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.FileStorePathFactory;
import org.apache.paimon.utils.LongCounter;

/**
 * Writes an append table's files. The first few buckets write straight to an open file, and the
 * others buffer their rows.
 */
final class AppendFileWriters {
    /** About what an open file's pages and dictionaries take, for each column. */
    private static final long COLUMN_BYTES = 512 << 10;

    private final FileStoreTable table;
    private final CoreOptions options;
    private final FileFormat format;
    private final FileStorePathFactory paths;
    private final SpilledRuns runs;
    private final PaimonPageRow view;
    private long streamsLeft;

    AppendFileWriters(WriterSetup setup, FileStoreTable table, SpilledRuns runs) {
        int columns = table.rowType().getFieldCount();
        this.table = table;
        this.options = table.coreOptions();
        this.format = ColumnarFormat.sharing(options.toConfiguration(), setup.rowGroupMemory());
        this.paths =
                TableCopies.with(table, Map.of("file.format", ColumnarFormat.IDENTIFIER))
                        .store()
                        .pathFactory();
        this.runs = runs;
        this.view = new PaimonPageRow(columns);
        this.streamsLeft =
                options.useWriteBufferForAppend()
                        ? 0
                        : Math.min(
                                options.writeMaxWritersToSpill(),
                                Math.max(1, setup.rowGroupMemory() / (columns * COLUMN_BYTES)));
    }

    BucketBuffer newBuffer(BucketId id, WriterContainer<?> stock) {
        return new Buffer(id, stock);
    }

    private final class Buffer extends BucketBuffer {
        private final LongCounter sequence;
        private @Nullable RowDataRollingFileWriter open;

        Buffer(BucketId id, WriterContainer<?> stock) {
            super(id, stock, runs, 0);
            this.sequence = new LongCounter(stock.writer.maxSequenceNumber() + 1);
        }

        @Override
        void add(RowPage rows) throws IOException {
            if (open == null && streamsLeft > 0 && pages.isEmpty() && spilled.isEmpty()) {
                start();
            }
            if (open == null) {
                super.add(rows);
            } else {
                write(rows);
            }
        }

        private void start() {
            streamsLeft--;
            open =
                    PaimonCalls.appendFiles(
                            table,
                            format,
                            paths.createDataFilePathFactory(id.partition(), id.bucket()),
                            sequence);
        }

        private void write(RowPage rows) throws IOException {
            RowDataRollingFileWriter file = requireNonNull(open);
            for (int i = 0; i < rows.size(); i++) {
                file.write(view.at(rows, i));
            }
            Failures.checkInterrupted();
        }

        @Override
        void writeRun(SpilledRuns.Run run) throws IOException {
            for (RowPage page : pages) {
                run.add(page);
            }
        }

        @Override
        List<DataFileMeta> writeFiles() throws IOException {
            if (open == null && pages.isEmpty() && spilled.isEmpty()) {
                return List.of();
            }
            if (open == null) {
                start();
            }
            for (SpilledRuns.Run run : spilled) {
                run.read().forEach(this::write);
            }
            for (RowPage page : pages) {
                write(page);
            }
            RowDataRollingFileWriter file = requireNonNull(open);
            file.close();
            open = null;
            streamsLeft++;
            return file.result();
        }

        @Override
        public void close() throws Exception {
            if (open != null) {
                open.abort();
            }
            super.close();
        }
    }
}
