package io.lakeseam.e2e.stack;

import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.highavailability.nonha.embedded.HaLeadershipControl;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.RpcServiceSharing;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.util.TestStreamEnvironment;

/** A Flink MiniCluster on loopback, whose jobs' metrics {@link JobMetrics} keeps. */
public final class FlinkCluster implements AutoCloseable {
    private final MiniCluster cluster;
    private int replaced;

    public FlinkCluster(int taskManagers, int slots, Configuration more) throws Exception {
        this(taskManagers, slots, more, RpcServiceSharing.SHARED);
    }

    /** With dedicated RPC services, calls go through the network as in a real cluster. */
    public FlinkCluster(int taskManagers, int slots, Configuration more, RpcServiceSharing rpc)
            throws Exception {
        Configuration settings =
                Configuration.fromMap(
                        Map.of(
                                "rest.bind-port",
                                "0",
                                "rest.bind-address",
                                "127.0.0.1",
                                "rest.address",
                                "127.0.0.1",
                                "jobmanager.bind-host",
                                "127.0.0.1",
                                "taskmanager.bind-host",
                                "127.0.0.1",
                                // After this time, a job that finds no TaskManager fails at once.
                                "resourcemanager.standalone.start-up-time",
                                "1 d",
                                "taskmanager.memory.managed.size",
                                "256mb",
                                "taskmanager.memory.network.min",
                                "96mb",
                                "taskmanager.memory.network.max",
                                "96mb",
                                "metrics.reporter.jobs.factory.class",
                                JobMetrics.Factory.class.getName()));
        settings.setString("jobmanager.rpc.address", "127.0.0.1");
        settings.setString("jobmanager.rpc.port", "0");
        settings.setString("taskmanager.host", "127.0.0.1");
        settings.addAll(more);
        this.cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(settings)
                                .setRpcServiceSharing(rpc)
                                .setNumTaskManagers(taskManagers)
                                .setNumSlotsPerTaskManager(slots)
                                .setHaServices(MiniCluster.HaServices.WITH_LEADERSHIP_CONTROL)
                                .build());
        cluster.start();
    }

    public MiniCluster cluster() {
        return cluster;
    }

    /**
     * Whether every task of a job runs or has finished. It throws what made the job fail, if it
     * did.
     */
    public boolean isRunning(JobID job) throws Exception {
        AccessExecutionGraph graph = cluster.getExecutionGraph(job).get();
        if (graph.getState() == JobStatus.FAILED) {
            awaitEnd(job);
        }
        return (graph.getState() == JobStatus.RUNNING || graph.getState() == JobStatus.FINISHED)
                && StreamSupport.stream(graph.getAllExecutionVertices().spliterator(), false)
                        .allMatch(
                                task ->
                                        task.getExecutionState() == ExecutionState.RUNNING
                                                || task.getExecutionState()
                                                        == ExecutionState.FINISHED);
    }

    /** Throws what made the job fail, if it does. */
    public void awaitEnd(JobID job) throws Exception {
        cluster.requestJobResult(job).get().toJobExecutionResult(getClass().getClassLoader());
    }

    /**
     * Stops a job with a savepoint in a folder, waits for its end, and gives the savepoint's path.
     */
    public String stop(JobID job, String folder) throws Exception {
        String savepoint =
                cluster.stopWithSavepoint(job, folder, false, SavepointFormatType.CANONICAL).get();
        awaitEnd(job);
        return savepoint;
    }

    /** Ends the TaskManager of a cluster that has one, and starts another. */
    public void replaceTaskManager() throws Exception {
        cluster.terminateTaskManager(replaced++).get();
        cluster.startTaskManager();
    }

    /**
     * Takes a job's leadership away and gives it back, so that it recovers as after the loss of its
     * JobManager.
     */
    public void replaceJobManager(JobID job) throws Exception {
        HaLeadershipControl leadership = cluster.getHaLeadershipControl().orElseThrow();
        leadership.revokeJobMasterLeadership(job).get();
        leadership.grantJobMasterLeadership(job).get();
    }

    /** With a parallelism of 2 and no restarts, unless the settings say otherwise. */
    public StreamExecutionEnvironment environment(Map<String, String> settings) {
        Configuration all =
                Configuration.fromMap(
                        Map.of("parallelism.default", "2", "restart-strategy.type", "none"));
        all.addAll(Configuration.fromMap(settings));
        return new TestStreamEnvironment(
                cluster, all, all.get(CoreOptions.DEFAULT_PARALLELISM), List.of(), List.of());
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
