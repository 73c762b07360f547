package io.lakeseam.flink.config;

import java.time.ZoneId;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.TableConfigOptions;

/** What a builder must know of its caller, besides the options: the API, and the job's settings. */
@Internal
public final class Session {
    final boolean sql;
    public final boolean streaming;
    public final ZoneId zone;

    private Session(boolean sql, boolean streaming, ZoneId zone) {
        this.sql = sql;
        this.streaming = streaming;
        this.zone = zone;
    }

    /** A DataStream source ends unless it is told otherwise, in either runtime mode. */
    public static Session dataStream() {
        return new Session(false, false, ZoneId.systemDefault());
    }

    /**
     * For a side of a join. Its read always ends, and it takes none of the options that only SQL
     * has.
     */
    Session ofJoin() {
        return new Session(false, false, zone);
    }

    public static Session sql(ReadableConfig flink) {
        String zone = flink.get(TableConfigOptions.LOCAL_TIME_ZONE);
        boolean local = zone.equals(TableConfigOptions.LOCAL_TIME_ZONE.defaultValue());
        return new Session(
                true,
                flink.get(ExecutionOptions.RUNTIME_MODE) != RuntimeExecutionMode.BATCH,
                local ? ZoneId.systemDefault() : ZoneId.of(zone));
    }
}
