package io.lakeseam.e2e.ship;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.lakeseam.e2e.demo.Script;
import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.e2e.support.StackTest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.streaming.util.TestStreamEnvironment;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The manual's examples run, and its links lead somewhere. */
class ManualTest extends StackTest {
    private static final Path ROOT = Path.of("..");

    static Stream<Path> pages() throws IOException {
        return Stream.concat(
                Stream.of(ROOT.resolve("README.md")),
                UserJar.list(ROOT.resolve("docs")).stream()
                        .filter(page -> page.toString().endsWith(".md")));
    }

    private static List<String> find(Path page, String regex) throws IOException {
        return Pattern.compile(regex, Pattern.DOTALL)
                .matcher(Files.readString(page))
                .results()
                .map(match -> match.group(1))
                .collect(toList());
    }

    @BeforeAll
    static void load() throws Exception {
        LiveTable orders = sharedStack().create("orders", Tpch.ordersShape());
        LiveTable lineitem = sharedStack().create("lineitem", Tpch.lineitemShape());
        Tpch.orders(0.001, orders::write);
        Tpch.lineitems(0.001, lineitem::write);
        orders.tier();
        lineitem.tier();
    }

    /**
     * A page's batch blocks run in one session. A streaming block has its own, and is only planned,
     * since it would never end.
     */
    @ParameterizedTest
    @MethodSource("pages")
    void sqlExamplesRun(Path page) throws Exception {
        Path files = Files.createDirectory(stack.directory().resolve(newName()));

        List<String> blocks = find(page, "```sql\n(.*?)```");
        String now =
                LocalDateTime.ofInstant(mark(), ZoneId.systemDefault())
                        .format(DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS"));
        // Flink's SQL client starts in streaming mode.
        assertThat(blocks.stream().limit(1))
                .allMatch(block -> block.contains("SET 'execution.runtime-mode'"), "sets the mode");
        for (String block : blocks) {
            String script =
                    block.replace("localhost:9123", stack.servers().address())
                            .replace("2026-01-31 00:00:00", now)
                            .replace("file:///tmp/lakeseam", "file://" + files);
            boolean endless = script.contains("'streaming'");
            String runnable =
                    endless ? script.replaceAll("(?m)^(INSERT|SELECT)", "EXPLAIN $1") : script;
            Sql current = endless ? streaming() : sql;
            assertThatCode(() -> Script.run(current, runnable))
                    .as(block)
                    .doesNotThrowAnyException();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void javaExamplesAreTheCompiledOnesAndLinksResolve(Path page) throws Exception {
        StringBuilder sources = new StringBuilder();
        for (Path source : UserJar.list(ROOT.resolve("docs/examples/src/main/java/example"))) {
            sources.append(Files.readString(source));
        }
        assertThat(find(page, "```java\n(.*?)```"))
                .allSatisfy(block -> assertThat(sources).containsIgnoringWhitespaces(block));
        assertThat(find(page, "\\]\\(([^)#:]+)[^):]*\\)"))
                .allSatisfy(link -> assertThat(page.resolveSibling(link)).exists());
    }

    @Test
    void theJoinExampleRuns() throws Exception {

        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        try (URLClassLoader loader =
                        new URLClassLoader(
                                new URL[] {
                                    UserJar.build(stack.directory().resolve(newName()), List.of())
                                            .toUri()
                                            .toURL()
                                },
                                getClass().getClassLoader());
                TemporaryClassLoaderContext ignored = TemporaryClassLoaderContext.of(loader)) {
            TestStreamEnvironment.setAsContext(
                    stack.flink().cluster(), 2, List.of(), List.of(loader.getURLs()));
            System.setOut(new PrintStream(printed, true, UTF_8));
            loader.loadClass("example.OrderLines")
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) new String[] {stack.servers().address()});
        } finally {
            System.setOut(console);
            TestStreamEnvironment.unsetAsContext();
        }
        assertThat(printed.toString(UTF_8).lines())
                .hasSize(5)
                .allMatch(line -> line.matches("order \\d+ is [1-5]-.*"));
    }
}
