package io.lakeseam.e2e.bench;

import static java.util.stream.Collectors.joining;
import static org.apache.flink.util.Preconditions.checkArgument;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The benchmark's figures: printed as they come, and saved as the manual's tables and chart. */
final class Report {
    private static final int BAR_PIXELS = 360;
    private static final int ROW_PIXELS = 24;

    private final Map<Question, List<String>> rows = new EnumMap<>(Question.class);
    private final Map<String, Double> ratios = new LinkedHashMap<>();

    /**
     * Adds a race between the two connectors to a table and to the chart.
     *
     * @param seconds Lakeseam's, and then the official connector's
     * @param more the cells after the ratio
     */
    void compare(Question question, String workload, double[] seconds, String... more) {
        ratios.put(workload, seconds[1] / seconds[0]);
        compareInTable(question, workload, seconds, more);
    }

    /** The same without the chart. */
    void compareInTable(Question question, String workload, double[] seconds, String... more) {
        List<String> cells =
                new ArrayList<>(
                        List.of(
                                seconds(seconds[0]),
                                seconds(seconds[1]),
                                times(seconds[1] / seconds[0])));
        cells.addAll(List.of(more));
        row(question, workload, cells.toArray(new String[0]));
    }

    /** Adds a delay of each connector, Lakeseam's first. The chart leaves delays out. */
    void compareMillis(Question question, String measure, double own, double official) {
        row(
                question,
                measure,
                cell("%.0f ms", own),
                cell("%.0f ms", official),
                times(official / own));
    }

    void row(Question question, String name, String... cells) {
        checkArgument(
                cells.length == question.columns() - 1,
                "'%s' does not fit the table %s.",
                name,
                question);
        String row = "| " + name + " | " + String.join(" | ", cells) + " |";
        rows.computeIfAbsent(question, first -> new ArrayList<>()).add(row);
        System.out.println(row);
    }

    static String seconds(double seconds) {
        return cell("%.2f s", seconds);
    }

    static String times(double factor) {
        return cell("%.1fx", factor);
    }

    static String cell(String format, double value) {
        return String.format(Locale.ROOT, format, value);
    }

    void save(Path directory) throws IOException {
        Files.writeString(directory.resolve("benchmark.md"), tables());
        Files.writeString(directory.resolve("benchmark.svg"), chart());
    }

    /** A section for each question that has figures so far. */
    String tables() {
        return rows.entrySet().stream()
                .map(table -> table.getKey().top() + String.join("\n", table.getValue()) + "\n")
                .collect(joining("\n"));
    }

    private String chart() {
        double unit = BAR_PIXELS / ratios.values().stream().reduce(1.0, Math::max);
        int height = ROW_PIXELS * (ratios.size() + 2);
        StringBuilder svg =
                new StringBuilder(
                        String.format(
                                Locale.ROOT,
                                "<svg xmlns='http://www.w3.org/2000/svg' width='840' height='%d' font-family='sans-serif' font-size='13'>%n<rect width='100%%' height='100%%' fill='white'/>%n<text x='410' y='18'>Times as fast as the official connector (dashed: equal)</text>%n",
                                height));
        int y = ROW_PIXELS;
        for (Map.Entry<String, Double> ratio : ratios.entrySet()) {
            double width = unit * ratio.getValue();
            svg.append(
                    String.format(
                            Locale.ROOT,
                            "<text x='402' y='%d' text-anchor='end'>%s</text><rect x='410' y='%d' width='%.0f' height='16' fill='#2a7ab0'/><text x='%.0f' y='%1$d'>%.1fx</text>%n",
                            y + 18,
                            ratio.getKey(),
                            y + 5,
                            width,
                            416 + width,
                            ratio.getValue()));
            y += ROW_PIXELS;
        }
        return svg.append(
                        String.format(
                                Locale.ROOT,
                                "<path d='M%.0f %dV%d' stroke='black' stroke-dasharray='3'/>%n</svg>%n",
                                410 + unit,
                                ROW_PIXELS,
                                y + 4))
                .toString();
    }
}
