package io.lakeseam.flink;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.context.ReadContext;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Executable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;

/**
 * A program that was compiled against the last release still compiles and links. The file lists
 * that release's API. Run with {@code -Dlakeseam.release=true} to write it for a new release, after
 * this test has passed.
 */
class ReleasedApiTest {
    private static final JavaClasses CODE =
            new ClassFileImporter()
                    .withImportOption(location -> !location.contains("/test-classes"))
                    .importPackages("io.lakeseam.flink");
    private static final Path RELEASED = Path.of("src", "test", "resources", "released", "api.txt");

    @Test
    void everyReleasedSignatureIsStillThere() throws IOException {
        Set<String> now = signatures();
        assertThat(Files.readAllLines(RELEASED))
                // Flink 2 has no such type.
                .filteredOn(
                        line -> Line.FLINK.startsWith("1.") || !line.contains("Sink$InitContext"))
                .hasSizeGreaterThan(100)
                .isSubsetOf(now);
        if (Boolean.getBoolean("lakeseam.release")) {
            Files.write(RELEASED, now);
        }
    }

    @Test
    void aContextInAReleasedJobGraphStillLoads() throws Exception {
        ReadContext expected =
                ReadContext.fromJson(
                        Files.readString(Path.of("..", "docs", "contexts", "v1-fluss.json")));
        try (InputStream in = getClass().getResourceAsStream("/released/v1/context.ser")) {
            assertThat(
                            (Object)
                                    InstantiationUtil.deserializeObject(
                                            in, getClass().getClassLoader()))
                    .isEqualTo(expected);
        }
    }

    static Set<String> signatures() {
        Set<String> lines = new TreeSet<>();
        for (JavaClass type : CODE) {
            if (type.isAnnotatedWith(PublicEvolving.class)) {
                lines.add(type.reflect().toGenericString());
                type.getRawSuperclass()
                        .ifPresent(
                                parent ->
                                        lines.add(type.getName() + " extends " + parent.getName()));
                type.getRawInterfaces()
                        .forEach(
                                parent ->
                                        lines.add(
                                                type.getName()
                                                        + " implements "
                                                        + parent.getName()));
                type.getFields().stream()
                        .filter(ReleasedApiTest::isApi)
                        .forEach(field -> lines.add(field.reflect().toGenericString()));
                type.getCodeUnits().stream()
                        .filter(ReleasedApiTest::isApi)
                        .forEach(code -> lines.add(signature((Executable) code.reflect())));
            }
        }
        lines.removeIf(line -> !namesOnlyApi(line));
        return lines;
    }

    private static boolean isApi(JavaMember member) {
        Set<JavaModifier> modifiers = member.getModifiers();
        return (modifiers.contains(JavaModifier.PUBLIC)
                        || modifiers.contains(JavaModifier.PROTECTED))
                && !modifiers.contains(JavaModifier.SYNTHETIC)
                && !member.isAnnotatedWith(Internal.class);
    }

    /**
     * Flink's own interfaces make some methods name internal types. A program can only use those
     * through wildcards.
     */
    private static String signature(Executable member) {
        return namesOnlyApi(member.toGenericString())
                ? member.toGenericString()
                : member.toString();
    }

    private static boolean namesOnlyApi(String line) {
        return Pattern.compile("io\\.lakeseam(\\.[a-z]+)+\\.[A-Z]\\w*")
                .matcher(line)
                .results()
                .allMatch(name -> CODE.get(name.group()).isAnnotatedWith(PublicEvolving.class));
    }
}
