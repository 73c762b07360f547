package io.lakeseam.flink.sink;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.context.TableOptions;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;

/** Builds a {@link LakeseamSink}. */
@PublicEvolving
public final class LakeseamSinkBuilder {
    private final Map<String, String> options = new HashMap<>();
    private @Nullable RowType rowType;
    private @Nullable Map<String, String> overwrite;

    LakeseamSinkBuilder() {}

    /** As {@code database.table}. It must exist. */
    public LakeseamSinkBuilder table(String name) {
        return option(TableOptions.TABLE.key(), name);
    }

    public LakeseamSinkBuilder warehouse(String path) {
        return option(TableOptions.PAIMON_PREFIX + "warehouse", path);
    }

    /** Any option of the SQL connector. */
    public LakeseamSinkBuilder option(String key, String value) {
        options.put(requireNonNull(key), requireNonNull(value));
        return this;
    }

    public LakeseamSinkBuilder options(Map<String, String> more) {
        more.forEach(this::option);
        return this;
    }

    /**
     * The input's fields, matched to columns by name. The default is all the table's columns, in
     * its order.
     */
    public LakeseamSinkBuilder rowType(RowType type) {
        rowType = requireNonNull(type);
        return this;
    }

    public LakeseamSinkBuilder engine(Engine engine) {
        return option(SinkOptions.ENGINE.key(), engine.name());
    }

    /**
     * Replaces rows, in a batch job, as INSERT OVERWRITE does.
     *
     * @param partition values for some partition columns, or none
     */
    public LakeseamSinkBuilder overwrite(Map<String, String> partition) {
        overwrite = Map.copyOf(partition);
        return this;
    }

    /** Looks the table up, and refuses what cannot be written. */
    public LakeseamSink build() {
        WriteSpec spec =
                WriteSpec.lookUp(TableOptions.locate(options, SinkOptions.ALL), options, rowType);
        return new LakeseamSink(overwrite == null ? spec : spec.overwriting(overwrite));
    }
}
