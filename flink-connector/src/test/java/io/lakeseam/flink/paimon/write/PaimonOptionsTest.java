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
import java.util.stream.Stream;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.options.ConfigOption;
import org.junit.jupiter.api.Test;

/**
 * Every option of Paimon is listed in paimon-options.txt as honoured, without effect or handed
 * over, so that a new one is never lost silently. The code and the manual agree with that list.
 */
class PaimonOptionsTest {
    private static final Path PAGE = Path.of("..", "docs", "paimon-options.md");
    private static final Path LIST = Path.of("src", "test", "resources", "paimon-options.txt");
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

    /** The lines of a section of the list: each a key, and perhaps the only Paimon that has it. */
    private static Stream<String[]> entries(String section) throws IOException {
        return Files.readAllLines(LIST).stream()
                .dropWhile(line -> !line.equals("[" + section + "]"))
                .skip(1)
                .takeWhile(line -> !line.isEmpty())
                .map(line -> line.split(" "));
    }

    private static List<String> listed(String section) throws IOException {
        return entries(section).map(entry -> entry[0]).collect(toList());
    }

    /** The keys in the last column of the manual's table under a heading. */
    private static List<String> inTheManual(String heading) throws IOException {
        String section = Files.readString(PAGE).split("## " + heading + "\n")[1].split("\n## ")[0];
        return section.lines()
                .filter(line -> line.startsWith("|"))
                .map(line -> line.substring(line.lastIndexOf(" | ") + 1))
                .flatMap(cell -> QUOTED.matcher(cell).results())
                .map(match -> match.group(1))
                .collect(toList());
    }

    @Test
    void eachIsListedOnce() throws Exception {
        List<String> listed = new ArrayList<>();
        for (String section : List.of("honoured", "without effect", "handed over")) {
            entries(section)
                    .filter(entry -> entry.length == 1 || Line.PAIMON.startsWith(entry[1] + "."))
                    .forEach(entry -> listed.add(entry[0]));
        }

        assertThat(listed).containsExactlyInAnyOrderElementsOf(paimonsKeys());
    }

    @Test
    void theManualNamesAllThatAreHandedOver() throws Exception {
        assertThat(inTheManual("Handed over"))
                .containsExactlyInAnyOrderElementsOf(listed("handed over"));
    }

    /** In the manual, a key that ends in * stands for all keys that begin so. */
    @Test
    void whatTheManualCallsWithoutEffectIsSo() throws Exception {
        assertThat(inTheManual("Without effect"))
                .isNotEmpty()
                .allSatisfy(
                        named -> {
                            String keys = named.replace(".", "\\.").replace("*", ".*");
                            assertThat(listed("without effect"))
                                    .as(named)
                                    .anyMatch(key -> key.matches(keys));
                            assertThat(listed("honoured"))
                                    .as(named)
                                    .noneMatch(key -> key.matches(keys));
                            assertThat(listed("handed over"))
                                    .as(named)
                                    .noneMatch(key -> key.matches(keys));
                        });
    }

    @Test
    void theSinkRefusesWhatTheManualSays() throws Exception {
        Set<String> refused = new HashSet<>(WriteLimits.UNSUPPORTED.keySet());
        // These two are older spellings.
        refused.removeAll(List.of("changelog.precommit-compact", "sink.clustering.by-columns"));
        refused.addAll(PaimonKeys.UNSUPPORTED);

        assertThat(inTheManual("Handed over"))
                .containsAll(refused)
                .filteredOn(key -> !refused.contains(key) && !PaimonKeys.OTHER_SCANS.contains(key))
                .containsExactlyInAnyOrder("scan.fallback-branch", "sink.writer-refresh-detectors");
    }
}
