package io.lakeseam.flink.paimon.read;

import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.DelegatedFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.InnerTableRead;

/** A key table for Paimon's source, whose splits of a diff are read by {@link DiffRead}. */
@Internal
public final class DiffTable extends DelegatedFileStoreTable {
    private static final long serialVersionUID = 1L;

    private final Snapshot start;
    private final Snapshot end;

    public DiffTable(FileStoreTable table, Snapshot start, Snapshot end) {
        super(table);
        this.start = start;
        this.end = end;
    }

    @Override
    public InnerTableRead newRead() {
        return new DiffRead(wrapped, start, end);
    }

    @Override
    public FileStoreTable copy(Map<String, String> options) {
        return new DiffTable(wrapped.copy(options), start, end);
    }

    @Override
    public FileStoreTable copy(TableSchema schema) {
        return new DiffTable(wrapped.copy(schema), start, end);
    }

    @Override
    public FileStoreTable copyWithoutTimeTravel(Map<String, String> options) {
        return new DiffTable(wrapped.copyWithoutTimeTravel(options), start, end);
    }

    @Override
    public FileStoreTable copyWithLatestSchema() {
        return new DiffTable(wrapped.copyWithLatestSchema(), start, end);
    }

    @Override
    public FileStoreTable switchToBranch(String branch) {
        throw new UnsupportedOperationException("A diff's snapshots are those of one branch.");
    }
}
