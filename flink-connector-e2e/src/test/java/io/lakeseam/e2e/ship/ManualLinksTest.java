package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each link of the manual leads to a file and a heading, and the README leads to each page. */
class ManualLinksTest {
    private static final Path README = Path.of("..", "README.md").toAbsolutePath().normalize();
    private static final Pattern LINK = Pattern.compile("\\]\\(([^)]+)\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)$");

    static Stream<Path> pages() throws IOException {
        return Stream.concat(
                Stream.of(README),
                UserJar.list(README.resolveSibling("docs")).stream()
                        .filter(page -> page.toString().endsWith(".md"))
                        .sorted());
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksResolve(Path page) throws IOException {
        List<String> broken = new ArrayList<>();
        for (String link : outsideCode(page, LINK)) {
            String[] parts = link.split("#", 2);
            Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]).normalize();
            if (!target.startsWith(README.getParent())
                    || !Files.exists(target)
                    || (parts.length == 2 && !anchors(target).contains(parts[1]))) {
                broken.add(link);
            }
        }
        assertThat(broken).as("the broken links of %s", page.getFileName()).isEmpty();
    }

    @Test
    void theReadmeLinksToEachPage() throws IOException {
        assertThat(outsideCode(README, LINK))
                .containsAll(
                        pages().skip(1)
                                .map(page -> "docs/" + page.getFileName())
                                .collect(toList()));
    }

    /** GitHub makes an anchor of a heading by dropping its punctuation and joining its words. */
    private static List<String> anchors(Path page) throws IOException {
        return outsideCode(page, HEADING).stream()
                .map(
                        heading ->
                                heading.toLowerCase(Locale.ROOT)
                                        .replaceAll("[^\\w -]", "")
                                        .replace(' ', '-'))
                .collect(toList());
    }

    private static List<String> outsideCode(Path page, Pattern pattern) throws IOException {
        return pattern.matcher(Files.readString(page).replaceAll("(?s)```.*?```", ""))
                .results()
                .map(match -> match.group(1))
                .collect(toList());
    }
}
