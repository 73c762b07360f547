package io.lakeseam.flink.config;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;

/** Paimon's options for dividing a scan among readers: this job's, or else the table's own. */
@Internal
public final class SplitSettings implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final ConfigOption<Boolean> INFERS =
            ConfigOptions.key("scan.infer-parallelism").booleanType().defaultValue(true);

    private static final ConfigOption<Integer> MOST_INFERRED =
            ConfigOptions.key("scan.infer-parallelism.max")
                    .intType()
                    .defaultValue(Integer.MAX_VALUE);
    private static final ConfigOption<MemorySize> TARGET_SIZE =
            ConfigOptions.key("source.split.target-size").memoryType().noDefaultValue();

    public final @Nullable Integer parallelism;
    public final boolean infersParallelism;
    public final int maxInferredParallelism;
    public final @Nullable Long targetBytes;

    public SplitSettings(ScanSettings scan, Map<String, String> stored) {
        Map<String, String> options = new HashMap<>(stored);
        options.putAll(scan.table.tableOptions());
        OptionParser parser = new OptionParser(scan.table, options);
        this.parallelism =
                scan.sql.parallelism != null
                        ? scan.sql.parallelism
                        : OptionParser.storedCount(stored, LakeseamOptions.SCAN_PARALLELISM)
                                .orElse(null);
        this.infersParallelism = parser.get(INFERS);
        this.maxInferredParallelism = parser.get(MOST_INFERRED);
        this.targetBytes = parser.find(TARGET_SIZE).map(MemorySize::getBytes).orElse(null);
    }
}
