package io.lakeseam.flink.paimon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Of two writers of one snapshot exactly one wins, or the write is refused. */
class SafeCommitsTest {
    private static final Identifier NAME = Identifier.create("shop", "t");
    private static final String SINGLE = "sink.single-writer";
    private static final int RACES = 3000;

    @TempDir private java.nio.file.Path folder;

    private static Catalog open(String warehouse, Map<String, String> more) throws Exception {
        Options options = Options.fromMap(more);
        options.set("warehouse", warehouse);
        return PaimonCatalog.bare(options, true);
    }

    private static FileStoreTable create(Catalog catalog, Map<String, String> options)
            throws Exception {
        catalog.createDatabase("shop", true);
        catalog.createTable(
                NAME,
                Schema.newBuilder().column("k", DataTypes.INT()).options(options).build(),
                false);
        return (FileStoreTable) catalog.getTable(NAME);
    }

    private FileStoreTable strictTable(Map<String, String> options) throws Exception {
        return create(open("s3disk:" + folder.resolve("strict"), Map.of()), options);
    }

    private static int insert(FileStoreTable table, int key) throws Exception {
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.write(GenericRow.of(key));
            commit.commit(write.prepareCommit());
        }
        return key;
    }

    private static List<Integer> keys(FileStoreTable table) throws IOException {
        List<Integer> keys = new ArrayList<>();
        table.newRead()
                .createReader(table.newScan().plan())
                .forEachRemaining(row -> keys.add(row.getInt(0)));
        return keys;
    }

    @Test
    void writersAtOnceAllStayAndTheStoreIsProbedOnce() throws Exception {
        FileStoreTable table =
                strictTable(Map.of("commit.max-retries", "100", "commit.max-retry-wait", "20 ms"));
        int probes = DiskStore.PROBES.get();
        List<Callable<Integer>> inserts = new ArrayList<>();
        // A copy, as a TaskManager has one.
        IntStream.range(0, 30)
                .forEach(key -> inserts.add(() -> insert(InstantiationUtil.clone(table), key)));
        ExecutorService jobs = Executors.newFixedThreadPool(6);
        List<Integer> inserted = new ArrayList<>();
        for (Future<Integer> job : jobs.invokeAll(inserts)) {
            inserted.add(job.get());
        }
        jobs.shutdown();

        assertThat(keys(table)).containsExactlyInAnyOrderElementsOf(inserted);
        assertThat(DiskStore.PROBES).hasValue(probes);
    }

    @ParameterizedTest
    @EnumSource
    void aRaceThatOnlySeemsLostCommitsOnce(DiskStore.Answer answer) throws Exception {
        FileStoreTable table = strictTable(Map.of("commit.max-retries", "0"));
        DiskStore.ANSWERS.add(answer);

        insert(table, 1);

        assertThat(DiskStore.ANSWERS).isEmpty();
        assertThat(keys(table)).containsExactly(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"snapshot/snapshot-1", "schema/schema-0"})
    void neitherAWriteNorARenameReplacesACommit(String name) throws Exception {
        FileStoreTable table = strictTable(Map.of());
        insert(table, 1);
        Path taken = new Path(table.location(), name);
        Path late = taken.createTempPath();
        table.fileIO().writeFile(late, "late", false);

        assertThat(table.fileIO().tryToWriteAtomic(taken, "late")).isFalse();
        assertThat(table.fileIO().rename(late, taken)).isFalse();
        assertThat(table.fileIO().readFileUtf8(taken)).startsWith("{");
    }

    @Test
    void theIdOfAnExpiredSnapshotCannotBeWonAgain() throws Exception {
        FileStoreTable table =
                create(
                        open(folder.toString(), Map.of()),
                        Map.of("snapshot.num-retained.min", "1", "snapshot.num-retained.max", "1"));
        insert(table, 1);
        String stalled = table.snapshot(1).toJson();
        insert(table, 2);
        insert(table, 3);

        assertThat(
                        table.fileIO()
                                .tryToWriteAtomic(table.snapshotManager().snapshotPath(1), stalled))
                .isFalse();
        assertThat(table.snapshotManager().snapshotExists(1)).isFalse();
    }

    @Test
    void aSnapshotCannotBuildOnOneThatWasRolledBack() throws Exception {
        FileStoreTable table = create(open(folder.toString(), Map.of()), Map.of());
        for (int key = 1; key <= 3; key++) {
            insert(table, key);
        }
        String late = table.snapshot(3).toJson();
        table.rollbackTo(1);

        assertThat(table.fileIO().tryToWriteAtomic(table.snapshotManager().snapshotPath(3), late))
                .isFalse();
    }

    @Test
    void aStoreThatReplacesFilesIsReadButNotWritten() throws Exception {
        String warehouse = "s3disk:" + folder;
        insert(create(open(warehouse, Map.of(SINGLE, "true")), Map.of()), 1);
        List<java.nio.file.Path> before = files();
        int probes = DiskStore.PROBES.get();
        Catalog catalog = open(warehouse, Map.of());
        FileStoreTable table = (FileStoreTable) catalog.getTable(NAME);

        assertThat(keys(table)).containsExactly(1);
        assertThat(DiskStore.PROBES).hasValue(probes);
        assertThatThrownBy(() -> SafeCommits.check(table))
                .hasMessageContainingAll("shop.t", "lock.enabled", SINGLE);
        assertThatThrownBy(() -> insert(table, 2)).hasStackTraceContaining(SINGLE);
        assertThatThrownBy(
                        () ->
                                catalog.alterTable(
                                        NAME, SchemaChange.addColumn("v", DataTypes.INT()), false))
                .hasStackTraceContaining(SINGLE);
        assertThat(files()).isEqualTo(before);

        catalog.alterTable(NAME, SchemaChange.setOption(SINGLE, "true"), false);
        insert(SafeCommits.check((FileStoreTable) catalog.getTable(NAME)), 2);
        assertThat(keys(table)).containsExactlyInAnyOrder(1, 2);
    }

    private List<java.nio.file.Path> files() throws IOException {
        try (Stream<java.nio.file.Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).sorted().collect(toList());
        }
    }

    @Test
    void twoProcessesNeverBothWinALocalFile() throws Exception {
        List<Process> racers = new ArrayList<>();
        for (String name : List.of("a", "b")) {
            racers.add(
                    new ProcessBuilder(
                                    System.getProperty("java.home") + "/bin/java",
                                    "-XX:TieredStopAtLevel=1",
                                    "-cp",
                                    System.getProperty("java.class.path"),
                                    Racer.class.getName(),
                                    folder.toString(),
                                    name)
                            .redirectError(ProcessBuilder.Redirect.DISCARD)
                            .start());
        }
        List<BufferedReader> outputs =
                racers.stream()
                        .map(
                                racer ->
                                        new BufferedReader(
                                                new InputStreamReader(
                                                        racer.getInputStream(), UTF_8)))
                        .collect(toList());
        for (BufferedReader output : outputs) {
            assertThat(output.readLine()).isEqualTo("ready");
        }
        for (Process racer : racers) {
            racer.getOutputStream().close();
        }

        assertThat(
                        Integer.parseInt(outputs.get(0).readLine())
                                + Integer.parseInt(outputs.get(1).readLine()))
                .isEqualTo(RACES);
    }

    /**
     * Tries to make each of many files, once its input has ended, and prints how many it has won.
     */
    static final class Racer {
        private Racer() {}

        public static void main(String[] arguments) throws Exception {
            FileIO files =
                    ((org.apache.paimon.catalog.AbstractCatalog) open(arguments[0], Map.of()))
                            .fileIO();
            System.out.println("ready");
            System.in.readAllBytes();
            int won = 0;
            for (int id = 0; id < RACES; id++) {
                Path file = new Path(arguments[0], "snapshot-" + id);
                won += !files.exists(file) && files.tryToWriteAtomic(file, arguments[1]) ? 1 : 0;
            }
            System.out.println(won);
        }
    }
}
