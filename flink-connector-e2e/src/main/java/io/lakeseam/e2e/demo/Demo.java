package io.lakeseam.e2e.demo;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.Stack;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;

/**
 * Starts a local stack with the {@link Shop}'s tables. It then gives the {@link Tour}, or runs the
 * file that {@code -Dsql} names. With {@code -Dserve} it keeps Fluss running.
 */
public final class Demo {
    private static final int FLUSS_PORT = 9123;

    private Demo() {}

    public static void main(String[] args) {
        Program.run(() -> run(System.getProperty("sql", ""), Boolean.getBoolean("serve")));
    }

    private static void run(String file, boolean serve) throws Exception {
        String statements = file.isEmpty() ? "" : read(file);
        Map<String, String> server =
                serve ? Map.of("bind.listeners", "FLUSS://127.0.0.1:" + FLUSS_PORT) : Map.of();
        Tour.step("Starting ZooKeeper, Fluss, its tiering job and Flink");
        try (Stack stack = new Stack(1, server, Map.of(), new Configuration()).deleteOnExit()) {
            Tour.step("Loading orders and line items, tiering them, and changing some line items");
            Shop shop = new Shop(stack);
            if (!file.isEmpty()) {
                new Script(shop::session, System.out::println)
                        .run(shop.placeholders(stack.directory()).apply(statements));
            } else if (!serve) {
                new Tour(stack, shop).run();
            }
            if (serve) {
                Tour.step(
                        "Fluss has shop.orders and shop.lineitem at localhost:"
                                + FLUSS_PORT
                                + ". Ctrl-C stops it and removes them.");
                Thread.currentThread().join();
            }
        }
    }

    /** A file of statements, or the SQL blocks of a Markdown page. */
    private static String read(String file) throws IOException {
        String text = Files.readString(Path.of(file));
        return file.endsWith(".md")
                ? Example.allIn(text).stream().map(Example::sql).collect(joining("\n;"))
                : text;
    }
}
