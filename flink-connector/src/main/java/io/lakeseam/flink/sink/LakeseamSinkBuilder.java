package io.lakeseam.flink.sink;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.OptionScope;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.SinkSettings;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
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
        return option(LakeseamOptions.TABLE.key(), name);
    }

    public LakeseamSinkBuilder warehouse(String path) {
        return option(LakeseamOptions.WAREHOUSE, path);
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
        return option(LakeseamOptions.SINK_ENGINE.key(), engine.name());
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
        WriteSpec spec = lookUp(Session.dataStream());
        return new LakeseamSink(overwrite == null ? spec : spec.overwriting(overwrite));
    }

    /**
     * The first half of {@link #build}. SQL stops here, because its planner asks for an overwrite
     * later.
     */
    @Internal
    public WriteSpec lookUp(Session session) {
        TableLocation location = TableLocation.parse(options, session, OptionScope.SINK);
        try (StoredTable store = StoredTable.open(location)) {
            SinkTable table = store.forWriting();
            return WriteSpec.of(
                    location,
                    table,
                    new SinkSettings(table, options, store.storedOptions()),
                    rowType);
        }
    }
}
