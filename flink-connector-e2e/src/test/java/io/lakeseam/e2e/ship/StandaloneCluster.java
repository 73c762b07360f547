package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.function.FunctionUtils;

/**
 * A JobManager and TaskManagers as separate JVMs on loopback, made of Flink's Maven jars and
 * whatever is added to lib/.
 */
final class StandaloneCluster implements AutoCloseable {
    /** What a Flink distribution has, by Maven's directories. */
    private static final Pattern BARE =
            Pattern.compile(
                    ".*/(org/apache/flink/flink-(?![^/]*test)[^/]*|com/esotericsoftware/.*|com/twitter/.*|com/ibm/icu/.*|org/objenesis/.*|org/snakeyaml/.*|org/javassist/.*|org/lz4/.*|org/xerial/snappy/.*|commons-(cli|io|collections)/.*|org/apache/commons/commons-(lang3|text|math3|compress)|org/slf4j/slf4j-api|org/apache/logging/log4j/.*|com/google/code/findbugs/.*|tools/profiler/.*)/[^/]+/[^/]+(?<!-tests)\\.jar");

    private static final String JAVA_HOME =
            System.getProperty("lakeseam.cluster.java", System.getProperty("java.home"));

    private final Path home;
    private final String classPath;
    private final int restPort = freePort();
    private final List<Process> processes = new ArrayList<>();
    private int logs;

    StandaloneCluster(Path home, int taskManagers, List<Path> added) throws Exception {
        this.home = Files.createDirectories(home);
        Files.createDirectory(temp());
        // Flink's scripts sort lib/ by name, and put flink-dist, which is all but the table jars,
        // last.
        Comparator<Path> order =
                Comparator.<Path, Boolean>comparing(
                                jar ->
                                        !added.contains(jar)
                                                && !jar.getFileName()
                                                        .toString()
                                                        .matches("flink-(table|connector-files).*"))
                        .thenComparing(Path::getFileName);
        this.classPath =
                Stream.concat(added.stream(), onClassPath(BARE).stream())
                        .sorted(order)
                        .map(Path::toString)
                        .collect(joining(File.pathSeparator));
        Map<String, String> settings =
                StackTest.map(
                        "jobmanager.rpc.address",
                        "127.0.0.1",
                        "jobmanager.rpc.port",
                        "" + freePort(),
                        "jobmanager.bind-host",
                        "127.0.0.1",
                        "taskmanager.host",
                        "127.0.0.1",
                        "taskmanager.bind-host",
                        "127.0.0.1",
                        "rest.address",
                        "127.0.0.1",
                        "rest.bind-address",
                        "127.0.0.1",
                        "rest.port",
                        "" + restPort,
                        "io.tmp.dirs",
                        temp().toString(),
                        "parallelism.default",
                        "2",
                        "taskmanager.numberOfTaskSlots",
                        "" + 2 / taskManagers,
                        "heartbeat.interval",
                        "1s",
                        "taskmanager.cpu.cores",
                        "1",
                        "execution.checkpointing.dir",
                        home.resolve("checkpoints").toUri().toString());
        for (String part :
                List.of(
                        "task.heap.size",
                        "task.off-heap.size",
                        "framework.heap.size",
                        "framework.off-heap.size",
                        "network.min",
                        "network.max",
                        "managed.size",
                        "jvm-metaspace.size",
                        "jvm-overhead.min",
                        "jvm-overhead.max")) {
            settings.put("taskmanager.memory." + part, "128mb");
        }
        Files.writeString(
                home.resolve("config.yaml"),
                settings.entrySet().stream()
                        .map(setting -> setting.getKey() + ": " + setting.getValue())
                        .collect(joining("\n")));
        Files.writeString(
                home.resolve("log4j2.properties"),
                "rootLogger = WARN, out\nappender.out.type = Console\nappender.out.name = out\n");
        processes.add(
                launch(
                        classPath,
                        "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint",
                        "--configDir",
                        home.toString()));
        for (int i = 0; i < taskManagers; i++) {
            startTaskManager();
        }
        await().ignoreExceptions()
                .atMost(Duration.ofMinutes(2))
                .failFast(
                        "A process has ended. Its log is in " + home,
                        () -> !processes.stream().allMatch(Process::isAlive))
                .until(() -> get("/overview").contains("\"taskmanagers\":" + taskManagers));
    }

