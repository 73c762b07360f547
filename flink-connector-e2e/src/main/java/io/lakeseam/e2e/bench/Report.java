package io.lakeseam.e2e.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The benchmark's figures: printed as they come, and saved as a table and a chart. */
final class Report {
    private static final int BAR_PIXELS = 360;
    private static final int ROW_PIXELS = 24;

    private final List<String> table =
            new ArrayList<>(
                    List.of("| Workload | Lakeseam | Official | Ratio |", "|---|--:|--:|--:|"));
    private final List<String> figures =
            new ArrayList<>(List.of("| Measure | Figure |", "|---|--:|"));
    private final Map<String, Double> ratios = new LinkedHashMap<>();

    /**
     * @param seconds Lakeseam's, and then the official connector's
     */
    void compare(String workload, double... seconds) {
        ratios.put(workload, seconds[1] / seconds[0]);
        add(
                table,
                "| %s | %.2f s | %.2f s | %.1fx |",
                workload,
                seconds[0],
                seconds[1],
                seconds[1] / seconds[0]);
    }

    /** A figure that is no race between the two connectors. */
    void figure(String measure, String format, Object... args) {
        add(figures, "| %s | %s |", measure, String.format(Locale.ROOT, format, args));
    }

    private static void add(List<String> lines, String format, Object... args) {
        lines.add(String.format(Locale.ROOT, format, args));
        System.out.println(lines.get(lines.size() - 1));
    }

    void save(Path directory) throws IOException {
        Files.writeString(
                directory.resolve("benchmark.md"),
                String.join("\n", table) + "\n\n" + String.join("\n", figures) + "\n");
        Files.writeString(directory.resolve("benchmark.svg"), chart());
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
