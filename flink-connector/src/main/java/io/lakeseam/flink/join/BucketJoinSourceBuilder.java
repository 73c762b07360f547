package io.lakeseam.flink.join;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.config.JoinSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.declared.JoinColumns;
import io.lakeseam.flink.join.declared.JoinedTables;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;

/** Builds a {@link BucketJoinSource}. */
@PublicEvolving
public final class BucketJoinSourceBuilder {
    private final Map<String, String> options = new HashMap<>();
    private final Map<String, ReadContext> contexts = new HashMap<>();
    private @Nullable List<String> columns;

    BucketJoinSourceBuilder() {}

    /**
     * Sets the left table.
     *
     * @param keys the join columns. The default is the table's bucket key.
     */
    public BucketJoinSourceBuilder left(String table, String... keys) {
        return side(JoinSide.LEFT, table, keys);
    }

    /**
     * Sets the right table.
     *
     * @param keys matched to the left ones by position
     */
    public BucketJoinSourceBuilder right(String table, String... keys) {
        return side(JoinSide.RIGHT, table, keys);
    }

    private BucketJoinSourceBuilder side(JoinSide side, String table, String... keys) {
        if (keys.length > 0) {
            option(side.label() + ".keys", String.join(",", keys));
        }
        return option(side.label() + ".table", table);
    }

    /** Reads the left table as of a context. */
    public BucketJoinSourceBuilder leftContext(ReadContext context) {
        return context(JoinSide.LEFT, context);
    }

    public BucketJoinSourceBuilder rightContext(ReadContext context) {
        return context(JoinSide.RIGHT, context);
    }

    /** Reads the left table as it was at a past time. */
    public BucketJoinSourceBuilder leftAsOf(Instant time) {
        return asOf(JoinSide.LEFT, time);
    }

    public BucketJoinSourceBuilder rightAsOf(Instant time) {
        return asOf(JoinSide.RIGHT, time);
    }

    private BucketJoinSourceBuilder asOf(JoinSide side, Instant time) {
        return option(
                side.label() + "." + LakeseamOptions.TIMESTAMP_MILLIS.key(),
                Long.toString(time.toEpochMilli()));
    }

    private BucketJoinSourceBuilder context(JoinSide side, ReadContext context) {
        String key = side.label() + "." + LakeseamOptions.CONTEXT.key();
        contexts.put(key, context);
        return option(key, key);
    }

    public BucketJoinSourceBuilder type(JoinType type) {
        return option(LakeseamOptions.JOIN_TYPE.key(), type.name());
    }

    /**
     * Makes both sides Fluss tables. For one side, set {@code left.} or {@code
     * right.bootstrap.servers}.
     */
    public BucketJoinSourceBuilder bootstrapServers(String servers) {
        return option(LakeseamOptions.BOOTSTRAP_SERVERS.key(), servers);
    }

    public BucketJoinSourceBuilder warehouse(String path) {
        return option(LakeseamOptions.WAREHOUSE, path);
    }

    /** Any option of the SQL connector. */
    public BucketJoinSourceBuilder option(String key, String value) {
        options.put(requireNonNull(key), requireNonNull(value));
        return this;
    }

    public BucketJoinSourceBuilder options(Map<String, String> more) {
        more.forEach(this::option);
        return this;
    }

    /** The result's columns, named as in SQL. The default is all. */
    public BucketJoinSourceBuilder columns(String... names) {
        columns = List.of(names);
        return this;
    }

    /** Looks both tables up, and refuses a pair that is not bucketed alike. */
    public BucketJoinSource build() {
        JoinedTables tables = lookUp(Session.dataStream());
        RowType type =
                columns == null
                        ? JoinColumns.all(tables)
                        : RowTypes.chosen(
                                tables, columns, name -> JoinColumns.resultField(tables, name));
        DeclaredJoin join = new DeclaredJoin(tables, type, Filter.ALL);
        return new BucketJoinSource(join.plan(), join);
    }

    /**
     * The first half of {@link #build}. SQL stops here, because its planner chooses the columns
     * later.
     */
    @Internal
    public JoinedTables lookUp(Session session) {
        return new JoinedTables(new JoinSettings(options, session), contexts);
    }
}
