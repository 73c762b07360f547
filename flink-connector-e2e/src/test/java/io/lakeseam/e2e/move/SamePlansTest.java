package io.lakeseam.e2e.move;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.table.api.ExplainDetail;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A streaming query gets the changes and the joins that it would get from Fluss's catalog. */
class SamePlansTest extends StackTest {
    private static final Pattern NODE =
            Pattern.compile("(?m)^[ :+-]*(\\w+)\\(.*changelogMode=\\[([^]]*)]");

    private String create(String options) throws Exception {
        TableShape shape =
                TableShape.of("a INT NOT NULL, b INT NOT NULL, v INT")
                        .buckets(2, "a")
                        .option("table.datalake.enabled", "false");
        if (!options.equals("log")) {
            shape.key("a", "b");
            Stream.of(options.split(" "))
                    .map(option -> option.split("="))
                    .forEach(option -> shape.option("table." + option[0], option[1]));
        }
        return fluss(shape).name();
    }

    /** Each node of the physical plan, with the changes that it gives. */
    private List<String> plan(String type, String statement) {
        Sql session = Sessions.of(stack, type, "paimon", null);
        session.execute(
                "CREATE TEMPORARY TABLE joined (a INT, b INT, c INT, d INT, v INT, PRIMARY KEY (a, b, c, d) NOT ENFORCED) WITH ('connector' = 'blackhole')");
        session.execute(
                "CREATE TEMPORARY TABLE partitioned (a INT, b INT, p INT, c INT, d INT, q INT, v INT, PRIMARY KEY (a, b, p, c, d, q) NOT ENFORCED) WITH ('connector' = 'blackhole')");
        return NODE.matcher(session.tables().explainSql(statement, ExplainDetail.CHANGELOG_MODE))
                .results()
                .map(node -> node.group(1) + " " + node.group(2))
                .collect(toList());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "log",
                "delete.behavior=ALLOW",
                "delete.behavior=IGNORE",
                "delete.behavior=DISABLE",
                "merge-engine=first_row",
                "merge-engine=versioned merge-engine.versioned.ver-column=v"
            })
    void forEachKindOfTable(String options) throws Exception {
        String left = create(options);
        String right = create(options);
        String join =
                "INSERT INTO joined SELECT l.a, l.b, r.a, r.b, l.v + r.v FROM "
                        + left
                        + " l JOIN "
                        + right
                        + " r ON l.a = r.a";
        for (String statement :
                List.of(
                        "SELECT * FROM " + left,
                        "SELECT v, COUNT(*) FROM " + left + " WHERE b > 0 GROUP BY v",
                        join)) {
            assertThat(plan("lakeseam", statement))
                    .as(statement)
                    .isNotEmpty()
                    .isEqualTo(plan("fluss", statement));
        }
        if (options.equals("delete.behavior=IGNORE")) {
            assertThat(String.join(" ", plan("lakeseam", join)).contains("DeltaJoin"))
                    .isEqualTo(!Line.FLINK.equals("1.20"));
        }
    }

    /** Fluss's catalog plans a delta join for both, as the guide to migration says. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFilterOnPartitionsOrAnAggregationTableGetsNoDeltaJoin(boolean aggregates)
            throws Exception {
        TableShape shape =
                TableShape.of("a INT NOT NULL, b INT NOT NULL, p INT NOT NULL, v INT")
                        .key("a", "b", "p")
                        .partitionedBy("p")
                        .buckets(2, "a")
                        .option("table.datalake.enabled", "false")
                        .option("table.delete.behavior", "IGNORE");
        if (aggregates) {
            shape.option("table.merge-engine", "aggregation");
        }
        String join =
                String.format(
                        "INSERT INTO partitioned SELECT l.a, l.b, l.p, r.a, r.b, r.p, r.v FROM %s l JOIN %s r ON l.a = r.a AND l.p = r.p%s",
                        fluss(shape).name(),
                        fluss(shape).name(),
                        aggregates ? "" : " WHERE l.p > 1");

        assertThat(plan("lakeseam", join)).anyMatch(node -> node.startsWith("Join "));
        assertThat(String.join(" ", plan("fluss", join)).contains("DeltaJoin"))
                .isEqualTo(!Line.FLINK.equals("1.20"));
    }

    /** A lookup would ignore the context, so the join keeps both tables in state. */
    @Test
    void aScanThatLookupsWouldContradictGetsNoDeltaJoin() throws Exception {
        String left = create("delete.behavior=IGNORE");
        String right = create("delete.behavior=IGNORE");
        String past =
                hint(
                        "scan.timestamp-millis",
                        "" + mark().toEpochMilli(),
                        "scan.bounded.mode",
                        "unbounded");
        assertThat(
                        plan(
                                "lakeseam",
                                "INSERT INTO joined SELECT l.a, l.b, r.a, r.b, r.v FROM "
                                        + left
                                        + " l JOIN "
                                        + right
                                        + past
                                        + " r ON l.a = r.a"))
                .anyMatch(node -> node.startsWith("Join "));
    }
}
