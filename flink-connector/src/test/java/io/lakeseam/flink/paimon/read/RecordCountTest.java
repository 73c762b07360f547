package io.lakeseam.flink.paimon.read;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A gap or a repeat among the records of a lake shows. */
class RecordCountTest {
    private static final long NO_START = RecordRange.NO_START;
    private static final long NO_END = RecordRange.NO_END;

    /** Each record is stamped at ten times its offset. */
    private static boolean isWhole(RecordRange range, String offsets) {
        RecordCount count = new RecordCount(range);
        Pattern.compile(" ")
                .splitAsStream(offsets)
                .filter(word -> !word.isEmpty())
                .mapToLong(Long::parseLong)
                .forEach(offset -> count.add(offset, 10 * offset));
        return count.isWhole();
    }

    @ParameterizedTest
    @CsvSource({
        "3 4 5 6, true",
        "6 3 5 4, true",
        "4 5 6, false",
        "3 4 5, false",
        "3 4 6, false",
        "3 4 4 6, false",
        "3 4 5 5 6, false",
        "'', false"
    })
    void offsetsMustEachComeOnce(String offsets, boolean whole) {
        assertThat(isWhole(new RecordRange(0, 3, 7, NO_START, NO_END), offsets)).isEqualTo(whole);
    }

    @ParameterizedTest
    @CsvSource({
        "2 3 4 5, true",
        "5 0 4 3 2, true",
        "3 4 5, false",
        "1 3 4 5, false",
        "2 3 4, false",
        "2 3 4 6, false",
        "2 5, false"
    })
    void timesNeedTheRecordsBeyondThem(String offsets, boolean whole) {
        assertThat(isWhole(new RecordRange(0, 0, 9, 25, 45), offsets)).isEqualTo(whole);
    }

    @Test
    void aRangeBetweenTwoNeighboursIsEmptyAndWhole() {
        assertThat(isWhole(new RecordRange(0, 0, 9, 21, 29), "2 3")).isTrue();
        assertThat(isWhole(new RecordRange(0, 0, 9, 21, 39), "2 4")).isFalse();
    }
}
