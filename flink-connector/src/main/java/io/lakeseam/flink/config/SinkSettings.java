package io.lakeseam.flink.config;

import io.lakeseam.flink.Engine;
import java.io.Serializable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** The options of a write, parsed and checked. One without a default is null unless it is set. */
@Internal
public final class SinkSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    public final Engine engine;
    public final @Nullable Long acceptRestoreFrom;
    public final Duration recoveryTimeout;
    public final int queueDepth;
    public final boolean managedMemory;
    public final int managedMebiBytes;
    public final @Nullable String spillDirectory;
    public final @Nullable Long endInputWatermark;
    public final @Nullable Integer parallelism;
    public final @Nullable String uid;

    /** Paimon's own sink takes some of these options from the table, and so does this one. */
    public SinkSettings(Object table, Map<String, String> options, Map<String, String> stored) {
        Map<String, String> all = new HashMap<>(stored);
        all.putAll(options);
        OptionParser parser = new OptionParser(table, all);
        OptionParser given = new OptionParser(table, options);
        this.engine = parser.ownEngine(LakeseamOptions.SINK_ENGINE);
        this.acceptRestoreFrom = parser.find(LakeseamOptions.ACCEPT_RESTORE_FROM).orElse(null);
        this.recoveryTimeout = parser.get(LakeseamOptions.RECOVERY_TIMEOUT);
        this.queueDepth =
                parser.findPositive(LakeseamOptions.QUEUE_DEPTH)
                        .orElse(LakeseamOptions.QUEUE_DEPTH.defaultValue());
        this.managedMemory = parser.get(LakeseamOptions.MANAGED_MEMORY);
        this.managedMebiBytes = parser.get(LakeseamOptions.MANAGED_WEIGHT).getMebiBytes();
        this.spillDirectory = parser.find(LakeseamOptions.SPILL_DIRECTORY).orElse(null);
        this.endInputWatermark = parser.find(LakeseamOptions.END_INPUT_WATERMARK).orElse(null);
        ConfigOption<Integer> writers = LakeseamOptions.SINK_PARALLELISM;
        this.parallelism =
                given.findPositive(writers)
                        .or(() -> OptionParser.storedCount(stored, writers))
                        .orElse(null);
        this.uid = given.find(LakeseamOptions.SINK_UID).orElse(null);
    }
}
