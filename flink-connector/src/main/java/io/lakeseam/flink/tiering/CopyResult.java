package io.lakeseam.flink.tiering;

import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.util.SerializedThrowable;
import org.apache.fluss.metadata.TableBucket;

/** What has become of a {@link CopyTask}. One that has failed has no files. */
final class CopyResult implements SourceEvent {
    private static final long serialVersionUID = 1L;

    final long id;

    /** The buckets that have moved at all. */
    final HashMap<TableBucket, SeamRegister.Position> reached;

    final long rows;
    final @Nullable SerializedThrowable failure;
    private final byte[] files;

    CopyResult(
            long id, Map<TableBucket, SeamRegister.Position> reached, long rows, FileChanges files)
            throws IOException {
        this.id = id;
        this.reached = new HashMap<>(reached);
        this.rows = rows;
        this.files = files.toBytes();
        this.failure = null;
    }

    CopyResult(long id, Throwable failure) {
        this.id = id;
        this.reached = new HashMap<>();
        this.rows = 0;
        this.files = new byte[0];
        this.failure = new SerializedThrowable(failure);
    }

    static FileChanges files(List<CopyResult> results) throws IOException {
        List<FileChanges> parts = new ArrayList<>();
        for (CopyResult result : results) {
            if (result.failure == null) {
                parts.add(FileChanges.fromBytes(result.files));
            }
        }
        return FileChanges.concat(parts);
    }
}
