package io.lakeseam.flink.lake;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.read.LakeTimes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/**
 * The seams that go with a read of a lake that has deletion vectors. Such a read skips level 0, so
 * a bucket's seam is the one from before its oldest round that has not been compacted.
 */
final class ReadableSeams {
    final Map<TableBucket, Long> offsets;

    /** The oldest round whose seams were needed, or {@link SeamRegister#KEEP_ALL}. */
    final long oldestRound;

    /**
     * @param tiered what had been tiered at the snapshot
     * @param before the seams of the last readable snapshot, which never go too far
     */
    ReadableSeams(
            FlussTable fluss,
            PaimonTable lake,
            Snapshot snapshot,
            Map<TableBucket, Long> tiered,
            Map<TableBucket, Long> before) {
        this.offsets = new HashMap<>(tiered);
        Map<TableBucket, Long> hidden = hiddenFrom(fluss, lake, snapshot);
        SeamRegister register = new SeamRegister(fluss);
        long id = snapshot.id() + 1;
        while (!hidden.isEmpty()) {
            Optional<Snapshot> round =
                    new TieredLake(lake)
                            .newest(id - 1, 0, any -> TieredLake.seamsFileOf(any).isPresent());
            if (round.isEmpty()) {
                break;
            }
            id = round.get().id();
            register.at(id).ifPresent(then -> takeThoseBefore(hidden, then));
        }
        for (TableBucket bucket : hidden.keySet()) {
            offsets.compute(bucket, (same, seam) -> before.get(bucket));
        }
        this.oldestRound = hidden.isEmpty() ? id : SeamRegister.KEEP_ALL;
    }

    /** A dropped partition is left out, as it has no log to go on from. */
    private static Map<TableBucket, Long> hiddenFrom(
            FlussTable fluss, PaimonTable lake, Snapshot snapshot) {
        Map<String, Long> live = fluss.partitionIds();
        Map<TableBucket, Long> hidden = new HashMap<>();
        new LakeTimes(lake, snapshot)
                .hiddenFrom()
                .forEach(
                        (bucket, offset) -> {
                            if (live.containsKey(bucket.getKey())) {
                                Long partition = live.get(bucket.getKey());
                                hidden.put(
                                        new TableBucket(fluss.id(), partition, bucket.getValue()),
                                        offset);
                            }
                        });
        return hidden;
    }

    /**
     * Gives each bucket an earlier round's seam, if none of its hidden changes lies before that.
     */
    private void takeThoseBefore(Map<TableBucket, Long> hidden, Map<TableBucket, Long> then) {
        for (TableBucket bucket : List.copyOf(hidden.keySet())) {
            Long seam = then.get(bucket);
            if (seam == null || seam <= requireNonNull(hidden.get(bucket))) {
                hidden.remove(bucket);
                offsets.compute(bucket, (same, tiered) -> seam);
            }
        }
    }

    /**
     * Whether Fluss's union read of a key table would lack rows with these seams. As soon as the
     * table has a readable snapshot, it reads a bucket without a seam from the start of its log.
     */
    static boolean wouldLoseRows(FlussTable fluss, Map<TableBucket, Long> seams) {
        List<TableBucket> seamless = new ArrayList<>(fluss.buckets(fluss.partitionIds().values()));
        seamless.removeIf(seams::containsKey);
        return LogOffsets.earliest(fluss, seamless).values().stream().anyMatch(first -> first > 0);
    }
}
