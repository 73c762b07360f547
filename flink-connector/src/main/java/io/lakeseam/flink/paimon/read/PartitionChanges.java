package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.source.ScanMode;

/**
 * Which partitions of a Fluss table's lake may have had changes in a range of times. A key table's
 * data files keep only each key's last row, so they are looked at only if a round's changelog files
 * are gone.
 */
@Internal
public final class PartitionChanges {
    private final long afterMillis;
    private final long untilMillis;
    private final Map<String, List<Trace>> traces = new HashMap<>();

    /** The range is {@code (afterMillis, untilMillis]}. */
    public PartitionChanges(
            PaimonTable lake,
            LakeTimes times,
            Snapshot newest,
            long afterMillis,
            long untilMillis) {
        this.afterMillis = afterMillis;
        this.untilMillis = untilMillis;
        boolean keyed = !lake.unwrap().primaryKeys().isEmpty();
        boolean hasEveryRound = keyed;
        for (long id = newest.id(); hasEveryRound && id >= Snapshot.FIRST_SNAPSHOT_ID; id--) {
            Snapshot commit = lake.snapshots().withChanges(id).orElse(null);
            if (commit == null || RecordFiles.lacksItsChangelog(commit)) {
                hasEveryRound = false;
            } else if (TieredLake.isRound(commit)
                    && !addRound(times, commit)
                    && commit.timeMillis() <= afterMillis) {
                break;
            }
        }
        if (!hasEveryRound) {
            times.files(newest, ScanMode.ALL)
                    .forEach(
                            (bucket, files) ->
                                    files.forEach(
                                            file ->
                                                    add(
                                                            bucket,
                                                            times.stamps(file),
                                                            file.creationTimeEpochMillis(),
                                                            keyed)));
        }
    }

    /** Returns whether the round has a record from after the range's start. */
    private boolean addRound(LakeTimes times, Snapshot round) {
        boolean any = false;
        for (Map.Entry<Map.Entry<String, Integer>, List<DataFileMeta>> bucket :
                times.files(round, ScanMode.CHANGELOG).entrySet()) {
            for (DataFileMeta file : bucket.getValue()) {
                any |= add(bucket.getKey(), times.stamps(file), round.timeMillis(), false);
            }
        }
        return any;
    }

    /**
     * @param committedMillis stands in for the stamps that the rows of a KV snapshot lack
     * @param mayHideEarlier whether its rows may have replaced earlier ones that no round shows
     */
    private boolean add(
            Map.Entry<String, Integer> bucket,
            FileStamps file,
            long committedMillis,
            boolean mayHideEarlier) {
        long last = file.last == FileStamps.UNKNOWN ? committedMillis : file.last;
        if (last <= afterMillis || file.isBackfilled()) {
            return false;
        }
        if (mayHideEarlier || file.first <= untilMillis) {
            traces.computeIfAbsent(bucket.getKey(), name -> new ArrayList<>())
                    .add(new Trace(file, file.first == FileStamps.UNKNOWN ? last : file.first));
        }
        return true;
    }

    /** The names of all such partitions. */
    public Set<String> names() {
        return Set.copyOf(traces.keySet());
    }

    /** Whether some of a partition's changes in the range may be from before a time. */
    public boolean mayPrecede(String partition, long millis) {
        return traces.getOrDefault(partition, List.of()).stream()
                .anyMatch(trace -> trace.millis < millis);
    }

    /** The same for the files that have only one bucket's rows. */
    public boolean mayPrecede(String partition, int bucket, long millis) {
        return traces.getOrDefault(partition, List.of()).stream()
                .anyMatch(
                        trace ->
                                trace.file.firstBucket == bucket
                                        && trace.file.lastBucket == bucket
                                        && trace.millis < millis);
    }

    private static final class Trace {
        final FileStamps file;
        final long millis;

        Trace(FileStamps file, long millis) {
            this.file = file;
            this.millis = millis;
        }
    }
}
