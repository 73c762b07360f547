package io.lakeseam.flink.config;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.description.TextElement;
import org.apache.flink.util.TimeUtils;
import org.junit.jupiter.api.Test;

/** Pins every option's key and default, and keeps the manual's table of them equal to the code. */
class OptionsTest {
    private static final List<ConfigOption<?>> ALL = declared();

    private static String defaultOf(ConfigOption<?> option) {
        Object value = option.defaultValue();
        return value == null
                ? ""
                : value instanceof Duration
                        ? TimeUtils.formatWithHighestUnit((Duration) value)
                        : value.toString().toLowerCase(Locale.ROOT);
    }

    @Test
    void keysAndDefaultsStay() {
        assertThat(ALL)
                .map(option -> option.key() + "=" + defaultOf(option))
                .containsExactlyInAnyOrder(
                        "lakeseam.optimizer.enabled=true",
                        "table=",
                        "bootstrap.servers=",
                        "remote.timeout=1 min",
                        "scan.context=",
                        "scan.after-context=",
                        "scan.bookmark=",
                        "scan.ignore-backfills=false",
                        "scan.startup.mode=full",
                        "scan.startup.timestamp=",
                        "scan.bounded.mode=",
                        "scan.bounded.timestamp=",
                        "scan.timestamp=",
                        "scan.timestamp-millis=",
                        "scan.engine=auto",
                        "scan.memory=",
                        "scan.partition.discovery.interval=10 s",
                        "scan.kv.snapshot.lease.duration=1 d",
                        "scan.kv.snapshot.replay=false",
                        "scan.parallelism=",
                        "scan.uid=",
                        "scan.fluss-compatible=",
                        "scan.push-aggregates=true",
                        "sink.engine=auto",
                        "sink.accept-restore-from=",
                        "sink.recovery-timeout=10 min",
                        "sink.queue-depth=16",
                        "sink.use-managed-memory-allocator=false",
                        "sink.managed.writer-buffer-memory=256 mb",
                        "sink.spill-directory=",
                        "sink.single-writer=false",
                        "end-input.watermark=",
                        "sink.parallelism=",
                        "sink.uid=",
                        "left.table=",
                        "right.table=",
                        "left.keys=",
                        "right.keys=",
                        "join.type=inner",
                        "join.memory=",
                        "default-database=");
    }

    @Test
    void everyOptionOfATableOrACatalogAppliesSomewhere() {
        assertThat(ALL)
                .filteredOn(option -> !LakeseamOptions.of(OptionScope.values()).contains(option))
                .containsExactly(LakeseamOptions.OPTIMIZER_ENABLED);
    }

    @Test
    void aTimeOfAFlussTableIsParsedInTheSessionsZone() {
        Session tokyo =
                Session.sql(Configuration.fromMap(Map.of("table.local-time-zone", "Asia/Tokyo")));
        Map<String, String> options =
                Map.of(
                        "table",
                        "shop.t",
                        "bootstrap.servers",
                        "localhost:1",
                        "scan.timestamp",
                        "2020-01-01 09:00:00");

        TableLocation table = ScanSettings.parse(options, tokyo).table;

        assertThat(table.time()).hasValue(Instant.parse("2020-01-01T00:00:00Z").toEpochMilli());
        assertThat(table.tableOptions()).isEmpty();
    }

    @Test
    void theManualListsThem() throws IOException {
        Path page = Path.of("..", "docs", "options.md");
        String table =
                ALL.stream()
                        .map(
                                option ->
                                        "| `"
                                                + option.key()
                                                + "` | "
                                                + defaultOf(option)
                                                + " | "
                                                + ((TextElement)
                                                                option.description()
                                                                        .getBlocks()
                                                                        .get(0))
                                                        .getFormat()
                                                + " |\n")
                        .collect(
                                joining("", "| Option | Default | Meaning |\n|---|---|---|\n", ""));
        String generated =
                Files.readString(page)
                        .replaceFirst(
                                "\\| Option \\| Default \\|.*\n(\\|.*\n)*",
                                Matcher.quoteReplacement(table));
        if (Boolean.getBoolean("lakeseam.generate")) {
            Files.writeString(page, generated);
        }
        assertThat(page)
                .as("the page that -Dlakeseam.generate=true writes")
                .content()
                .isEqualTo(generated)
                .contains(table);
    }

    private static List<ConfigOption<?>> declared() {
        List<ConfigOption<?>> options = new ArrayList<>();
        for (Field field : LakeseamOptions.class.getFields()) {
            if (field.getType() == ConfigOption.class) {
                try {
                    options.add((ConfigOption<?>) field.get(null));
                } catch (IllegalAccessException e) {
                    throw new AssertionError(e);
                }
            }
        }
        return options;
    }
}
