package io.lakeseam.flink.paimon.repair;

import java.io.IOException;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.KeyValue;
import org.apache.paimon.mergetree.WriteBuffer.KvConsumer;
import org.apache.paimon.table.FileStoreTable;

/** Merges the new versions of a key into two records, where one would give a wrong row later. */
@Internal
public interface SplittingMerge {
    /** Null for a table whose versions of a key can always be merged into one record. */
    static @Nullable SplittingMerge of(FileStoreTable table) {
        return Removals.areSet(table.options()) ? new Removals(table) : CountLimits.of(table);
    }

    /** The second record, if any, belongs in a file of its own. Each is valid during its call. */
    void merge(List<KeyValue> versions, KvConsumer first, KvConsumer second) throws IOException;
}
