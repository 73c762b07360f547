package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNullElse;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** Times as users write them in options and arguments. */
@Internal
public final class Times {
    /** Larger numbers count as this, so that sums of times cannot overflow. */
    private static final long MAX_MILLIS = Instant.parse("9999-12-31T23:59:59Z").toEpochMilli();

    private static final DateTimeFormatter FORMAT =
            new DateTimeFormatterBuilder()
                    .parseCaseInsensitive()
                    .append(DateTimeFormatter.ISO_LOCAL_DATE)
                    .optionalStart()
                    .appendLiteral('T')
                    .append(DateTimeFormatter.ISO_LOCAL_TIME)
                    .optionalStart()
                    .appendOffsetId()
                    .optionalEnd()
                    .optionalEnd()
                    .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
                    .toFormatter(Locale.ROOT)
                    .withResolverStyle(ResolverStyle.STRICT);

    private Times() {}

    /**
     * Gives the epoch milliseconds of a number of them, or of a date that may have a time and an
     * offset.
     *
     * @param owner names the table in errors
     * @param zone for a text without an offset
     */
    public static long parse(Object owner, String key, String text, ZoneId zone) {
        String clean = text.strip();
        try {
            if (clean.matches("[1-9]\\d{7,10}")) {
                throw refuse(
                        "%s has the %s '%s', which as epoch milliseconds lies before 1974. For epoch seconds add 000, and write a date as 'yyyy-MM-dd'.",
                        owner, key, text);
            }
            if (clean.matches("\\d+")) {
                return Math.min(MAX_MILLIS, Long.parseLong(clean));
            }
            TemporalAccessor time = FORMAT.parse(clean.replace(' ', 'T'));
            return LocalDateTime.from(time)
                    .atZone(requireNonNullElse(time.query(TemporalQueries.offset()), zone))
                    .toInstant()
                    .toEpochMilli();
        } catch (DateTimeException | NumberFormatException | ArithmeticException e) {
            throw refuse(
                    "%s has the invalid %s '%s'. Give epoch milliseconds, or 'yyyy-MM-dd HH:mm:ss'.",
                    owner, key, text);
        }
    }

    /** Refuses a time that has not come yet, since its rows could still change. */
    public static void checkPast(Object owner, long millis) {
        if (millis > System.currentTimeMillis()) {
            throw refuse(
                    "Cannot read %s as of %s: that is in the future. Choose a time that has passed, and check the time zone.",
                    owner, Instant.ofEpochMilli(millis));
        }
    }
}
