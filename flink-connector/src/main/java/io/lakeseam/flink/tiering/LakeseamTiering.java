package io.lakeseam.flink.tiering;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.config.TieringSettings;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.fluss.flink.adapter.MultipleParameterToolAdapter;
import org.slf4j.LoggerFactory;

/**
 * Tiers all of a Fluss cluster's tables into Paimon, in place of Fluss's own job or beside it. It
 * is the jar's main class, and takes the arguments of that job.
 *
 * <pre>{@code
 * flink run lakeseam-flink-1.20-VERSION.jar \
 *     --fluss.bootstrap.servers localhost:9123 \
 *     --datalake.format paimon \
 *     --datalake.paimon.warehouse /data/lake
 * }</pre>
 */
@PublicEvolving
public final class LakeseamTiering {
    /** That of Fluss's job, so that either job starts from the other's savepoint. */
    private static final String UID = "$$fluss_tiering_source_operator$$";

    private LakeseamTiering() {}

    /** Submits the job, and returns while it runs. */
    public static void main(String[] args) throws Exception {
        checkJars();
        Dependencies.checkFlussConnector("tier");
        Map<String, String> arguments = MultipleParameterToolAdapter.fromArgs(args).toMap();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        if (env.getConfiguration().getOptional(RestartStrategyOptions.RESTART_STRATEGY).isEmpty()) {
            // Without checkpoints, Flink would end the job with its first lost TaskManager.
            env.configure(
                    new Configuration()
                            .set(RestartStrategyOptions.RESTART_STRATEGY, "exponential-delay"));
        }
        addTo(env, arguments);
        JobClient job =
                env.executeAsync(
                        env.getConfiguration()
                                .getOptional(PipelineOptions.NAME)
                                .orElse("Lakeseam tiering"));
        LoggerFactory.getLogger(LakeseamTiering.class).info("Tiering as job {}.", job.getJobID());
    }

    /**
     * Adds the tiering to a streaming job. It runs with the job's parallelism.
     *
     * @param arguments those of {@link #main}, without their dashes
     */
    public static void addTo(StreamExecutionEnvironment env, Map<String, String> arguments) {
        checkJars();
        env.fromSource(
                        new TieringSource(new TieringSettings(arguments)),
                        WatermarkStrategy.noWatermarks(),
                        "Lakeseam tiering",
                        Types.VOID)
                .uid(UID)
                .sinkTo(new DiscardingSink<>())
                .name("end");
    }

    private static void checkJars() {
        if (!Line.FLINK.startsWith("1.")) {
            throw refuse(
                    "Cannot tier on Flink %s: Fluss 0.9's Paimon plugin does not run on Paimon %s. Run the job with lakeseam-flink-1.20, on Flink 1.20.",
                    Line.FLINK, Line.PAIMON);
        }
        Dependencies.check();
    }
}
