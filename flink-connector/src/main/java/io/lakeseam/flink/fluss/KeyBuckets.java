package io.lakeseam.flink.fluss;

import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.bucketing.BucketingFunction;
import org.apache.fluss.metadata.DataLakeFormat;
import org.apache.fluss.row.encode.KeyEncoder;

/** Gives the bucket of a key, by hashing it as Fluss's writers do. Not thread-safe. */
@Internal
public final class KeyBuckets implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowType keyType;
    private final org.apache.fluss.types.RowType stored;
    private final @Nullable DataLakeFormat format;
    private transient @Nullable KeyEncoder encoder;

    public KeyBuckets(FlussTable table, TableLayout layout) {
        this.keyType = RowTypes.select(layout.rowType(), layout.bucketKey());
        this.stored =
                table.schema((int) layout.schemaId()).getRowType().project(layout.bucketKey());
        this.format = table.lakeFormat();
    }

    /** The columns of the bucket key. */
    public RowType keyType() {
        return keyType;
    }

    public int bucketOf(RowData key, int bucketCount) {
        if (encoder == null) {
            encoder = KeyEncoder.ofBucketKeyEncoder(stored, keyType.getFieldNames(), format);
        }
        return BucketingFunction.of(format)
                .bucketing(encoder.encodeKey(FlussRows.toFluss(key, keyType)), bucketCount);
    }
}
