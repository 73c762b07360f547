package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.sink.LakeseamSink;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.PreInterruptCallback;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.Executable;

/** A test on the stack that the whole suite shares. Its tables and jobs end with it. */
@Timeout(value = 3, unit = TimeUnit.MINUTES)
public abstract class StackTest {
    protected static final List<String> ENGINES = List.of("columnar", "sdk");
    private static final AtomicInteger NAMES = new AtomicInteger();
    private static Stack shared;

    protected final Stack stack = stack();
    protected final Sql sql = stack.batch();
    private final List<LiveTable> tables = new ArrayList<>();

    /** Flink swallows a timeout's interrupt while it waits for rows, but stops once the job has. */
    @RegisterExtension final PreInterruptCallback onTimeout = (thread, test) -> cancelJobs();

    /** A test that takes a seed also draws from it which job tiers its tables. */
    @RegisterExtension
    final InvocationInterceptor tieringBySeed =
            new InvocationInterceptor() {
                @Override
                public void interceptTestTemplateMethod(
                        Invocation<Void> test,
                        ReflectiveInvocationContext<Method> call,
                        ExtensionContext context)
                        throws Throwable {
                    List<Object> arguments = call.getArguments();
                    if (arguments.size() == 1 && arguments.get(0) instanceof Integer) {
                        stack.drawTieringJobs((Integer) arguments.get(0));
                    }
                    test.proceed();
                }
            };

    public static synchronized Stack sharedStack() {
        if (shared == null) {
            try {
                HadoopDefaults.drop();
                shared = Stack.start().deleteOnExit();
            } catch (Exception e) {
                throw new IllegalStateException("The stack did not start.", e);
            }
        }
        return shared;
    }

    protected Stack stack() {
        return sharedStack();
    }

    @AfterEach
    void cleanUp() throws Exception {
        FaultyFiles.reset();
        stack.tierWith(Stack::usualTieringJob);
        for (JobID job : cancelJobs()) {
            stack.flink().cluster().requestJobResult(job).get();
        }
        for (LiveTable table : tables) {
            table.drop();
        }
    }

    private List<JobID> cancelJobs() throws Exception {
        List<JobID> running =
                stack.flink().cluster().listJobs().get().stream()
                        .filter(job -> !job.getJobState().isTerminalState())
                        .map(JobStatusMessage::getJobId)
                        .collect(toList());
        for (JobID job : running) {
            stack.flink().cluster().cancelJob(job).exceptionally(ended -> null).get();
        }
        return running;
    }

    /** A millisecond that lies between all that has happened and all that will. */
    public static Instant mark() {
        long mark = System.currentTimeMillis() + 1;
        await().pollInterval(Duration.ofMillis(1)).until(() -> System.currentTimeMillis() > mark);
        return Instant.ofEpochMilli(mark);
    }

    protected static String at(Instant time) {
        return hint("scan.timestamp-millis", "" + time.toEpochMilli());
    }

    public static String newName() {
        return "t" + NAMES.incrementAndGet();
    }

    /**
     * How many seeds or rounds a property test runs: a few, or what {@code -Dlakeseam.rounds} says.
     */
    protected static IntStream seeds(int usual) {
        int first = Integer.getInteger("lakeseam.seed", 0);
        return IntStream.range(first, first + Integer.getInteger("lakeseam.rounds", usual));
    }

    protected final Model fluss(TableShape shape) throws Exception {
        LiveTable table = stack.create(newName(), shape);
        tables.add(table);
        return new Model(table, shape);
    }

    /** Makes a Paimon table, and returns its name. */
    protected final String paimon(TableShape shape) throws Exception {
        String name = newName();
        stack.warehouse().create(name, shape);
        return name;
    }

    /** Makes a Paimon table, and has Paimon write each list of rows as one commit. */
    @SafeVarargs
    protected final String paimon(TableShape shape, List<Row>... commits) throws Exception {
        String name = paimon(shape);
        for (List<Row> rows : commits) {
            PaimonRows.write(stack.warehouse().table(name), rows);
        }
        return name;
    }

    /** Writes rows with Lakeseam's sink, in a batch job. */
    protected final void sink(String name, List<Row> rows, String... options) throws Exception {
        RowType type = LogicalTypeConversion.toLogicalType(stack.warehouse().table(name).rowType());
        StreamExecutionEnvironment env =
                stack.flink().environment(map("execution.runtime-mode", "BATCH"));
        env.fromData(
                        rows.stream().map(new Rows(type)::internal).collect(toList()),
                        InternalTypeInfo.of(type))
                .setParallelism(1)
                .sinkTo(
                        LakeseamSink.builder()
                                .table("shop." + name)
                                .warehouse(stack.warehouse().path())
                                .options(map(options))
                                .build())
                .setParallelism(1);
        env.execute();
    }

