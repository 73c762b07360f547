package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.CollectionUtil;

/**
 * A SQL session with two of Lakeseam's catalogs: {@code fresh} over Fluss, and {@code lake} over
 * the warehouse.
 */
public final class Sql {
    private final StreamExecutionEnvironment env;
    private final StreamTableEnvironment tables;
    private @Nullable JobID lastJob;

    public Sql(StreamExecutionEnvironment env, Map<String, String> fluss, Warehouse warehouse) {
        this(env, fluss, warehouse, "fresh", "lake");
    }

    /** The same, with other names for the two catalogs. */
    public Sql(
            StreamExecutionEnvironment env,
            Map<String, String> fluss,
            Warehouse warehouse,
            String flussCatalog,
            String paimonCatalog) {
        this.env = env;
        Map<String, String> overFluss = new HashMap<>(fluss);
        // Fluss reports where its lake is, but no secrets.
        if (warehouse.options().size() > 1) {
            overFluss.putAll(warehouse.prefixed());
        }
        this.tables =
                StreamTableEnvironment.create(
                        env,
                        EnvironmentSettings.newInstance()
                                .withConfiguration(
                                        Configuration.fromMap(env.getConfiguration().toMap()))
                                .build());
        execute(
                "CREATE CATALOG %s WITH ('type' = 'lakeseam', 'default-database' = 'shop', %s)",
                flussCatalog, with(overFluss));
        execute(
                "CREATE CATALOG %s WITH ('type' = 'lakeseam', 'default-database' = 'shop', %s)",
                paimonCatalog, with(warehouse.options()));
    }

    /** Adds Paimon's own catalog, as {@code paimon}. */
    public void addPaimonsCatalog(Warehouse warehouse) {
        execute(
                "CREATE CATALOG paimon WITH ('type' = 'paimon', 'default-database' = 'shop', 'cache-enabled' = 'false', %s)",
                with(warehouse.options()));
    }

    /** Options as they are written in a WITH clause or a hint. */
    public static String with(Map<String, String> options) {
        return new TreeMap<>(options)
                .entrySet().stream()
                        .map(option -> "'" + option.getKey() + "' = '" + option.getValue() + "'")
                        .collect(joining(", "));
    }

    public StreamExecutionEnvironment environment() {
        return env;
    }

    public StreamTableEnvironment tables() {
        return tables;
    }

    /** Starts a statement. It is a format string only if there are arguments. */
    public TableResult execute(String statement, Object... args) {
        TableResult result = tables.executeSql(format(statement, args));
        result.getJobClient().map(JobClient::getJobID).ifPresent(job -> lastJob = job);
        return result;
    }

    /** Runs an INSERT to its end. */
    public void run(String statement, Object... args) throws Exception {
        execute(statement, args).await();
    }

    public List<Row> rows(String query, Object... args) throws Exception {
        try (CloseableIterator<Row> rows = execute(query, args).collect()) {
            return CollectionUtil.iteratorToList(rows);
        }
    }

    public String explain(String query, Object... args) {
        return tables.explainSql(format(query, args));
    }

    public JobID lastJob() {
        return requireNonNull(lastJob, "No job has run.");
    }

    /** A metric of the last job, summed over its tasks. */
    public long metric(String name) {
        return JobMetrics.sum(lastJob(), name);
    }

    private static String format(String text, Object... args) {
        return args.length == 0 ? text : String.format(Locale.ROOT, text, args);
    }
}
