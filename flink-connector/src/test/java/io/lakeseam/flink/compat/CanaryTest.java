package io.lakeseam.flink.compat;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.OperatorIOMetricGroup;
import org.apache.flink.metrics.groups.OperatorMetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.metrics.MetricNames;
import org.apache.flink.runtime.metrics.NoOpMetricRegistry;
import org.apache.flink.runtime.metrics.groups.InternalSinkCommitterMetricGroup;
import org.apache.flink.runtime.metrics.groups.JobManagerMetricGroup;
import org.apache.flink.streaming.api.functions.async.RichAsyncFunction;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.rpc.RpcClient;
import org.apache.fluss.server.log.ListOffsetsParam;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.KeyValueFileWriterFactory;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.source.snapshot.IncrementalDiffStartingScanner;
import org.apache.paimon.table.system.AuditLogTable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Each test fails when a library changes a private name or a text that this package depends on.
 * {@code WatermarkHoldTest}, {@code TableCommitterTest} and {@code ContextFormatTest} do the same
 * for the watermark fields, Paimon's commit errors and Jackson's errors. {@code SafeCommitsTest},
 * {@code StalledCommitTest} and {@code SecondWriterTest} fail if a hook into Paimon's catalog or
 * commit is lost.
 */
class CanaryTest {
    private static final String PLANNER = "org.apache.flink.table.planner.";
    private static final String EXEC_SINK = PLANNER + "plan.nodes.exec.stream.StreamExecSink";

    /** The class files of Flink's planner that these tests look at, by name. */
    private static final Map<String, String> PLANNER_CLASSES = new HashMap<>();

    @BeforeAll
    static void unpackThePlanner() throws IOException {
        try (ZipInputStream jar =
                new ZipInputStream(
                        CanaryTest.class.getResourceAsStream("/flink-table-planner.jar"))) {
            for (ZipEntry entry = jar.getNextEntry(); entry != null; entry = jar.getNextEntry()) {
                String name = entry.getName().replace('/', '.').replace(".class", "");
                if (name.matches(
                        ".*(FlinkHints|aggfunctions|\\.reuse\\.|ExecSink|ExecTableSourceScan|ExecNodeBase|Statistics|CatalogCalciteSchema|SourceSpec|SqlToRelConverter|SqlNodeConvertUtils|ExecLocalWindowAggregate|PhysicalIntervalJoin).*")) {
                    PLANNER_CLASSES.put(name, texts(jar));
                }
            }
        }
    }

    /** A class file holds its strings, and the names of all that it calls, as plain text. */
    private static String texts(InputStream in) throws IOException {
        return new String(in.readAllBytes(), ISO_8859_1).replaceAll("[^ -~]+", " ");
    }

    private static String classFile(String name) throws IOException {
        try (InputStream in =
                CanaryTest.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
            return texts(in);
        }
    }

    @Test
    void theScanMergerAsksASourceForItsMetadataAndThenMakesANewOne() {
        assertThat(PLANNER_CLASSES.get(PlanningContext.SCAN_MERGER))
                .contains(
                        "metadataKeys",
                        "getScanTableSource",
                        "createProducedType",
                        PlanningContext.SOURCE_UTILS.replace('.', '/'));
        assertThat(PLANNER_CLASSES.get(PlanningContext.SCAN_MERGER + "Utils"))
                .contains("createRequiredMetadataColumns");
    }

    @Test
    void aHintIsMergedIntoAnUnmodifiableMap() {
        assertThat(PLANNER_CLASSES.get(PLANNER + "hint.FlinkHints"))
                .contains("mergeTableOptions", "unmodifiableMap");
    }

    @Test
    void paimonsPrivilegesNameAnUnknownUser() throws IOException {
        assertThat(classFile("org.apache.paimon.privilege.FileBasedPrivilegeManager"))
                .contains(ErrorTexts.UNKNOWN_USER);
    }

    @Test
    void paimonRenamesLocalFilesUnderOneLock() {
        assertThat(StoreClient.localRenameLock()).isSameAs(StoreClient.localRenameLock());
    }

    @Test
    void theUpsertMaterializerHasItsName() {
        assertThat(PLANNER_CLASSES.get(EXEC_SINK)).contains(PlannerInternals.MATERIALIZER);
    }

