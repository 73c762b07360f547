package io.lakeseam.flink.paimon.write;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.config.PaimonKeys;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.ConfigOption;
import org.junit.jupiter.api.Test;

/**
 * Every option of Paimon is listed in the manual as honoured, without effect or handed over, so
 * that a new one is never lost silently.
 */
class PaimonOptionsTest {
    private static final Path PAGE = Path.of("..", "docs", "paimon-options.md");
    private static final Pattern QUOTED = Pattern.compile("`([^`]+)`");

    private static List<String> paimonsKeys() throws IllegalAccessException {
        List<String> keys = new ArrayList<>();
        for (Class<?> holder : List.of(CoreOptions.class, FlinkConnectorOptions.class)) {
            for (Field field : holder.getFields()) {
                if (field.getType() == ConfigOption.class) {
                    keys.add(((ConfigOption<?>) field.get(null)).key());
                }
            }
        }
        return keys;
    }

    /** The keys in the last column of the table under a heading. */
    private static List<String> listed(String heading) throws IOException {
        return listed(heading, line -> true);
    }

    private static List<String> listed(String heading, java.util.function.Predicate<String> rows)
            throws IOException {
        String section = Files.readString(PAGE).split("## " + heading + "\n")[1].split("\n## ")[0];
        return section.lines()
                .filter(line -> line.startsWith("|"))
                .filter(rows)
                .map(line -> line.substring(line.lastIndexOf(" | ") + 1))
                .flatMap(cell -> QUOTED.matcher(cell).results())
                .map(match -> match.group(1))
                .collect(toList());
    }

    @Test
    void eachIsListedOnce() throws Exception {
        List<String> listed = new ArrayList<>(listed("Honoured"));
        listed.addAll(listed("Without effect"));
        listed.addAll(listed("Handed over"));
        if (Line.PAIMON.startsWith("2.")) {
            listed.addAll(listed("New in Paimon 2.0"));
            listed.removeAll(listed("Gone in Paimon 2.0"));
        }

        assertThat(listed).containsExactlyInAnyOrderElementsOf(paimonsKeys());
    }

    @Test
    void theSinkRefusesWhatTheManualSays() throws Exception {
        Set<String> refused = new HashSet<>(WriteLimits.UNSUPPORTED.keySet());
        // These two are older spellings.
        refused.removeAll(List.of("changelog.precommit-compact", "sink.clustering.by-columns"));
        refused.addAll(PaimonKeys.UNSUPPORTED);
        List<String> handedOver = new ArrayList<>(listed("Handed over"));
        handedOver.addAll(listed("New in Paimon 2.0", line -> line.contains(" are handed over |")));

        assertThat(handedOver)
                .containsAll(refused)
                .filteredOn(key -> !refused.contains(key) && !PaimonKeys.OTHER_SCANS.contains(key))
                .containsExactlyInAnyOrder("scan.fallback-branch", "sink.writer-refresh-detectors");
    }
}
