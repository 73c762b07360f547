package io.lakeseam.e2e.tables;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.paimon.shade.org.apache.datasketches.hll.HllSketch;
import org.apache.paimon.shade.org.apache.datasketches.memory.Memory;
import org.apache.paimon.shade.org.apache.datasketches.theta.Sketches;
import org.apache.paimon.utils.HllSketchUtil;
import org.apache.paimon.utils.RoaringBitmap32;
import org.apache.paimon.utils.RoaringBitmap64;
import org.apache.paimon.utils.ThetaSketch;

/**
 * The bytes of a bitmap or a sketch, for a set of three possible parts. A sketch tells only how
 * many members it has. So the parts have 1, 2 and 4 members, and that count is the bit mask of the
 * set's parts.
 */
enum Sketch {
    RBM32,
    RBM64,
    HLL,
    THETA;

    /** The mask of the set with all parts. */
    static final int ALL = 7;

    byte[] of(int parts) {
        int[] members =
                IntStream.rangeClosed(1, ALL)
                        .filter(i -> (Integer.highestOneBit(i) & parts) != 0)
                        .map(i -> 10 * i)
                        .toArray();
        switch (this) {
            case RBM32:
                return RoaringBitmap32.bitmapOf(members).serialize();
            case HLL:
                return HllSketchUtil.sketchOf(members);
            case THETA:
                return ThetaSketch.sketchOf(members);
            default:
                try {
                    return RoaringBitmap64.bitmapOf(IntStream.of(members).asLongStream().toArray())
                            .serialize();
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
        }
    }

    int parts(Object value) {
        byte[] bytes = (byte[]) value;
        switch (this) {
            case HLL:
                return (int) Math.round(HllSketch.heapify(bytes).getEstimate());
            case THETA:
                return (int) Math.round(Sketches.wrapSketch(Memory.wrap(bytes)).getEstimate());
            default:
                return IntStream.rangeClosed(1, ALL)
                        .filter(parts -> Arrays.equals(of(parts), bytes))
                        .findAny()
                        .orElseThrow();
        }
    }

    Object union(Object old, Object next) {
        return of(parts(old) | parts(next));
    }
}
