package io.lakeseam.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The report's tables are the manual's, so that fresh figures can replace the page's. */
class ReportTest {
    @Test
    void theManualHasEachTableInTheSameOrder() {
        assertThat(Path.of("..", "docs", "benchmarks.md"))
                .content()
                .containsSubsequence(
                        Stream.of(Question.values()).map(Question::top).toArray(String[]::new));
    }

    @Test
    void eachFigureGoesToTheTableOfItsQuestion() {
        Report report = new Report();
        report.row(Question.GROWTH, "Full scan", Report.times(4.72));
        report.compare(Question.STREAMS, "Catching up", new double[] {2, 6.5});
        report.compareMillis(Question.STREAMS, "Delay", 100, 500);

        assertThat(report.tables().lines())
                .containsExactly(
                        "## How fast are streaming reads?",
                        "",
                        "| Read | Lakeseam | Official | Ratio |",
                        "|---|--:|--:|--:|",
                        "| Catching up | 2.00 s | 6.50 s | 3.3x |",
                        "| Delay | 100 ms | 500 ms | 5.0x |",
                        "",
                        "## How does the time grow?",
                        "",
                        "| Workload | Time for ten times the rows |",
                        "|---|--:|",
                        "| Full scan | 4.7x |");
    }

    @Test
    void aRowMustFillItsTable() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Report().compare(Question.S3, "A read", new double[] {1, 2}));
    }
}
