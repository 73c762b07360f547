package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Vector;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.utils.DateTimeUtils;

/** EXTRACT of a part of a DATE, such as its year. */
@Internal
public final class DatePart extends Expression {
    private static final long serialVersionUID = 1L;

    /** Dates repeat, so the last result for each day modulo this is kept. */
    private static final int REMEMBERED = 4096;

    private final Expression date;
    private final DateTimeUtils.TimeUnitRange part;

    public DatePart(Expression date, DateTimeUtils.TimeUnitRange part, LogicalType type) {
        super(type);
        this.date = date;
        this.part = part;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        Evaluator dates = date.start(userCode);
        Vector result = new Vector(type);
        long[] days = new long[REMEMBERED];
        long[] parts = new long[REMEMBERED];
        Arrays.fill(days, Long.MIN_VALUE);
        return rows -> {
            Vector given = dates.evaluate(rows);
            result.reset(rows.size());
            for (int i = 0; i < rows.size(); i++) {
                long day = given.values[i];
                int slot = (int) day & (REMEMBERED - 1);
                if (days[slot] != day) {
                    days[slot] = day;
                    parts[slot] = DateTimeUtils.extractFromDate(part, day);
                }
                result.values[i] = parts[slot];
            }
            result.addNulls(given, rows.size());
            return result;
        };
    }
}
