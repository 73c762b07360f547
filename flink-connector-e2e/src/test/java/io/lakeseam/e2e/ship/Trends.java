package io.lakeseam.e2e.ship;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.assertj.core.api.SoftAssertions;

/** Samples of what a long job must not use ever more of. It needs Linux's {@code /proc}. */
final class Trends {
    private final Map<String, List<Long>> samples = new TreeMap<>();

    void add(String measure, long value) {
        samples.computeIfAbsent(measure, first -> new ArrayList<>()).add(value);
    }

    void addProcess(String name, long pid) throws Exception {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        // The histogram collects the garbage first.
        Process histogram = new ProcessBuilder(jcmd, "" + pid, "GC.class_histogram").start();
        String classes = new String(histogram.getInputStream().readAllBytes(), UTF_8);
        add(
                name + " heap, kB",
                Long.parseLong(StandaloneCluster.find("Total +\\d+ +(\\d+)", classes).get(0))
                        / 1000);
        add(name + " threads", UserJar.list(Path.of("/proc/" + pid + "/task")).size());
        add(name + " open files", UserJar.list(Path.of("/proc/" + pid + "/fd")).size());
    }

    /** Prints the median of each measure's first and last third, and lets it grow by a quarter. */
    void assertFlat() {
        assertThat(samples).isNotEmpty();
        SoftAssertions all = new SoftAssertions();
        samples.forEach(
                (measure, values) -> {
                    assertThat(values).as("samples of %s", measure).hasSizeGreaterThanOrEqualTo(3);
                    int third = values.size() / 3;
                    long early = median(values.subList(0, third));
                    long late = median(values.subList(values.size() - third, values.size()));
                    System.out.printf(Locale.ROOT, "| %s | %,d | %,d |%n", measure, early, late);
                    all.assertThat(late)
                            .as("%s: %s", measure, values)
                            .isLessThanOrEqualTo(early + early / 4);
                });
        all.assertAll();
    }

    private static long median(List<Long> values) {
        return values.stream().sorted().skip(values.size() / 2).findFirst().orElseThrow();
    }
}
