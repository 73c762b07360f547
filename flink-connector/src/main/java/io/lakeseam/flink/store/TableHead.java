package io.lakeseam.flink.store;

import java.util.Collections;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * What a table's store reports at one moment: the frozen table, its seams and its live partitions.
 */
@Internal
public final class TableHead {
    public final FrozenTable table;
    public final Map<TableBucket, Long> seams;

    /**
     * The id of each partition that has a log, by name. A Fluss table without partitions has one,
     * named "" with a null id.
     */
    public final Map<String, Long> partitionIds;

    /** The past time that is wanted, if any. */
    public final OptionalLong asOf;

    TableHead(
            FrozenTable table,
            Map<TableBucket, Long> seams,
            Map<String, Long> partitionIds,
            OptionalLong asOf) {
        this.asOf = asOf;
        this.table = table;
        this.seams = Map.copyOf(seams);
        this.partitionIds = Collections.unmodifiableMap(new TreeMap<>(partitionIds));
    }
}
