package io.lakeseam.flink.scan.mask;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * Which rows of a key table's bucket are dead: replaced by a newer version, or deletions.
 *
 * <p>Nothing is sorted or merged. Every row has a number: the lake parts' rows come first, and then
 * the tail's in offset order. One pass over the tail and over the lake's key columns marks the dead
 * numbers. The other columns can then be read in any order and with any filter.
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

    /** Marks the tail and the parts from {@code firstPart} on. Earlier ones are not read again. */
    public void build(int firstPart, SpillSpace space, TaskMemory.Budget budget)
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
        try (NewestVersions versions = new NewestVersions(space, budget, dead.numbers)) {
            if (folds) {
                long first = dead.first(parts.size());
                tail.fetch(
                        new TailKeyScan(tail.fetched(), first, key, versions, dead.numbers)
                                ::accept);
            }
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
            versions.finish();
        }
    }

    private void addPart(int index, RowType key, Filter keyFilter, NewestVersions versions) {
        LakePart part = work.parts().get(index);
        FloatFields floats =
                new FloatFields(key, input.mergesSignedZeros() ? key.getFieldNames() : List.of());
        KeyColumnScan keys =
                new KeyColumnScan(part, dead.first(index), key, floats, versions, dead.numbers);
        input.readKeys(part, keyFilter, keys.needsVersions(), keys::accept);
        keys.finish();
    }

    /** The filter to read a part's rows with, so that their positions are the ones marked here. */
    public Filter filter(LakePart part) {
        return part.hasFilePositions() ? filter : mergeFilter;
    }

    /** Whether a row is dead. The tail counts as the part after the last. */
    public boolean isDead(int part, long position) {
        return dead.contains(part, position);
    }
}
