package io.lakeseam.e2e.stack;

import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.client.Connection;
import org.apache.fluss.client.ConnectionFactory;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.metadata.DatabaseDescriptor;

/**
 * Fluss, its tiering job, a Paimon warehouse and a Flink cluster, all real, in this JVM and in one
 * temporary directory.
 */
public final class Stack implements AutoCloseable {
    private final Path directory = Files.createTempDirectory("lakeseam-stack-");
    private final Warehouse warehouse;
    private final FlussServers servers;
    private final Map<String, String> client = new HashMap<>();
    private final Map<Integer, Connection> connections = new HashMap<>();
    private final FlinkCluster flink;
    private @Nullable Tiering tiering;
    private int stopsBeforeTiering;
    private Supplier<Set<TieringJob>> tieringJobs = Stack::usualTieringJob;

    /**
     * @param server settings of Fluss's servers
     * @param login what Fluss's clients need besides the address
     */
    public Stack(
            int tabletServers,
            Map<String, String> server,
            Map<String, String> login,
            Configuration flinkSettings)
            throws Exception {
        this(tabletServers, server, login, flinkSettings, Map.of());
    }

    /** The same with the options of the lake's catalog. Without any, the lake is a local folder. */
    public Stack(
            int tabletServers,
            Map<String, String> server,
            Map<String, String> login,
            Configuration flinkSettings,
            Map<String, String> lake)
            throws Exception {
        this.warehouse =
                lake.isEmpty()
                        ? new Warehouse("file://" + directory.resolve("warehouse"))
                        : new Warehouse(lake);
        org.awaitility.Awaitility.setDefaultTimeout(Duration.ofMinutes(1));
        org.awaitility.Awaitility.doNotCatchUncaughtExceptionsByDefault();
        this.servers = new FlussServers(directory, warehouse.options(), tabletServers, server);
        client.putAll(login);
        client.put("bootstrap.servers", servers.address());
        connection()
                .getAdmin()
                .createDatabase(Warehouse.DATABASE, DatabaseDescriptor.EMPTY, true)
                .get();
        Configuration settings = new Configuration(flinkSettings);
        settings.setString("io.tmp.dirs", Files.createDirectory(flinkTemp()).toString());
        this.flink = new FlinkCluster(1, 4, settings);
    }

    public static Stack start() throws Exception {
        return new Stack(1, Map.of(), Map.of(), new Configuration());
    }

    /** Fluss's client goes on asking a server at its old port, so each restart gets a new one. */
    private synchronized Connection connection() {
        return connections.computeIfAbsent(servers.stops(), stops -> connect());
    }

    /** Stops a writer that is stuck. New tables get another connection, so only one test fails. */
    synchronized void abandonWriter(Connection stuck) {
        connections.values().remove(stuck);
        ((FlussConnection) stuck).getOrCreateWriterClient().close(Duration.ZERO);
    }

    private Connection connect() {
        Map<String, String> settings = new HashMap<>(client);
        settings.put("client.writer.batch-timeout", "20ms");
        return ConnectionFactory.createConnection(
                org.apache.fluss.config.Configuration.fromMap(settings));
    }

    /** For a stack that runs until its JVM ends. */
    public Stack deleteOnExit() {
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> FileUtils.deleteDirectoryQuietly(directory.toFile())));
        return this;
    }

    public Path directory() {
        return directory;
    }

    public Path flinkTemp() {
        return directory.resolve("flink");
    }

    public FlussServers servers() {
        return servers;
    }

    public Warehouse warehouse() {
        return warehouse;
    }

    public FlinkCluster flink() {
        return flink;
    }

    /** The options that reach this Fluss cluster. */
    public Map<String, String> fluss() {
        return Map.copyOf(client);
    }

    /**
     * Makes a Fluss table in the database {@code shop}. It has a lake unless its options say
     * otherwise.
     */
    public LiveTable create(String name, TableShape shape) throws Exception {
        return new LiveTable(this, connection(), name, shape);
    }

    /** The tiering job's client keeps old ports too, so each restart gets a new job. */
    public synchronized Tiering tiering() throws Exception {
        if (tiering == null || stopsBeforeTiering != servers.stops()) {
            IOUtils.closeAll(tiering);
            stopsBeforeTiering = servers.stops();
            tiering = new Tiering(servers, warehouse.options(), client);
        }
        return tiering;
    }

    /** Empties a table's lake and drops its seams, so that its log can be tiered once more. */
    public void forgetLake(LiveTable table) throws Exception {
        servers.forgetSeams(table.info().getTableId());
        try (Stream<Path> folders =
                Files.list(Path.of(warehouse.table(table.name()).location().toUri()))) {
            for (Path folder : folders.filter(any -> !any.endsWith("schema")).collect(toList())) {
                FileUtils.deleteDirectory(folder.toFile());
            }
        }
    }

    /** Fluss's own job, unless {@code -Dlakeseam.tiering} names the other. */
    public static Set<TieringJob> usualTieringJob() {
        return Set.of(
                TieringJob.valueOf(
                        System.getProperty("lakeseam.tiering", "fluss").toUpperCase(Locale.ROOT)));
    }

    /** Says which of the stack's jobs may take each round from now on. */
    public void tierWith(Supplier<Set<TieringJob>> jobs) {
        tieringJobs = jobs;
    }

    /** Has a seed choose one of the two jobs for all rounds, or one for each round. */
    public void drawTieringJobs(int seed) {
        Random random = new Random(seed);
        TieringJob[] jobs = TieringJob.values();
        int choice = Math.floorMod(seed / 2, jobs.length + 1);
        tierWith(() -> Set.of(jobs[choice < jobs.length ? choice : random.nextInt(jobs.length)]));
    }

    void tier(long tableId) throws Exception {
        tiering().use(tieringJobs.get());
        tiering().tier(tableId);
    }

    /** A session that also has Paimon's own catalog, as {@code paimon}. */
    public Sql sql(Map<String, String> settings) {
        Sql sql = new Sql(flink.environment(settings), client, warehouse);
        sql.addPaimonsCatalog(warehouse);
        return sql;
    }

    public Sql batch() {
        return sql(Map.of("execution.runtime-mode", "BATCH"));
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeAllQuietly(flink, tiering);
        IOUtils.closeAllQuietly(connections.values());
        IOUtils.closeAllQuietly(servers, warehouse);
        FileUtils.deleteDirectory(directory.toFile());
    }
}
