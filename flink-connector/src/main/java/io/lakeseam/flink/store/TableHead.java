package io.lakeseam.flink.store;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.TieredLake;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * What a table's store reports at one moment: the frozen table, its seams and its live partitions.
 */
@Internal
public final class TableHead {
    public final FrozenTable table;

    /**
     * Each bucket's seam. Without a lake snapshot there are none. A log table keeps the seams of
     * dropped partitions.
     */
    public final Map<TableBucket, Long> seams;

    /**
     * The id of each partition that has a log, by name. A Fluss table without partitions has one,
     * named "" with a null id.
     */
    public final Map<String, Long> partitionIds;

    /** The past time that is wanted, if any. */
    public final OptionalLong asOf;

    /** Whether rows were tiered into a lake that has been dropped since. */
    public final boolean lostItsLake;

    private final @Nullable LakeseamException lakeFault;

    TableHead(
            FrozenTable table, LakeSeams lake, Map<String, Long> partitionIds, OptionalLong asOf) {
        this.asOf = asOf;
        this.table = table;
        this.seams = lake.seams;
        this.lostItsLake = lake.isLost;
        this.lakeFault = lake.fault;
        this.partitionIds = Collections.unmodifiableMap(new TreeMap<>(partitionIds));
    }

    /**
     * Fails if the table's rows need a lake that cannot be read. Its log alone can still be read.
     */
    public void checkLake() {
        if (lakeFault != null) {
            throw lakeFault;
        }
    }

    /**
     * Picks the partitions whose tiered rows the lake may have expired, from live partitions of a
     * key table. Fluss still has these rows, so they are read from Fluss.
     */
    public Set<String> doubtedInLake(StoredTable store, Collection<String> names) {
        FrozenLake lake = table.lake();
        if (lake == null
                || !table.layout().hasPrimaryKey()
                || table.layout().partitionKey().isEmpty()) {
            return Set.of();
        }
        Set<Long> tiered =
                seams.keySet().stream().map(TableBucket::getPartitionId).collect(toSet());
        List<String> suspects =
                names.stream()
                        .filter(name -> tiered.contains(partitionIds.get(name)))
                        .collect(toList());
        return suspects.isEmpty()
                ? Set.of()
                : new TieredLake(store.lake()).mayLackRowsOf(store.snapshot(lake), suspects);
    }
}
