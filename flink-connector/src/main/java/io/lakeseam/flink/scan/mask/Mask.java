package io.lakeseam.flink.scan.mask;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.HeapCache;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Which rows of a key table's bucket are dead: replaced by a newer version, or deletions.
 *
 * <p>Nothing is sorted or merged. Every row has a number: the lake parts' rows come first, and then
 * the tail's in offset order. One pass over the tail and over the lake's key columns marks the dead
 * numbers. The other columns can then be read in any order and with any filter.
 *
 * <p>A row that is dead stays dead as the tail grows. So a later query can take the marks over, and
 * look only for the rows that its new keys replace.
 */
@Internal
public final class Mask {
    private final BucketWork work;
    private final MaskInput input;
    private final TailRows tail;
    private final Filter filter;
    private final DeadRows dead;

    /**
     * A merged part's positions count the rows that its filter lets through, so the pass over its
     * keys and the read of its rows need the same filter.
     */
    private Filter mergeFilter;

    public Mask(BucketWork work, MaskInput input, TailRows tail, Filter filter) {
        this.work = work;
        this.input = input;
        this.tail = tail;
        this.filter = filter;
        this.dead = new DeadRows(work.parts());
        this.mergeFilter = filter;
    }

    /**
     * Marks the tail and the parts from {@code firstPart} on. Earlier ones are not read again.
     *
     * @param cache where marks are kept between queries, or null
     */
    public void build(
            int firstPart, SpillSpace space, TaskMemory.Budget budget, @Nullable HeapCache cache)
            throws IOException {
        Tail range = work.tail();
        boolean folds =
                range != null && !range.isEmpty() && work.use() != BucketWork.TailUse.REPLAY;
        List<LakePart> parts = work.parts();
        if (!folds && parts.stream().noneMatch(part -> part.contends() || part.hasRetractions())) {
            return;
        }
        RowType key = input.key();
        // A filter on the key is safe, since it skips all versions of a key.
        Filter keyFilter = filter.only(key.getFieldNames());
        mergeFilter = keyFilter.only(tail.columns.getFieldNames());
        CachedTail cached = tail instanceof CachedTail ? (CachedTail) tail : null;
        // Rows that a filter skips count as dead, so only marks made without one serve other
        // queries.
        boolean lasts =
                firstPart == 0
                        && keyFilter.isAll()
                        && (cached != null || !folds)
                        && parts.stream().allMatch(LakePart::hasFilePositions);
        KeptMarks kept = cache == null || !lasts ? null : new KeptMarks(cache, parts, key, cached);
        OptionalInt marked = kept == null ? OptionalInt.empty() : kept.restore(dead.numbers);
        if (marked.isPresent() && (cached == null || marked.getAsInt() == cached.end().rows)) {
            return;
        }
        try (NewestVersions versions = new NewestVersions(space, budget, dead.numbers)) {
            if (marked.isPresent()) {
                markReplaced(
                        requireNonNull(cached),
                        marked.getAsInt(),
                        versions,
                        requireNonNull(cache),
                        budget.safeLimit());
            } else {
                if (folds) {
                    tail.contend(tailKeys(0, key, versions));
                }
                markLake(firstPart, key, keyFilter, versions);
            }
            versions.finish();
        }
        if (kept != null) {
            kept.save(dead.numbers);
        }
    }

    private TailKeyScan tailKeys(int firstRow, RowType key, NewestVersions versions) {
        long first = dead.first(work.parts().size()) + firstRow;
        return new TailKeyScan(tail.fetched(), first, key, versions, dead.numbers);
    }

    private void markLake(int firstPart, RowType key, Filter keyFilter, NewestVersions versions) {
        List<LakePart> parts = work.parts();
        boolean hasTail = !versions.isEmpty();
        Set<Integer> groupsLeft =
                parts.stream()
                        .skip(firstPart)
                        .filter(LakePart::emits)
                        .map(LakePart::group)
                        .collect(toSet());
        Set<Integer> contested =
                parts.stream().filter(LakePart::contends).map(LakePart::group).collect(toSet());
        for (int i = 0; i < parts.size(); i++) {
            if (parts.get(i).contends() && groupsLeft.contains(parts.get(i).group())) {
                addPart(i, key, keyFilter, versions);
            }
        }
        for (int i = firstPart; i < parts.size(); i++) {
            LakePart part = parts.get(i);
            if (!part.contends()
                    && (hasTail || contested.contains(part.group()) || part.hasRetractions())) {
                addPart(i, key, part.hasFilePositions() ? keyFilter : mergeFilter, versions);
            }
        }
    }

    /** Marks what the tail's rows from {@code firstNew} on replace, in the lake and in the tail. */
    private void markReplaced(
            CachedTail cached,
            int firstNew,
            NewestVersions versions,
            HeapCache cache,
            long maxBytes)
            throws IOException {
        RowType key = input.key();
        cached.contend(tailKeys(firstNew, key, versions), firstNew);
        int parts = work.parts().size();
        cached.rows(key, 0, firstNew)
                .forEach(keyScan(false, false, parts, key, versions)::probeAll);
        long[] firsts = PackedKeys.takes(key) ? cached.firstKeyColumn(firstNew) : null;
        for (int i = 0; i < parts; i++) {
            LakePart part = work.parts().get(i);
            if (!part.emits()) {
                continue;
            }

            ThrowingConsumer<RowBatch, IOException> probe =
                    keyScan(false, false, i, key, versions)::probeAll;
            Optional<PackedKeys> packed =
                    firsts == null ? Optional.empty() : PackedKeys.of(part, input, cache, maxBytes);
            if (firsts != null && packed.isPresent()) {
                packed.get().forCandidates(firsts, key, probe);
            } else {
                input.readKeys(part, Filter.ALL, false, probe);
            }
        }
    }

    private void addPart(int index, RowType key, Filter keyFilter, NewestVersions versions) {
        LakePart part = work.parts().get(index);
        KeyColumnScan keys = keyScan(part.contends(), part.hasRetractions(), index, key, versions);
        input.readKeys(part, keyFilter, keys.needsVersions(), keys::accept);
        keys.finish(part.rows());
    }

    private KeyColumnScan keyScan(
            boolean contends, boolean retracts, int part, RowType key, NewestVersions versions) {
        FloatFields floats =
                new FloatFields(key, input.mergesSignedZeros() ? key.getFieldNames() : List.of());
        return new KeyColumnScan(
                contends, retracts, dead.first(part), key, floats, versions, dead.numbers);
    }

    /** The filter to read a part's rows with, so that their positions are the ones marked here. */
    public Filter filter(LakePart part) {
        return part.hasFilePositions() ? filter : mergeFilter;
    }

    /** Drops the dead rows from some rows of a lake part. */
    public void dropDead(int part, Selection rows) {
        dead.drop(part, rows);
    }

    /** The same for rows of the tail, whose batch begins with the tail's row {@code first}. */
    public void dropDeadFromTail(long first, Selection rows) {
        dead.dropFromTail(first, rows);
    }

    /** Whether a row is dead. The tail counts as the part after the last. */
    public boolean isDead(int part, long position) {
        return dead.contains(part, position);
    }
}
