package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The built jars, on a cluster of separate JVMs. */
@Timeout(value = 6, unit = TimeUnit.MINUTES)
class StandaloneClusterTest extends StackTest {

    private final Path home = stack.directory().resolve(newName());
    private List<Path> lib;

    private Model table;

    @BeforeEach
    void load() throws Exception {
        lib = UserJar.lib();
        table =
                fluss(shape())
                        .put(0, 5000, i -> Row.of(i, 0))
                        .tier()
                        .put(0, 100, i -> Row.of(7 * i, 1))
                        .flush();
    }

    private static TableShape shape() {
        return TableShape.of("id INT NOT NULL, v INT").key("id").buckets(3);
    }

    private String catalogs() {
        return "CREATE CATALOG fresh WITH ('type' = 'lakeseam', "
                + Sql.with(stack.fluss())
                + ");\nCREATE CATALOG lake WITH ('type' = 'lakeseam', 'paimon.warehouse' = '"
                + stack.warehouse().path()
                + "');\n";
    }

    private void backfill(StandaloneCluster cluster, Path jar) throws Exception {
        String copy = paimon(shape());
        cluster.submit(
                jar,
                "example.Backfill",
                stack.servers().address(),
                stack.warehouse().path(),
                table.name(),
                "shop." + copy,
                newFile());
        assertSameRows(stored(copy), table.rows());
        assertThat(PaimonRows.files(stack.warehouse().table(copy)))
                .allMatch(file -> file.fileName().endsWith(".lakeseam.parquet"));
    }

    private static void assertNothingLeft(StandaloneCluster cluster) {
        await().atMost(Duration.ofSeconds(40))
                .pollInterval(Duration.ofSeconds(1))
                .untilAsserted(
                        () -> {
                            // Each Fluss connection has threads of its own, so this counts
                            // connections too.
                            assertThat(cluster.threads())
                                    .isNotEmpty()
                                    .filteredOn(name -> name.matches("(?i).*(lakeseam|fluss).*"))
                                    .isEmpty();
                            assertThat(cluster.temp())
                                    .isDirectoryNotContaining(
                                            "regex:.*/(lakeseam-|paimon-io-)[^/]*");
                        });
    }

    @Test
    void withTheLibFolderAdded() throws Exception {
        try (StandaloneCluster cluster = new StandaloneCluster(home, 2, lib)) {
            backfill(cluster, UserJar.build(home, List.of()));
            String copy = paimon(shape());
            String insert =
                    "INSERT INTO lake.shop."
                            + copy
                            + " SELECT * FROM "
                            + table
                            + hint("scan.memory", "1kb")
                            + ";\n";
            cluster.sql(
                    catalogs()
                            + "SET 'execution.runtime-mode' = 'batch';\nSET 'table.dml-sync' = 'true';\n"
                            + insert.repeat(10));
            assertNothingLeft(cluster);

            String mirror = paimon(shape().option("deletion-vectors.enabled", "true"));
            cluster.sql(
                    catalogs()
                            + "SET 'execution.checkpointing.interval' = '300ms';\n"
                            + insert.replace("shop." + copy + " ", "shop." + mirror + " "));
            RandomRows random = new RandomRows(1);
            Runnable change =
                    () ->
                            table.put(
                                            0,
                                            200,
                                            i ->
                                                    Row.ofKind(
                                                            random.oneIn(4)
                                                                    ? RowKind.DELETE
                                                                    : RowKind.INSERT,
                                                            random.below(6000),
                                                            random.below(1000)))
                                    .flush();
            await().atMost(Duration.ofMinutes(1))
                    .until(
                            () -> {
                                change.run();
                                return PaimonRows.snapshots(stack.warehouse().table(mirror)).size()
                                        > 4;
                            });
            change.run();
            cluster.killTaskManager();
            change.run();
            await().atMost(Duration.ofMinutes(2))
                    .pollInterval(Duration.ofSeconds(1))
                    .untilAsserted(() -> assertSameRows(stored(mirror), table.rows()));
            assertThat(PaimonRows.snapshots(stack.warehouse().table(mirror)))
                    .anyMatch(snapshot -> snapshot.properties().containsKey("lakeseam.recovered"));
        }
    }

