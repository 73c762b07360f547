package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.util.function.IntPredicate;
import org.apache.flink.table.types.logical.RowType;

/** One pass over the keys of a tail, which marks its deletions and the rows that it replaces. */
final class TailKeyScan {
    /** The tail's rows are newer than all of the lake's. Among them, the later one wins. */
    private static final long SEQUENCE = Long.MAX_VALUE;

    private final NewestVersions versions;
    private final Bitmap dead;
    private final RowEncoder encoder;
    private final RowPage keys;
    private long number;

    /**
     * @param first the number of the tail's first row
     */
    TailKeyScan(RowType columns, long first, RowType key, NewestVersions versions, Bitmap dead) {
        this.number = first;
        this.versions = versions;
        this.dead = dead;
        this.encoder = new RowEncoder(key, RowTypes.indexes(columns, key.getFieldNames()));
        this.keys = encoder.newPage();
    }

    /** Takes the next rows. */
    void accept(RowBatch page, IntPredicate isDeletion) throws IOException {
        keys.clear();
        for (int i = 0; i < page.size(); i++) {
            encoder.append(page.row(i), keys);
        }
        versions.expect(keys);
        for (int i = 0; i < page.size(); i++, number++) {
            versions.contend(keys, i, SEQUENCE, number);
            if (isDeletion.test(i)) {
                dead.set(number);
            }
        }
    }
}