    @Test
    void aLookupIsMadeUnderItsMethods() {
        assertThat(PLANNER_CLASSES.get(PlanningContext.SQL_CONVERTER))
                .contains(PlanningContext.TEMPORAL_TABLE);
        assertThat(PLANNER_CLASSES.get(PlanningContext.SOURCE_SPEC))
                .contains(PlanningContext.RESTORE_LOOKUP);
    }

    @Test
    void aPlanIsCompiledAndAViewDefinedUnderTheirMethods() throws IOException {
        assertThat(classFile(PlanningContext.ENVIRONMENT)).contains(PlanningContext.COMPILE_PLAN);
        assertThat(PLANNER_CLASSES.get(PlanningContext.VIEW_CONVERTER)).contains("toCatalogView");
        assertThat(PLANNER_CLASSES.get(PlanningContext.SQL_CONVERTER))
                .contains(PlanningContext.ALIASED_HINT);
    }

    @Test
    void aWindowsFirstPhaseAndAnIntervalJoinsBoundsHaveTheirNames() throws IOException {
        assertThat(
                        PLANNER_CLASSES.get(
                                PLANNER + "plan.nodes.exec.stream.StreamExecLocalWindowAggregate"))
                .contains(ChainedWindows.FIRST_PHASE);
        assertThat(
                        PLANNER_CLASSES.get(
                                PLANNER + "plan.nodes.physical.stream.StreamPhysicalIntervalJoin"))
                .contains(" " + PlannerInternals.JOIN_BOUNDS + " ");
        assertThat(classFile("org.apache.flink.streaming.runtime.tasks.StreamTask"))
                .contains(" operatorChain ");
    }

    @Test
    void aDiffKeepsItsSnapshotsAndAnAuditLogItsTable() throws Exception {
        assertThat(
                        DiffScans.scannerChoice(
                                Class.forName(
                                        "org.apache.paimon.table.source.AbstractDataTableScan")))
                .isNotNull();
        assertThat(IncrementalDiffStartingScanner.class).hasDeclaredFields("start", "end");
        assertThat(AuditLogTable.class).hasDeclaredFields("wrapped");
    }

    @Test
    void namesAreResolvedByOneSchema() {
        assertThat(PLANNER_CLASSES.get(PlanningContext.CATALOG_SCHEMA)).contains("schemaExists");
    }

    @Test
    void statisticsAreGatheredByOneProgram() {
        assertThat(PLANNER_CLASSES.get(PlanningContext.STATISTICS))
                .contains("listPartitions", "reportStatistics");
    }

    @Test
    void aProvidersContextIsALambdaOfTheNodeThatExplainDescribes() {
        for (String node : List.of("CommonExecSink", "CommonExecTableSourceScan")) {
            assertThat(PLANNER_CLASSES.get(PLANNER + "plan.nodes.exec.common." + node))
                    .contains("lambda$createProviderContext");
        }
        assertThat(PLANNER_CLASSES.get(PLANNER + "plan.nodes.exec.ExecNodeBase"))
                .contains(" description ");
    }

    @Test
    void createTableAsHasItsMethod() throws ClassNotFoundException {
        assertThat(Class.forName(PlanningContext.ENVIRONMENT).getDeclaredMethods())
                .filteredOn(method -> method.getName().equals(PlanningContext.CREATE_TABLE_AS))
                .extracting(method -> method.getParameterTypes()[0].getSimpleName())
                .containsExactlyInAnyOrder("CreateTableASOperation", "ReplaceTableAsOperation");
    }

    @Test
    void withoutScalaNoJobIsPrunedAtRunTime() {
        assertThat(PlannerInternals.canPruneAtRunTime()).isFalse();
    }

    @Test
    void anEnumeratorsMetricsHaveTheJobId() {
        JobID job = new JobID();
        MetricGroup group =
                JobManagerMetricGroup.createJobManagerMetricGroup(
                                NoOpMetricRegistry.INSTANCE, "localhost")
                        .addJob(job, "job");
        assertThat(FlinkInternals.jobId(group)).isEqualTo(job.toString());
    }

