package io.lakeseam.e2e.bench;

import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.util.FileUtils;

/** What a running stream holds: the size of its savepoint, and its part of the heap. */
public final class Footprint {
    private static final AtomicLong PACED = new AtomicLong();

    final double heapMegabytes;
    final double stateKilobytes;

    /**
     * Runs an INSERT until some rows have passed its {@link Pace}, and measures it there. The
     * JobManager and the TaskManager share this JVM, so the heap is that of both.
     */
    Footprint(Bench bench, String insert, long rows) throws Exception {
        MiniCluster cluster = bench.flink.cluster();
        Sql session = bench.session(Map.of("execution.checkpointing.interval", "1000d"));
        prepare(session);
        Path folder = Files.createTempDirectory("lakeseam-footprint-");
        long idle = liveBytes();
        PACED.set(0);
        session.execute(insert);
        JobID job = session.lastJob();
        try {
            await().atMost(Duration.ofMinutes(5))
                    .until(() -> bench.flink.isRunning(job) && PACED.get() >= rows);
            this.heapMegabytes = Math.max(0, liveBytes() - idle) / 1e6;
            cluster.triggerSavepoint(
                            job, folder.toUri().toString(), false, SavepointFormatType.CANONICAL)
                    .get();
            this.stateKilobytes = FileUtils.getDirectoryFilesSize(folder) / 1e3;
        } finally {
            cluster.cancelJob(job).get();
            cluster.requestJobResult(job).get();
            FileUtils.deleteDirectory(folder.toFile());
        }
    }

    /** Adds the function {@code pace}, the sink {@code discard} and the endless {@code ticks}. */
    private static void prepare(Sql session) {
        session.tables().createTemporarySystemFunction("pace", Pace.class);
        session.execute("CREATE TEMPORARY TABLE discard (v INT) WITH ('connector' = 'blackhole')");
        session.execute(
                "CREATE TEMPORARY TABLE ticks (id INT NOT NULL) WITH ('connector' = 'datagen')");
    }

    private static long liveBytes() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        memory.gc();
        return memory.getHeapMemoryUsage().getUsed();
    }

    /** Holds each row up for some milliseconds, so that a read is still under way when measured. */
    public static final class Pace extends ScalarFunction {
        private static final long serialVersionUID = 1L;

        public Integer eval(Integer value, Integer millis) {
            PACED.incrementAndGet();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            return value;
        }
    }
}