    @Test
    void withFlusssBareClient() throws Exception {
        List<Path> jars = new ArrayList<>(lib);
        assertThat(jars.removeIf(jar -> jar.getFileName().toString().startsWith("fluss-flink")))
                .isTrue();
        jars.addAll(StandaloneCluster.onClassPath(Pattern.compile(".*/fluss-client-.*\\.jar")));
        String copy = paimon(shape());

        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, jars)) {
            String script =
                    String.format(
                            "SET 'execution.runtime-mode' = 'batch';\nSET 'table.dml-sync' = 'true';\n"
                                    + "CREATE TABLE source (id INT NOT NULL, v INT) WITH ('connector' = 'lakeseam', 'table' = '%s', %s);\n"
                                    + "CREATE TABLE target (id INT NOT NULL, v INT) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', 'paimon.warehouse' = '%s');\n"
                                    + "INSERT INTO target SELECT * FROM source;\n",
                            table.name(), Sql.with(stack.fluss()), copy, stack.warehouse().path());
            assertThatThrownBy(() -> cluster.sql(script + catalogs()))
                    .hasMessageContaining("LakeseamException: Cannot open the catalog fresh")
                    .hasMessageContaining("fluss-flink-" + Line.FLINK + "-0.9.1-incubating.jar")
                    .hasMessageNotContaining("NoClassDefFoundError");
        }

        assertSameRows(stored(copy), table.rows());
    }

    @Test
    void besideTheOfficialCatalogs() throws Exception {
        Model plain =
                fluss(
                        TableShape.of("id INT NOT NULL, v INT")
                                .key("id")
                                .option("table.datalake.enabled", "false"));
        String copy = paimon(shape());

        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, lib)) {
            cluster.sql(
                    catalogs()
                            + String.format(
                                    "CREATE CATALOG official WITH ('type' = 'fluss', %s);%nCREATE CATALOG paimon WITH ('type' = 'paimon', 'warehouse' = '%s');%nSET 'execution.runtime-mode' = 'batch';%nSET 'table.dml-sync' = 'true';%n"
                                            // The lib folder has no lake plugin, which a lookup
                                            // must not need.
                                            + "INSERT INTO fresh.%5$s SELECT -1, -v FROM (SELECT 7 AS x, PROCTIME() AS now) JOIN %4$s FOR SYSTEM_TIME AS OF now ON id = x;%n"
                                            + "INSERT INTO fresh.%5$s SELECT -2, MAX(id) FROM (SELECT 1 AS x, PROCTIME() AS now) JOIN %4$s /*+ OPTIONS('lookup.cache' = 'FULL', 'scan.memory' = '1kb') */ FOR SYSTEM_TIME AS OF now ON v = x;%n"
                                            + "INSERT INTO paimon.shop.%3$s SELECT * FROM %4$s;%nINSERT INTO lake.shop.%3$s SELECT * FROM official.%5$s LIMIT 5;%n",
                                    Sql.with(stack.fluss()),
                                    stack.warehouse().path(),
                                    copy,
                                    table,
                                    plain.name()));
        }

        assertSameRows(
                stored(copy),
                Stream.concat(table.rows().stream(), Stream.of(Row.of(-1, -1), Row.of(-2, 693)))
                        .collect(toList()));
    }

    @Test
    void shadedIntoTheJobsJar() throws Exception {
        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, List.of())) {
            backfill(cluster, UserJar.build(home, lib));
            assertNothingLeft(cluster);
            Path lacking =
                    UserJar.build(
                            home.resolve("lacking"),
                            lib.stream()
                                    .filter(
                                            jar ->
                                                    !jar.getFileName()
                                                            .toString()
                                                            .startsWith("paimon"))
                                    .filter(
                                            jar ->
                                                    !jar.getFileName()
                                                            .toString()
                                                            .startsWith("hadoop"))
                                    .collect(toList()));
            assertThatThrownBy(() -> backfill(cluster, lacking))
                    .hasMessageContaining(
                            "Lakeseam needs paimon-flink-"
                                    + Line.FLINK
                                    + "-"
                                    + Line.PAIMON
                                    + ".jar")
                    .hasMessageNotContaining("NoClassDefFoundError");
        }
    }

    static boolean hasTieringJob() {
        return Line.FLINK.startsWith("1.");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @EnabledIf("hasTieringJob")
    void theJarIsATieringJob(boolean alsoInLib) throws Exception {
        Path jar =
                lib.stream()
                        .filter(any -> any.getFileName().toString().startsWith("lakeseam-"))
                        .findFirst()
                        .orElseThrow();
        List<Path> jars = new ArrayList<>(lib);
        jars.removeIf(any -> !alsoInLib && any.equals(jar));
        stack.tierWith(Set::of);
        stack.tiering().use(Set.of());
        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, jars)) {
            cluster.submitDetached(
                    jar,
                    stack.tiering().arguments().entrySet().stream()
                            .flatMap(
                                    argument ->
                                            Stream.of(
                                                    "--" + argument.getKey(), argument.getValue()))
                            .collect(toList()));
            table.tier();
        }
        assertThat(PaimonRows.files(stack.warehouse().table(table.live().name())))
                .anyMatch(file -> file.fileName().endsWith(".lakeseam.parquet"));
        assertThat(table.live().seams()).isEqualTo(table.live().logEnds());
        assertReads(table);
    }
}
