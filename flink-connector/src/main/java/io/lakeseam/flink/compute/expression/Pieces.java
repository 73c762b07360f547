package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.binary.Bytes;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.Stream;

/**
 * A LIKE pattern that starts and ends with %, and has no _. Its pieces must occur in their order.
 */
final class Pieces {
    private static final long ONES = 0x0101010101010101L;
    private static final long HIGH_BITS = 0x8080808080808080L;

    private final byte[][] pieces;

    Pieces(String pattern) {
        this.pieces =
                Stream.of(pattern.split("%", -1))
                        .filter(piece -> !piece.isEmpty())
                        .map(piece -> piece.getBytes(StandardCharsets.UTF_8))
                        .toArray(byte[][]::new);
    }

    boolean occurIn(byte[] text, int from, int length) {
        int at = from;
        for (int i = 0; i < pieces.length && at >= 0; i++) {
            at = endOf(pieces[i], text, at, from + length);
        }
        return at >= 0;
    }

    /**
     * Where the piece's first occurrence ends, or -1. It tests eight places at once for the piece's
     * first and last byte.
     */
    private static int endOf(byte[] piece, byte[] text, int from, int end) {
        int last = piece.length - 1;
        long firsts = ONES * (piece[0] & 0xFF);
        long lasts = ONES * (piece[last] & 0xFF);
        for (int at = from; at + last < end; at += Long.BYTES) {
            long candidates = HIGH_BITS;
            if (at + last + Long.BYTES <= text.length) {
                long differences =
                        (Bytes.getLong(text, at) ^ firsts)
                                | (Bytes.getLong(text, at + last) ^ lasts);
                candidates &= (differences - ONES) & ~differences;
            }
            for (; candidates != 0; candidates &= candidates - 1) {
                int start = at + Long.numberOfTrailingZeros(candidates) / Byte.SIZE;
                if (start + last < end
                        && Arrays.equals(
                                piece, 0, piece.length, text, start, start + piece.length)) {
                    return start + piece.length;
                }
            }
        }
        return -1;
    }
}
