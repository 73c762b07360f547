package io.lakeseam.e2e.ship;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The planner rules where Flink hides its planner's classes: on a cluster of separate JVMs. */
@Timeout(value = 6, unit = TimeUnit.MINUTES)
class ShippedRulesTest extends StackTest {
    private static final String TOTAL = "total=" + 2 * 99 * 100 / 2;

    private final Path home = stack.directory().resolve(newName());
    private List<String> statements;

    @BeforeEach
    void load() throws Exception {
        TableShape shape = TableShape.of("id INT NOT NULL, v INT").key("id").buckets(2);
        Model left = fluss(shape).put(0, 200, i -> Row.of(i, i)).flush();
        Model right = fluss(shape).put(0, 300, i -> Row.of(i, i)).flush();
        // MOD is a function that Flink generates code for.
        String query =
                String.format(
                        "SELECT 'total=' || CAST(SUM(a.v + MOD(b.v, 1000)) AS STRING) FROM %s a JOIN %s b ON a.id = b.id WHERE a.v < 100",
                        left, right);
        statements =
                List.of(
                        "CREATE CATALOG fresh WITH ('type' = 'lakeseam', "
                                + Sql.with(stack.fluss())
                                + ")",
                        "EXPLAIN " + query,
                        query);
    }

    @Test
    void fromTheLibFolder() throws Exception {
        String script =
                "SET 'execution.runtime-mode' = 'batch';\nSET 'sql-client.execution.result-mode' = 'tableau';\n"
                        + String.join(";\n", statements)
                        + ";\n";
        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, UserJar.lib())) {
            assertRanInTheReaders(cluster.sql(script));
            assertRanInTheReaders(cluster.sqlInAGateway(script));
            assertRanInTheReaders(submit(cluster, List.of()));
        }
    }

    @Test
    void fromTheJobsJar() throws Exception {
        try (StandaloneCluster cluster = new StandaloneCluster(home, 1, List.of())) {
            assertRanInTheReaders(submit(cluster, UserJar.lib()));
        }
    }

    private String submit(StandaloneCluster cluster, List<Path> bundled) throws Exception {
        return cluster.submit(
                UserJar.build(home, bundled),
                TableProgram.class.getName(),
                statements.toArray(String[]::new));
    }

    private static void assertRanInTheReaders(String output) {
        assertThat(output).contains("bucketJoin=", "aggregates=", TOTAL);
    }
}