    /** Checks that a query of a Paimon table gives these rows on either engine. */
    protected final void assertSelects(
            String columns, String name, String clause, List<Row> expected) throws Exception {
        for (String engine : List.of("auto", "sdk")) {
            assertSameRows(
                    sql.rows(
                            "SELECT "
                                    + columns
                                    + " FROM lake.shop."
                                    + name
                                    + hint("scan.engine", engine)
                                    + " "
                                    + clause),
                    expected);
        }
    }

    /** A Paimon table's rows, as Paimon's own reader gives them. */
    protected final List<Row> stored(String name) throws Exception {
        return PaimonRows.read(stack.warehouse().table(name));
    }

    protected final Sql streaming(String... settings) {
        return stack.sql(map(settings));
    }

    protected final String newFile() {
        return stack.directory().resolve(newName() + ".json").toString();
    }

    public static Map<String, String> map(String... keysAndValues) {
        Map<String, String> map = new HashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            map.put(keysAndValues[i], keysAndValues[i + 1]);
        }
        return map;
    }

    protected static String hint(String... keysAndValues) {
        return " /*+ OPTIONS(" + Sql.with(map(keysAndValues)) + ") */";
    }

    /** Checks that both engines read exactly the model's rows. */
    protected final void assertReads(Model table) throws Exception {
        assertReads(table, "", table.rows());
    }

    protected final void assertReads(Model table, String clause, List<Row> expected)
            throws Exception {
        for (String engine : ENGINES) {
            assertSameRows(
                    sql.rows("SELECT * FROM " + table + hint("scan.engine", engine) + " " + clause),
                    expected);
            assertThat(sql.metric(engine.equals("sdk") ? "columnarRowsRead" : "sdkRowsRead"))
                    .as("rows that left the %s engine", engine)
                    .isZero();
        }
    }

    /** Compares as multisets, in linear time and with a short message. */
    public static void assertSameRows(Collection<Row> actual, Collection<Row> expected) {
        Map<Row, Integer> surplus = new HashMap<>();
        actual.forEach(row -> surplus.merge(Rows.comparable(row), 1, Integer::sum));
        expected.forEach(row -> surplus.merge(Rows.comparable(row), -1, Integer::sum));
        assertThat(
                        surplus.entrySet().stream()
                                .filter(row -> row.getValue() != 0)
                                .limit(6)
                                .collect(toList()))
                .as(
                        "extra (+) and missing (-) rows, of %d where %d were expected",
                        actual.size(), expected.size())
                .isEmpty();
    }

    /** Checks that an action ends in Lakeseam's own error, with all these words. */
    public static void assertRefused(Executable action, String... words) {
        Throwable error = catchThrowable(action::execute);
        assertThat(error).as("the error that names %s", List.of(words)).isNotNull();
        String trace = ExceptionUtils.stringifyException(error);
        assertThat(
                        trace.lines()
                                .filter(
                                        line ->
                                                line.contains(
                                                        "io.lakeseam.flink.LakeseamException"))
                                .reduce((first, second) -> first + second)
                                .orElse("no error of Lakeseam's: " + Failures.reason(error)))
                .contains(words);
    }

    /** Declares a Fluss table under another name. */
    protected final void declare(
            Sql session, String name, Model table, String columns, String... options) {
        Map<String, String> all = map("connector", "lakeseam", "table", table.name());
        all.putAll(stack.fluss());
        all.putAll(map(options));
        session.execute("CREATE TEMPORARY TABLE %s (%s) WITH (%s)", name, columns, Sql.with(all));
    }

    /** Checks that Flink would restart a job after this error of Lakeseam's. */
    public static void assertNotFinal(Throwable error) {
        assertThat(ExceptionUtils.stringifyException(error))
                .contains("LakeseamException$Temporary:")
                .doesNotContain("LakeseamException:");
    }

    /** Declares the bucket join of two Paimon tables, under the name {@code joined}. */
    protected final void declareJoined(String left, String right, String columns) {
        sql.execute(
                "CREATE TABLE joined (%s) WITH ('connector' = 'lakeseam-join', 'left.table' = 'shop.%s', 'right.table' = 'shop.%s', 'paimon.warehouse' = '%s')",
                columns, left, right, stack.warehouse().path());
    }
}