    @Test
    void aCommittersContextHasTheRuntimeContext() throws Exception {
        Class<?> context =
                Class.forName(
                        "org.apache.flink.streaming.runtime.operators.sink."
                                + (Line.FLINK.startsWith("1.")
                                        ? "CommitterOperator$CommitterInitContextImp"
                                        : "CommitterInitContextImpl"));
        assertThat(context.getSuperclass().getDeclaredField("runtimeContext").getType())
                .isEqualTo(StreamingRuntimeContext.class);
    }

    @Test
    void aCommittersGaugeIsNotRegisteredAgain() {
        List<String> registered = new ArrayList<>();
        InternalSinkCommitterMetricGroup group =
                InternalSinkCommitterMetricGroup.wrap(new Operator(registered));
        group.setCurrentPendingCommittablesGauge(() -> 1);
        FlinkInternals.keepFirstGauges(group);
        group.setCurrentPendingCommittablesGauge(() -> 2);
        group.gauge("other", () -> 3);
        assertThat(registered).containsExactly(MetricNames.PENDING_COMMITTABLES, "other");
    }

    @Test
    void flussKeepsItsClientAndItsOffsetType() throws Exception {
        assertThat(FlussConnection.class.getDeclaredField("rpcClient").getType())
                .isEqualTo(RpcClient.class);
        assertThat(FlussInternals.END_WHEN_ELECTED)
                .isEqualTo(ListOffsetsParam.LEADER_END_OFFSET_SNAPSHOT_TYPE);
    }

    @Test
    void theServersAndPaimonKeepTheirTexts() throws IOException {
        assertThat(classFile("org.apache.fluss.server.RpcServiceBase"))
                .contains(ErrorTexts.NO_KV_SNAPSHOT);
        assertThat(
                        classFile(
                                "org.apache.flink.util.FlinkUserCodeClassLoaders$SafetyNetWrapperClassLoader"))
                .contains(ErrorTexts.CLOSED_LOADER);
        assertThat(classFile("org.apache.fluss.server.log.LogTablet"))
                .contains(ErrorTexts.NO_LOCAL_RECORD);
        assertThat(
                        classFile(
                                "org.apache.paimon.operation."
                                        + (Line.PAIMON.startsWith("1.")
                                                ? "FileStoreCommitImpl"
                                                : "commit.ConflictDetection")))
                .contains(ErrorTexts.EXPIRED_PARTITION);
        assertThat(classFile("org.apache.paimon.format.parquet.reader.VectorizedColumnReader"))
                .contains(ErrorTexts.DELTA_STRING_READER);
        assertThat(classFile("org.apache.paimon.disk.ExternalBuffer"))
                .contains(ErrorTexts.SMALL_SPILLING_BUFFER);
    }

    @Test
    void paimonReportsAnUnknownSchemeByItsType() {
        assertThatThrownBy(
                        () ->
                                FileIO.get(
                                        new Path("nowhere://lake"),
                                        CatalogContext.create(new Options())))
                .matches(ErrorTexts::isUnknownScheme);
    }

    /** Notes the names of the gauges that reach it. */
    private static final class Operator extends UnregisteredMetricsGroup
            implements OperatorMetricGroup {
        private final List<String> registered;

        Operator(List<String> registered) {
            this.registered = registered;
        }

        @Override
        public <T, G extends Gauge<T>> G gauge(String name, G gauge) {
            registered.add(name);
            return gauge;
        }

        @Override
        public OperatorIOMetricGroup getIOMetricGroup() {
            return UnregisteredMetricsGroup.createOperatorIOMetricGroup();
        }
    }

    @Test
    void aFunctionsContextLeadsToItsTask() throws Exception {
        assertThat(FunctionContext.class.getDeclaredField("context").getType())
                .isEqualTo(RuntimeContext.class);
        assertThat(StreamingRuntimeContext.class.getDeclaredField("taskEnvironment").getType())
                .isEqualTo(Environment.class);
        assertThat(
                        Class.forName(
                                        RichAsyncFunction.class.getName()
                                                + "$RichAsyncFunctionRuntimeContext")
                                .getDeclaredField("runtimeContext"))
                .isNotNull();
    }

    @Test
    void aKeyTablesFileWritersKeepTheirFormatsInAMap() throws Exception {
        assertThat(
                        KeyValueFileWriterFactory.class
                                .getDeclaredField("formatContext")
                                .getType()
                                .getDeclaredField("formatFactory")
                                .getType())
                .isEqualTo(Map.class);
    }
}
