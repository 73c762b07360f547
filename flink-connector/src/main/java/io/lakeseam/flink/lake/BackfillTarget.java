package io.lakeseam.flink.lake;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.LogValues;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;

/** The Fluss table whose lake a statement backfills, and the rules of what it may write there. */
@Internal
public final class BackfillTarget implements Serializable {
    private static final long serialVersionUID = 1L;

    final TableLocation location;
    final long tableId;

    /** The stamp of all of its rows. */
    final long stampMillis = System.currentTimeMillis();

    private final TableLayout layout;
    private final @Nullable String mergeEngine;

    /** Looks the table up, and refuses one that takes no backfill. */
    public BackfillTarget(TableLocation location) {
        this.location = location;
        try (StoredTable store = StoredTable.open(location)) {
            FlussTable fluss = store.log();
            checkTiered(fluss);
            this.tableId = fluss.id();
            this.layout = fluss.layout();
            this.mergeEngine = fluss.storedOptions().get("table.merge-engine");
            // This refuses a user who may not write the lake.
            store.lakeForWriting();
        }
        if (layout.hasPrimaryKey() && layout.partitionKey().isEmpty()) {
            throw refuse(
                    "Cannot backfill %s: Fluss has all buckets of a key table without partitions, and its lookups and deletions would miss the rows. Insert into the table itself.",
                    location);
        }
    }

    void checkTiered(FlussTable fluss) {
        if (!fluss.isTiered()) {
            throw refuse(
                    "Cannot backfill %s: it is not being tiered. Set table.datalake.enabled to true.",
                    location);
        }
    }

    /**
     * The lake as the statement's writers see it. They leave compactions to others, unless a read
     * would skip their files without one.
     */
    public SinkTable forWriters(PaimonTable lake, Map<String, String> given, boolean overwrites) {

        for (Map.Entry<String, String> option : given.entrySet()) {
            if (!LakeOptions.mayChange(option.getKey(), option.getValue())
                    && !option.getKey().equals(CoreOptions.DYNAMIC_PARTITION_OVERWRITE.key())) {
                throw refuse(
                        "Cannot backfill %s with the option '%s': its lake could hold other rows than the table. Remove that option.",
                        location, option.getKey());
            }
        }
        new TieredLake(lake).checkKeepsRows(Set.of());

        Map<String, String> options = new HashMap<>();
        options.put("write-only", Boolean.toString(!skipsLevel0(lake)));
        if (skipsLevel0(lake)) {
            options.put("deletion-vectors.enabled", "false");
            options.put("full-compaction.delta-commits", "1");
        }
        if (overwrites) {
            // Paimon commits no changelog with an overwrite, and would leave its files behind.
            options.put("changelog-producer", "none");
        }
        return SinkTable.ofLake(lake, options);
    }

    /** Refuses a table whose rows Fluss merges, unless the statement has said that none need it. */
    public void checkMergeEngine(@Nullable String hinted) {
        if (hinted == null ? mergeEngine != null : !hinted.equalsIgnoreCase("deduplicate")) {
            throw refuse(
                    "Cannot backfill %s with the merge engine '%s': its lake keeps the last row of each key. Merge the rows in the query, and say so with the hint 'merge-engine' = 'deduplicate'.",
                    location, requireNonNullElse(hinted, "" + mergeEngine));
        }
    }

    /** Whether a read of the lake leaves out the files that have not been compacted. */
    static boolean skipsLevel0(PaimonTable lake) {
        return lake.layout().hasPrimaryKey() && lake.unwrap().coreOptions().batchScanSkipLevel0();
    }

    /** Marks rows of the lake's type as backfilled: they have no bucket and no offset. */
    public RowPage mark(SinkTable lake, RowPage rows) {
        return new LogValues(lake.layout().rowType())
                .withoutOffsets(rows, LogValues.NONE, stampMillis);
    }

    /**
     * Refuses at once what the commit would refuse, as far as the statement names its partitions.
     *
     * @param spec values for some partition columns
     */
    public void checkNamed(Map<String, String> spec, boolean overwrites) {
        if (spec.size() == layout.partitionKey().size()) {
            try (StoredTable store = StoredTable.open(location)) {
                Set<String> live = store.log().partitionIds().keySet();
                live.stream()
                        .filter(name -> matches(name, spec))
                        .forEach(name -> check(name, live, overwrites));
            }
        }
    }

    /** Whether a partition has the values that a PARTITION clause gives. */
    boolean matches(String partition, Map<String, String> spec) {
        RowType type = layout.partitionType();
        List<String> parts = PartitionNames.parts(partition);
        return spec.entrySet().stream()
                .allMatch(
                        value -> {
                            int field = type.getFieldIndex(value.getKey());
                            return PartitionNames.respell(value.getValue(), type.getTypeAt(field))
                                    .filter(parts.get(field)::equals)
                                    .isPresent();
                        });
    }

    /** Whether a PARTITION clause names one partition. */
    boolean isWhole(Map<String, String> spec) {
        return spec.size() == layout.partitionKey().size();
    }

    /** Refuses a partition that the statement may not change. */
    void check(String partition, Set<String> live, boolean overwrites) {
        if (!layout.partitionKey().isEmpty() && !PartitionNames.canBeOfFluss(partition, layout)) {
            throw refuse(
                    "Cannot backfill partition %s of %s: Fluss has no partitions with a NULL or a $ in a value, so its reads would fail on that one. Nothing was written. Change those rows, or filter them out.",
                    partition, location);
        }
        if (!live.contains(partition)) {
            return;
        }
        if (partition.isEmpty() && overwrites) {
            throw refuse(
                    "Cannot overwrite the lake of %s: it has no partitions, and the rows that were tiered would be lost. Use INSERT INTO.",
                    location);
        }
        if (overwrites) {
            throw refuse(
                    "Cannot overwrite partition %s in the lake of %s: Fluss has that partition, and its seams say what the lake holds. Nothing was written. Leave it out, or drop it from Fluss once it is tiered.",
                    partition, location);
        }
        if (layout.hasPrimaryKey()) {
            throw refuse(
                    "Cannot backfill partition %s of %s: Fluss has that partition of this key table, and its lookups and deletions would miss the rows. Nothing was written. Insert those rows into the table itself.",
                    partition, location);
        }
    }

    @Override
    public String toString() {
        return location.toString();
    }
}