    static List<Path> onClassPath(Pattern pattern) {
        return Stream.of(
                        System.getProperty(
                                        "surefire.test.class.path",
                                        System.getProperty("java.class.path"))
                                .split(File.pathSeparator))
                .filter(jar -> pattern.matcher(jar.replace(File.separatorChar, '/')).matches())
                .map(Path::of)
                .collect(toList());
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    Path temp() {
        return home.resolve("tmp");
    }

    private void startTaskManager() throws IOException {
        processes.add(
                launch(
                        classPath,
                        "org.apache.flink.runtime.taskexecutor.TaskManagerRunner",
                        "--configDir",
                        home.toString()));
    }

    /** Ends the newest TaskManager with SIGKILL, and starts another. */
    void killTaskManager() throws Exception {
        processes.remove(processes.size() - 1).destroyForcibly().waitFor();
        startTaskManager();
    }

    /** The process ids of the JobManager and of the oldest TaskManager. */
    Map<String, Long> oldestProcesses() {
        return Map.of("JobManager", processes.get(0).pid(), "TaskManager", processes.get(1).pid());
    }

    /** As {@code flink stop}. It gives the savepoint's path. */
    String stop(String job) throws Exception {
        String folder = home.resolve("savepoints").toUri().toString();
        return find(
                        "Path: (\\S+)",
                        run(
                                classPath,
                                "org.apache.flink.client.cli.CliFrontend",
                                "stop",
                                "-p",
                                folder,
                                job))
                .get(0);
    }

    /** Runs a script through Flink's SQL client, and returns what it printed. */
    String sql(String script) throws Exception {
        return sqlClient(script, "embedded");
    }

    /** Starts a SQL gateway, and runs a script in a session of it. */
    String sqlInAGateway(String script) throws Exception {
        int port = freePort();
        processes.add(
                launch(
                        withSqlClient(),
                        "org.apache.flink.table.gateway.SqlGateway",
                        "-Dsql-gateway.endpoint.rest.address=127.0.0.1",
                        "-Dsql-gateway.endpoint.rest.bind-address=127.0.0.1",
                        "-Dsql-gateway.endpoint.rest.port=" + port));
        await().ignoreExceptions()
                .atMost(Duration.ofMinutes(2))
                .until(() -> get(port, "/v1/info").contains("Flink"));
        return sqlClient(script, "gateway", "--endpoint", "127.0.0.1:" + port);
    }

    private String sqlClient(String script, String... mode) throws Exception {
        List<String> command = new ArrayList<>(List.of("org.apache.flink.table.client.SqlClient"));
        command.addAll(List.of(mode));
        command.addAll(
                List.of("-f", Files.writeString(home.resolve("script.sql"), script).toString()));
        String output = run(withSqlClient(), command.toArray(String[]::new));
        assertThat(output).doesNotContain("[ERROR]");
        return output;
    }

    private String withSqlClient() throws IOException {
        return classPath
                + UserJar.list(Path.of("target", "sql-client-" + Line.FLINK)).stream()
                        .map(jar -> File.pathSeparator + jar)
                        .collect(joining());
    }

    /** As {@code flink run}. */
    String submit(Path jar, String mainClass, String... args) throws Exception {
        return run(
                classPath,
                Stream.concat(
                                Stream.of(
                                        "org.apache.flink.client.cli.CliFrontend",
                                        "run",
                                        "-c",
                                        mainClass,
                                        jar.toString()),
                                Stream.of(args))
                        .toArray(String[]::new));
    }

    /** As {@code flink run -d}, for a jar that names its main class. */
    String submitDetached(Path jar, List<String> args) throws Exception {
        return run(
                classPath,
                Stream.concat(
                                Stream.of(
                                        "org.apache.flink.client.cli.CliFrontend",
                                        "run",
                                        "-d",
                                        jar.toString()),
                                args.stream())
                        .toArray(String[]::new));
    }

    private String run(String jars, String... command) throws Exception {
        Path log = home.resolve(logs + ".log");
        Process process = launch(jars, command);
        try {
            assertThat(process.waitFor())
                    .as(() -> FunctionUtils.uncheckedSupplier(() -> Files.readString(log)).get())
                    .isZero();
            return Files.readString(log);
        } finally {
            process.destroyForcibly();
        }
    }

    private Process launch(String jars, String... command) throws IOException {
        List<String> line =
                new ArrayList<>(
                        List.of(
                                Path.of(JAVA_HOME, "bin", "java").toString(),
                                "-Xmx768m",
                                "-XX:TieredStopAtLevel=1",
                                "-XX:+UseSerialGC",
                                "-Duser.home=" + home,
                                "-Djava.io.tmpdir=" + home,
                                "-Dlog4j.configurationFile=" + home.resolve("log4j2.properties"),
                                "-cp",
                                jars));
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(argument -> argument.startsWith("--add-opens"))
                .forEach(line::add);
        line.addAll(List.of(command));
        ProcessBuilder builder =
                new ProcessBuilder(line)
                        .directory(home.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(home.resolve(logs++ + ".log").toFile());
        builder.environment().put("FLINK_CONF_DIR", home.toString());
        return builder.start();
    }

    /** The names of the threads of every process. */
    List<String> threads() throws Exception {
        StringBuilder dumps = new StringBuilder(get("/jobmanager/thread-dump"));
        for (String id : find("\"id\":\"([^\"]+)\"", get("/taskmanagers"))) {
            dumps.append(get("/taskmanagers/" + id + "/thread-dump"));
        }
        return find("\"threadName\":\"([^\"]+)\"", dumps.toString());
    }

    static List<String> find(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .collect(toList());
    }

    String get(String path) throws Exception {
        return get(restPort, path);
    }

    private static String get(int port, String path) throws Exception {
        return HttpClient.newHttpClient()
                .send(
                        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                                .timeout(Duration.ofSeconds(20))
                                .build(),
                        HttpResponse.BodyHandlers.ofString())
                .body();
    }

    @Override
    public void close() throws InterruptedException {
        for (Process process : processes) {
            process.destroyForcibly().waitFor();
        }
    }
}
