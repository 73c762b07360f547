package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Vector;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;

/** SUBSTRING with a constant start and length, both above 0. It copies no bytes. */
@Internal
public final class Substring extends Expression {
    private static final long serialVersionUID = 1L;

    private final Expression text;
    private final int start;
    private final int length;

    /**
     * @param start counts characters from 1
     */
    public Substring(Expression text, int start, int length, LogicalType type) {
        super(type);
        this.text = text;
        this.start = start;
        this.length = length;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        Evaluator texts = text.start(userCode);
        Vector result = new Vector(type);
        return rows -> {
            Vector given = texts.evaluate(rows);
            result.reset(rows.size()).lendText(given.text(), null);
            for (int i = 0; i < rows.size(); i++) {
                if (given.nulls[i]) {
                    result.setNull(i);
                } else {
                    int whole = (int) (given.place(i) >>> 32);
                    int end = whole + (int) given.place(i);
                    int from = skip(given.text(), whole, end, start - 1);
                    result.values[i] =
                            (long) from << 32 | (skip(given.text(), from, end, length) - from);
                }
            }
            return result;
        };
    }

    /** As in Flink, a character's first byte gives its length, and a bad one counts as one byte. */
    private static int skip(byte[] utf8, int from, int end, int characters) {
        int at = from;
        for (int left = characters; left > 0 && at < end; left--) {
            int first = utf8[at] & 0xFF;
            at += first < 0xC2 || first > 0xF7 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
        }
        return Math.min(at, end);
    }
}
