package io.lakeseam.flink.fluss.log;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * Relates the offsets of some buckets to the times that Fluss stamped on them. It looks at the
 * records themselves, because Fluss's own answer is too low in a remote segment, and can be too
 * high after a restart.
 */
@Internal
public final class LogTimes implements AutoCloseable {
    /** The first stamp of a log that has no record. */
    public static final long NEVER = Long.MAX_VALUE;

    private final FlussTable table;
    private final Map<TableBucket, String> names;
    private final Map<TableBucket, Long> earliest;
    private final Map<TableBucket, Long> firstStamps = new HashMap<>();
    private final LogPoller poller;

    /**
     * Asks where the logs start.
     *
     * @param names names each bucket in errors
     */
    public LogTimes(FlussTable table, Map<TableBucket, String> names) {
        this.table = table;
        this.names = names;
        this.earliest = LogOffsets.earliest(table, names.keySet());
        this.poller = LogPoller.withoutColumns(table);
    }

    /** The first offset that the bucket's log still has. */
    public long earliest(TableBucket bucket) {
        return require(earliest, bucket);
    }

    /**
     * Each bucket's first retained offset that was stamped after a time, or else its end. It
     * refuses a time that the servers' clocks have not passed.
     */
    public Map<TableBucket, Long> firstAfter(long millis, Collection<TableBucket> buckets) {
        Map<TableBucket, Long> guesses = LogOffsets.at(table, buckets, millis + 1);
        // Asked second, so that no record that is still to come can be stamped within the time.
        Map<TableBucket, Long> ends = LogOffsets.latest(table, buckets);
        Map<TableBucket, TimeSearch> searches = new HashMap<>();
        for (TableBucket bucket : buckets) {
            long guess = require(guesses, bucket);
            long end = Math.max(guess, require(ends, bucket));
            searches.put(bucket, new TimeSearch(millis, guess, earliest(bucket), end));
        }
        return search(searches);
    }

    /**
     * As above, but each bucket has its own time, which must have passed, and a guess at its
     * offset.
     */
    public Map<TableBucket, Long> firstAfter(
            Collection<TableBucket> buckets,
            ToLongFunction<TableBucket> millis,
            ToLongFunction<TableBucket> guess) {
        Map<TableBucket, Long> ends = LogOffsets.latest(table, buckets);
        Map<TableBucket, TimeSearch> searches = new HashMap<>();
        for (TableBucket bucket : buckets) {
            long time = millis.applyAsLong(bucket);
            long end = require(ends, bucket);
            searches.put(
                    bucket, new TimeSearch(time, guess.applyAsLong(bucket), earliest(bucket), end));
        }
        return search(searches);
    }

    /** Runs the searches side by side, with one probe of each in a round. */
    private Map<TableBucket, Long> search(Map<TableBucket, TimeSearch> searches) {
        Map<TableBucket, Long> answers = new HashMap<>();
        while (answers.size() < searches.size()) {
            Map<TableBucket, Long> probes = new HashMap<>();
            searches.forEach(
                    (bucket, search) -> {
                        if (search.isDone()) {
                            answers.put(bucket, search.answer());
                        } else {
                            probes.put(bucket, search.nextProbe());
                        }
                    });
            probe(
                    probes,
                    (bucket, batch) ->
                            requireNonNull(searches.get(bucket))
                                    .found(batch.batchStart, batch.batchEnd, batch.commitTime));
        }
        return answers;
    }

    /**
     * When the first retained record of a bucket was stamped. The first call asks for all buckets.
     */
    public long firstStamp(TableBucket bucket) {
        if (firstStamps.isEmpty()) {
            Map<TableBucket, Long> probes = new HashMap<>();
            Map<TableBucket, Long> ends = LogOffsets.latest(table, names.keySet());
            for (TableBucket each : ends.keySet()) {
                firstStamps.put(each, NEVER);
                if (earliest(each) < require(ends, each)) {
                    probes.put(each, earliest(each));
                }
            }
            probe(probes, (each, batch) -> firstStamps.put(each, batch.commitTime));
        }
        return require(firstStamps, bucket);
    }

    private void probe(Map<TableBucket, Long> offsets, BiConsumer<TableBucket, LogChunk> found) {
        Map<String, TableBucket> open = new HashMap<>();
        offsets.forEach(
                (bucket, offset) -> {
                    String id = bucket.toString();
                    open.put(id, bucket);
                    poller.add(id, requireNonNull(names.get(bucket)), bucket, offset, offset + 1);
                });
        while (!open.isEmpty()) {
            LogChunk chunk = requireNonNull(poller.poll());
            TableBucket bucket = requireNonNull(open.remove(chunk.id()));
            if (chunk.dropped) {
                throw dropped(bucket);
            }
            found.accept(bucket, chunk);
        }
    }

    private long require(Map<TableBucket, Long> answers, TableBucket bucket) {
        return Optional.ofNullable(answers.get(bucket)).orElseThrow(() -> dropped(bucket));
    }

    private LakeseamException dropped(TableBucket bucket) {
        return Failures.unavailable(
                null,
                "Cannot read %s: its partition was dropped just now. Run the query again.",
                names.get(bucket));
    }

    @Override
    public void close() {
        poller.close();
    }
}
