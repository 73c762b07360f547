package io.lakeseam.flink.join.hash;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.join.JoinType;
import java.io.IOException;
import java.util.BitSet;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;

/**
 * Matches the probe side's rows against a build table, and then gives the build rows that the
 * result has without a partner. It is its own batch, refilled on each call.
 */
final class HashProbe implements BatchReader<RowBatch>, RowBatch {
    private static final int BATCH_ROWS = 16384;

    /** A vector holds a copy of a build row's string for each of its matches in the batch. */
    private static final int BATCH_BYTES = 4 << 20;

    private static final int NONE = KeyIndex.NONE;

    final BuildTable table;

    private final MatchRules rules;
    private final JoinType type;
    private final JoinSide build;

    private final KeyIndex keyIndex;
    private final BatchReader<?> input;
    private final JoinKeys keys;
    private final JoinedRow view;
    private final @Nullable Bitmap matchedBefore;

    private final boolean marksBuild;
    private final boolean givesPairs;
    private final boolean givesUnmatched;
    private final boolean givesMatchedAlone;
    private final BitSet matchedBuild;

    private final int[] probeRows;
    private final int[] buildRows;
    private int[] picked = new int[0];
    private int size;

    private @Nullable RowBatch batch = new RowPage(0, 0);
    private int nextProbe;
    private long probeNumber;
    private int[] matches = new int[0];

    private int nextMatch = NONE;
    private int nextAlone;

    /**
     * @param matchedBefore the probe rows that earlier tables matched, if the build side takes
     *     several
     * @param lastTable whether a probe row that is still unmatched will stay so
     */
    HashProbe(
            MatchRules rules,
            BuildTable table,
            JoinInput probes,
            JoinedRow view,
            @Nullable Bitmap matchedBefore,
            boolean lastTable) {
        this.probeRows = new int[Math.max(1, Math.min(BATCH_ROWS, BATCH_BYTES / table.widest()))];
        this.buildRows = new int[probeRows.length];
        this.rules = rules;
        this.type = rules.type;
        this.build = rules.build;
        this.table = table;
        this.keyIndex = table.index();
        this.matchedBuild = table.matched;
        this.input = probes.source;
        this.keys = probes.keys;
        this.view = view;
        this.matchedBefore = matchedBefore;

        this.givesPairs = JoinSide.RIGHT.isInResult(type);
        this.givesUnmatched = lastTable && build.other().keepsUnmatched(type);
        this.givesMatchedAlone = build.other().keepsMatchedAlone(type);
        this.marksBuild = build.keepsUnmatched(type) || build.keepsMatchedAlone(type);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        size = 0;
        if (isBetweenBatches()) {
            batch = input.next();
            if (batch != null) {
                matches = matches.length < batch.size() ? new int[batch.size()] : matches;
                keyIndex.match(batch, keys, matches);
            }
            nextProbe = 0;
        }
        if (batch != null) {
            probe(batch);
            return this;
        }
        for (; marksBuild && nextAlone < table.size() && size < probeRows.length; nextAlone++) {
            if (matchedBuild.get(nextAlone) == build.keepsMatchedAlone(type)) {
                add(NONE, nextAlone);
            }
        }
        return size == 0 ? null : this;
    }

    /** Whether it has given all that the probe rows so far make, and more of those may come. */
    boolean isBetweenBatches() {
        return batch != null && nextProbe == batch.size() && nextMatch == NONE;
    }

    /** Takes the next probe rows, where each gives one row at most and needs no other test. */
    private void takeSimply(int count) {
        int row = nextProbe;
        int given = size;
        for (int end = Math.min(count, row + probeRows.length - given); row < end; row++) {
            probeRows[given] = row;
            buildRows[given] = matches[row];
            given +=
                    (matches[row] == NONE ? givesUnmatched : givesPairs || givesMatchedAlone)
                            ? 1
                            : 0;
        }
        nextProbe = row;
        size = given;
    }

    private void probe(RowBatch rows) throws IOException {
        if (matchedBefore == null
                && !marksBuild
                && !rules.hasCondition()
                && (!givesPairs || keyIndex.isUnique())) {
            takeSimply(rows.size());
            return;
        }
        while (size < probeRows.length) {
            if (nextMatch != NONE) {
                add(nextProbe - 1, nextMatch);
                nextMatch =
                        rules.firstMatch(rows, nextProbe - 1, table, keyIndex.earlier(nextMatch));
            } else if (nextProbe < rows.size()) {
                take(rows, nextProbe++);
            } else {
                return;
            }
        }
    }

    private void take(RowBatch rows, int index) throws IOException {
        int match = rules.firstMatch(rows, index, table, matches[index]);
        long number = probeNumber++;
        boolean before = matchedBefore != null && matchedBefore.get(number);
        if (match == NONE) {
            if (givesUnmatched && !before) {
                add(index, NONE);
            }
            return;
        }
        if (matchedBefore != null) {
            matchedBefore.set(number);
        }
        // Without a condition, the rows of a key are all marked at once.
        if (marksBuild && (rules.hasCondition() || !matchedBuild.get(match))) {
            for (int other = match;
                    other != NONE;
                    other = rules.firstMatch(rows, index, table, keyIndex.earlier(other))) {
                matchedBuild.set(other);
            }
        }
        if (givesPairs) {
            add(index, match);
            nextMatch = rules.firstMatch(rows, index, table, keyIndex.earlier(match));
        } else if (!before && givesMatchedAlone) {
            add(index, NONE);
        }
    }

    private void add(int probeRow, int buildRow) {
        probeRows[size] = probeRow;
        buildRows[size++] = buildRow;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowData row(int index) {
        return view.of(
                probeRows[index] == NONE ? null : requireNonNull(batch).row(probeRows[index]),
                buildRows[index] == NONE ? null : table.row(buildRows[index]));
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        // Either every row of a batch has a probe row, or none has: unmatched build rows come last.
        boolean probed = batch != null && view.inProbe(field) >= 0;
        int[] from = probed ? probeRows : buildRows;
        picked = picked.length < count ? new int[count] : picked;
        for (int i = 0; i < count; i++) {
            picked[i] = view.inBuild(field) < 0 && !probed ? NONE : from[rows[i]];
        }
        if (probed) {
            requireNonNull(batch).gather(view.inProbe(field), picked, count, into);
        } else {
            table.gather(view.inBuild(field), picked, count, into);
        }
    }
}
