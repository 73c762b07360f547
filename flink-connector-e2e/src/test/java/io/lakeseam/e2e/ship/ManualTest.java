package io.lakeseam.e2e.ship;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.lakeseam.e2e.demo.Example;
import io.lakeseam.e2e.demo.Script;
import io.lakeseam.e2e.demo.Shop;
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
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.streaming.util.TestStreamEnvironment;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The manual's examples run on the demo's tables, and give the output that the manual shows. */
class ManualTest extends StackTest {
    private static final Path DOCS = Path.of("..", "docs");

    /**
     * The pages that the demo can run as they are. Each leaves the Fluss tables' rows as they were.
     */
    private static final List<String> FOR_THE_DEMO = List.of("tutorial.md", "recipes.md");

    private static final Pattern ENDS_IN_A_QUERY = Pattern.compile("(?m)^SELECT[^;]*;\\s*\\z");
    private static final Pattern JAVA = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);

    private static Shop shop;

    static List<String> demoPages() {
        return FOR_THE_DEMO;
    }

    static Stream<Path> referencePages() throws IOException {
        return ManualLinksTest.pages()
                .filter(page -> !FOR_THE_DEMO.contains(page.getFileName().toString()));
    }

    @BeforeAll
    static void load() throws Exception {
        shop = new Shop(sharedStack());
    }

    @ParameterizedTest
    @MethodSource("demoPages")
    void theDemoPrintsWhatThePageShows(String page) throws Exception {
        UnaryOperator<String> placeholders = shop.placeholders(newDirectory());
        Script script = new Script(shop::session, printed -> {});
        List<Example> examples = Example.allIn(Files.readString(DOCS.resolve(page)));
        assertThat(examples).anyMatch(example -> example.output().isPresent());

        SoftAssertions all = new SoftAssertions();
        for (Example example : examples) {
            String printed = script.run(placeholders.apply(example.sql()));
            if (example.output().isPresent() || ENDS_IN_A_QUERY.matcher(example.sql()).find()) {
                all.assertThat(printed)
                        .as(example.sql())
                        .isEqualToNormalizingNewlines(example.output().orElse(""));
            }
        }
        all.assertAll();
    }

    /**
     * A page's batch blocks run in one session. A streaming block has its own, and is only planned,
     * since it would never end.
     */
    @ParameterizedTest
    @MethodSource("referencePages")
    void sqlExamplesRun(Path page) throws Exception {
        Path files = newDirectory();
        List<Example> examples = Example.allIn(Files.readString(page));
        String now =
                LocalDateTime.ofInstant(mark(), ZoneId.systemDefault())
                        .format(DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS"));
        // Flink's SQL client starts in streaming mode.
        assertThat(examples.stream().limit(1).map(Example::sql))
                .allMatch(block -> block.contains("SET 'execution.runtime-mode'"), "sets the mode");
        Script batch = newScript();
        for (Example example : examples) {
            String statements =
                    example.sql()
                            .replace("localhost:9123", stack.servers().address())
                            .replace("2026-01-31 00:00:00", now)
                            .replace("file:///tmp/lakeseam", "file://" + files);
            boolean endless = statements.contains("'streaming'");
            String runnable =
                    endless
                            ? statements.replaceAll("(?m)^(INSERT|SELECT)", "EXPLAIN $1")
                            : statements;
            Script script = endless ? newScript() : batch;
            assertThatCode(() -> script.run(runnable)).as(example.sql()).doesNotThrowAnyException();
        }
    }

    private Script newScript() {
        return new Script(stack::sql, printed -> {});
    }

    private Path newDirectory() throws IOException {
        return Files.createDirectory(stack.directory().resolve(newName()));
    }

    @Test
    void javaExamplesAreTheCompiledOnes() throws Exception {
        StringBuilder sources = new StringBuilder();
        for (Path source : UserJar.list(DOCS.resolve("examples/src/main/java/example"))) {
            sources.append(Files.readString(source));
        }
        StringBuilder manual = new StringBuilder();
        for (Path page : ManualLinksTest.pages().collect(toList())) {
            manual.append(Files.readString(page));
        }
        assertThat(JAVA.matcher(manual).results().map(block -> block.group(1)))
                .isNotEmpty()
                .allSatisfy(block -> assertThat(sources).containsIgnoringWhitespaces(block));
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
