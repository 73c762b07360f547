package io.lakeseam.flink.paimon.repair;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Line;
import javax.annotation.Nullable;
import org.apache.paimon.casting.CastExecutor;
import org.apache.paimon.casting.CastExecutors;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.LocalZonedTimestampType;
import org.apache.paimon.types.TimestampType;
import org.apache.paimon.utils.BinaryStringUtils;

/**
 * The casts of one value that {@code ALTER TABLE … MODIFY} allows. They are Paimon's, except where
 * Paimon changes the value: it rounds times before 1970 up, leaves digits beyond a timestamp's
 * precision, shifts epoch seconds by the time zone, and ignores the length of some strings.
 */
final class FlatCasts {
    private static final long DAY_MILLIS = 86_400_000;
    private static final int NANO_DIGITS = 9;

    private FlatCasts() {}

    /** Null if Paimon has no such cast. A cast gives null for a number that outgrows a DECIMAL. */
    static @Nullable Conversion of(DataType from, DataType to) {
        Conversion corrected = corrected(from, to);
        Conversion cast = corrected == null ? paimons(from, to) : corrected;
        if (cast == null || !Line.CUTS_TIMES || !to.is(DataTypeFamily.TIME)) {
            return cast;
        }
        int unit = (int) Math.max(1, Math.pow(10, 3 - DataTypeChecks.getPrecision(to)));
        return value -> (int) requireNonNull(cast.apply(value)) / unit * unit;
    }

    private static @Nullable Conversion corrected(DataType from, DataType to) {
        if (to.is(DataTypeFamily.CHARACTER_STRING)) {
            Conversion text = paimons(from, DataTypes.STRING());
            return text == null
                    ? null
                    : value ->
                            BinaryStringUtils.toCharacterString(
                                    (BinaryString) requireNonNull(text.apply(value)), to);
        }
        if (from.is(DataTypeFamily.TIMESTAMP)) {
            return ofTimestamp(from, to);
        }
        if (from.isAnyOf(DataTypeRoot.INTEGER, DataTypeRoot.BIGINT)
                && to.is(DataTypeFamily.TIMESTAMP)) {
            return value ->
                    Timestamp.fromEpochMillis(
                            Math.multiplyExact(((Number) value).longValue(), 1000));
        }
        if (to.is(DataTypeFamily.TIMESTAMP)) {
            return cut(paimons(from, to), to);
        }
        return null;
    }

    private static @Nullable Conversion ofTimestamp(DataType from, DataType to) {
        boolean local = from.is(DataTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE);
        switch (to.getTypeRoot()) {
            case DATE:
                return local ? value -> (int) Math.floorDiv(millis(value), DAY_MILLIS) : null;
            case TIME_WITHOUT_TIME_ZONE:
                return local ? value -> (int) Math.floorMod(millis(value), DAY_MILLIS) : null;
            case INTEGER:
                return value -> (int) Math.floorDiv(millis(value), 1000);
            case BIGINT:
                return value -> Math.floorDiv(millis(value), 1000);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return cut(paimons(from, new TimestampType(NANO_DIGITS)), to);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return cut(paimons(from, new LocalZonedTimestampType(NANO_DIGITS)), to);
            default:
                return null;
        }
    }

    private static long millis(Object timestamp) {
        return ((Timestamp) timestamp).getMillisecond();
    }

    /** Drops the digits of a timestamp that its type does not have. */
    private static @Nullable Conversion cut(@Nullable Conversion exact, DataType type) {
        if (exact == null) {
            return null;
        }
        long unit = (long) Math.pow(10, NANO_DIGITS - DataTypeChecks.getPrecision(type));
        long millisUnit = Math.max(1, unit / 1_000_000);
        return value -> {
            Timestamp time = (Timestamp) requireNonNull(exact.apply(value));
            return Timestamp.fromEpochMillis(
                    time.getMillisecond() - Math.floorMod(time.getMillisecond(), millisUnit),
                    (int) (time.getNanoOfMillisecond() / unit * unit));
        };
    }

    @SuppressWarnings("unchecked") // The executor was resolved for the type of the values.
    private static @Nullable Conversion paimons(DataType from, DataType to) {
        CastExecutor<Object, Object> cast =
                (CastExecutor<Object, Object>) CastExecutors.resolve(from, to);
        return cast == null ? null : cast::cast;
    }
}
