package io.lakeseam.flink.parquet.write;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * A memory budget for the open row groups of some files. When it is spent, the largest is written.
 */
@Internal
public final class RowGroupMemory {
    private final long budget;
    private final List<ColumnarFileWriter> files = new ArrayList<>();

    public RowGroupMemory(long budget) {
        this.budget = budget;
    }

    void opened(ColumnarFileWriter file) {
        files.add(file);
    }

    void closed(ColumnarFileWriter file) {
        files.remove(file);
    }

    void enforce() throws IOException {
        while (files.stream().mapToLong(ColumnarFileWriter::heldBytes).sum() > budget) {
            Collections.max(files, Comparator.comparingLong(ColumnarFileWriter::heldBytes))
                    .endRowGroup();
        }
    }
}
