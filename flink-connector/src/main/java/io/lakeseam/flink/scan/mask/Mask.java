package io.lakeseam.flink.scan.mask;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Which rows of a key table's bucket are dead: replaced by a newer version, or deletions.
 *
 * <p>Nothing is sorted or merged. Every row has a number: the lake parts' rows come first, and then
 * the tail's in offset order. One pass over the tail and over the lake's key columns marks the dead
 * numbers. The other columns can then be read in any order and with any filter.
 */
@Internal
public final class Mask implements Closeable {
    /** The tail's rows are newer than all of the lake's. Among them, the later one wins. */
    private static final long TAIL_SEQUENCE = Long.MAX_VALUE;

    private final MaskInput input;
    private final Filter filter;
    private final SpillSpace space;
    private final long memory;
    private final BucketWork work;
    private final Bitmap dead = new Bitmap();
    private final long[] firstNumbers;
    private final PageStore tail;
    private RowType tailColumns;
    private Filter mergeFilter;
    private long tailRows;
    private long kvRows;

    public Mask(
            BucketWork work,
            MaskInput input,
            RowType columns,
            Filter filter,
            SpillSpace space,
            long memory) {
        this.input = input;
        this.filter = filter;
        this.space = space;
        this.memory = memory;
        this.work = work;
        this.firstNumbers = new long[work.parts().size() + 1];
        for (int i = 0; i < work.parts().size(); i++) {
            firstNumbers[i + 1] = firstNumbers[i] + work.parts().get(i).rows();
        }
        this.tail = new PageStore(space, memory / 2);
        this.tailColumns = columns;
        this.mergeFilter = filter;
    }

    /** Marks the tail and the parts from {@code firstPart} on. Earlier ones are not read again. */
    public void build(int firstPart) throws IOException {
        Tail range = work.tail();
        boolean folds =
                range != null && !range.isEmpty() && work.use() != BucketWork.TailUse.REPLAY;
        List<LakePart> parts = work.parts();
        if (!folds && parts.stream().noneMatch(part -> part.contends() || part.hasRetractions())) {
            return;
        }
        RowType key = input.key();
        // A merged part's positions count the rows that its filter lets through, so both passes
        // over it need the same filter.
        Filter keyFilter = filter.only(key.getFieldNames());
        mergeFilter = keyFilter.only(tailColumns.getFieldNames());
        try (NewestVersions versions = new NewestVersions(space, memory / 2, dead)) {
            if (folds) {
                addTail(requireNonNull(range), key, versions);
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

    private void addTail(Tail range, RowType key, NewestVersions versions) throws IOException {
        List<RowType.RowField> fields =
                new ArrayList<>(
                        work.use() == BucketWork.TailUse.FOLD
                                ? tailColumns.getFields()
                                : List.of());
        List<String> names = fields.stream().map(RowType.RowField::getName).collect(toList());
        key.getFields().stream()
                .filter(field -> !names.contains(field.getName()))
                .forEach(fields::add);
        tailColumns = new RowType(fields);
        RowEncoder keys = new RowEncoder(key, RowTypes.indexes(tailColumns, key.getFieldNames()));
        RowPage keyPage = keys.newPage();
        ThrowingConsumer<RowPage, IOException> add =
                page -> addTailPage(page, keys, keyPage, versions);
        if (range.hasKvSnapshot()) {
            input.readKvSnapshot(tailColumns, add);
        }
        kvRows = tailRows;
        input.readLog(tailColumns, add);
    }

    private void addTailPage(
            RowPage page, RowEncoder encoder, RowPage keys, NewestVersions versions)
            throws IOException {
        long first = firstNumbers[work.parts().size()];
        keys.clear();
        for (int i = 0; i < page.size(); i++) {
            encoder.append(page.row(i), keys);
        }
        versions.expect(keys);
        for (int i = 0; i < page.size(); i++, tailRows++) {
            RowData row = page.row(i);
            versions.contend(keys, i, TAIL_SEQUENCE, first + tailRows);
            if (row.getRowKind() == RowKind.DELETE) {
                dead.set(first + tailRows);
            }
            row.setRowKind(RowKind.INSERT);
        }
        if (work.use() == BucketWork.TailUse.FOLD) {
            tail.add(page);
        }
    }

    /**
     * Passes over a part's keys. A filter on the key is safe, since it skips all versions of a key.
     */
    private void addPart(int index, RowType key, Filter keyFilter, NewestVersions versions) {
        LakePart part = work.parts().get(index);
        FloatFields floats =
                new FloatFields(key, input.mergesSignedZeros() ? key.getFieldNames() : List.of());
        KeyColumnScan keys =
                new KeyColumnScan(part, firstNumbers[index], key, floats, versions, dead);
        input.readKeys(part, keyFilter, keys.needsVersions(), keys::accept);
        keys.finish();
    }

    /** The filter to read a part's rows with, so that their positions are the ones marked here. */
    public Filter filter(LakePart part) {
        return part.hasFilePositions() ? filter : mergeFilter;
    }

    /** Whether a row is dead. The tail counts as the part after the last. */
    public boolean isDead(int part, long position) {
        return dead.get(firstNumbers[part] + position);
    }

    /** The rows that Fluss gave, dead or not. They may have the key's columns after the scan's. */
    public PageStore tail() {
        return tail;
    }

    /** How many of the tail's first rows came from a KV snapshot. */
    public long kvRows() {
        return kvRows;
    }

    @Override
    public void close() throws IOException {
        tail.close();
    }
}
