package io.lakeseam.flink.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways in which a time can be written. */
class TimesTest {
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1769814000000",
                "2026-01-31",
                "2026-01-31 00:00",
                " 2026-01-31 00:00:00.000 ",
                "2026-01-31t00:00:00",
                "2026-01-30T23:00:00Z",
                "2026-01-31 07:00:00+08:00"
            })
    void allMeanTheSame(String text) {
        assertThat(Times.parse("t", "key", text, BERLIN))
                .isEqualTo(Instant.parse("2026-01-30T23:00:00Z").toEpochMilli());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "31.01.2026",
                "2026-02-30",
                "-5",
                "99999999999999999999",
                "+999999999-01-01"
            })
    void othersAreRefused(String text) {
        assertThatThrownBy(() -> Times.parse("shop.t", "as_of", text, BERLIN))
                .hasMessageContainingAll("shop.t", "as_of", "yyyy-MM-dd");
    }
}
