package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarOutputStream;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javax.tools.ToolProvider;

/**
 * Builds the examples of the manual and the {@link TableProgram} into a job's jar, against the
 * dependencies that their POM declares.
 */
final class UserJar {
    private static final Path SOURCES =
            Path.of("..", "docs", "examples", "src", "main", "java", "example");
    private static final Pattern DECLARED =
            Pattern.compile(
                    ".*/flink-(streaming-java|table-common|core|core-api|runtime|annotations)/[^/]+/[^/]+(?<!-tests)\\.jar");

    private UserJar() {}

    /**
     * @param bundled jars that the job brings along. The connector's classes are merged in, and the
     *     others go to its lib/.
     */
    static Path build(Path directory, List<Path> bundled) throws IOException {
        Path connector = connector();
        Path classes = Files.createDirectories(directory.resolve("classes"));
        String classPath =
                Stream.concat(
                                Stream.of(connector),
                                StandaloneCluster.onClassPath(DECLARED).stream())
                        .map(Path::toString)
                        .collect(joining(File.pathSeparator));
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "--release",
                                "11",
                                "-nowarn",
                                "-d",
                                classes.toString(),
                                "-cp",
                                classPath));
        list(SOURCES).forEach(source -> arguments.add(source.toString()));
        assertThat(
                        ToolProvider.getSystemJavaCompiler()
                                .run(null, null, null, arguments.toArray(new String[0])))
                .isZero();
        Path jar = directory.resolve("job.jar");
        try (JarOutputStream out =
                new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(jar)))) {
            out.setLevel(Deflater.NO_COMPRESSION);
            for (Path file : list(classes.resolve("example"))) {
                add(out, "example/" + file.getFileName(), Files.newInputStream(file));
            }
            add(out, TableProgram.class);
            for (Path library : bundled) {
                if (library.equals(connector)) {
                    merge(library, out);
                } else {
                    add(out, "lib/" + library.getFileName(), Files.newInputStream(library));
                }
            }
        }
        return jar;
    }

    /** A jar with one class of the tests. */
    static Path of(Class<?> type, Path directory) throws IOException {
        Path jar = Files.createDirectories(directory).resolve(type.getSimpleName() + ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
            add(out, type);
        }
        return jar;
    }

    private static void add(JarOutputStream out, Class<?> type) throws IOException {
        String file = type.getName().replace('.', '/') + ".class";
        add(out, file, type.getResourceAsStream("/" + file));
    }

    /** The jars that the build made to be copied into Flink's lib/. */
    static List<Path> lib() throws IOException {
        return list(Path.of("..", "flink-connector", "target", "lib"));
    }

    static Path connector() throws IOException {
        return lib().stream()
                .filter(jar -> jar.getFileName().toString().startsWith("lakeseam"))
                .findFirst()
                .orElseThrow();
    }

    static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> files = Files.list(directory.toAbsolutePath().normalize())) {
            return files.collect(toList());
        }
    }

    private static void merge(Path library, JarOutputStream out) throws IOException {
        try (ZipFile zip = new ZipFile(library.toFile())) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                add(out, entry.getName(), zip.getInputStream(entry));
            }
        }
    }

    private static void add(JarOutputStream out, String name, InputStream content)
            throws IOException {
        try (content) {
            out.putNextEntry(new ZipEntry(name));
            content.transferTo(out);
        }
    }
}
