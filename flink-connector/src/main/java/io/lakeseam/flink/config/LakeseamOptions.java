package io.lakeseam.flink.config;

import static io.lakeseam.flink.config.OptionScope.CATALOG;
import static io.lakeseam.flink.config.OptionScope.CATALOG_DEFAULT;
import static io.lakeseam.flink.config.OptionScope.ESSENTIAL;
import static io.lakeseam.flink.config.OptionScope.FLINK;
import static io.lakeseam.flink.config.OptionScope.JOIN;
import static io.lakeseam.flink.config.OptionScope.JOIN_SIDE;
import static io.lakeseam.flink.config.OptionScope.LOCATION;
import static io.lakeseam.flink.config.OptionScope.MOMENT;
import static io.lakeseam.flink.config.OptionScope.SCAN;
import static io.lakeseam.flink.config.OptionScope.SINK;
import static io.lakeseam.flink.config.OptionScope.SQL_SCAN;
import static io.lakeseam.flink.config.OptionScope.SQL_SINK;
import static io.lakeseam.flink.config.OptionScope.STORED;
import static io.lakeseam.flink.config.OptionScope.STORED_IN_FLUSS;
import static org.apache.flink.configuration.ConfigOptions.key;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.source.StartupMode;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.table.factories.FactoryUtil;

/** The scopes, key, type, default and meaning of each of Lakeseam's own options. */
@Internal
public final class LakeseamOptions {
    /** The name of both the connector and the catalog type. */
    public static final String IDENTIFIER = "lakeseam";

    public static final String CLIENT_PREFIX = "client.";
    public static final String PAIMON_PREFIX = "paimon.";
    public static final String WAREHOUSE = PAIMON_PREFIX + "warehouse";

    private static final Map<ConfigOption<?>, Set<OptionScope>> SCOPES = new LinkedHashMap<>();

    public static final ConfigOption<String> TABLE =
            in(LOCATION, ESSENTIAL)
                    .define(
                            key("table").stringType().noDefaultValue(),
                            "The table, as `database.table`. It must exist.");

    public static final ConfigOption<String> BOOTSTRAP_SERVERS =
            in(LOCATION, CATALOG, ESSENTIAL)
                    .define(
                            key("bootstrap.servers").stringType().noDefaultValue(),
                            "Fluss servers as `host:port`, separated by commas. Makes it a Fluss table.");

    public static final ConfigOption<Duration> REMOTE_TIMEOUT =
            in(LOCATION, CATALOG)
                    .define(
                            key("remote.timeout")
                                    .durationType()
                                    .defaultValue(Duration.ofMinutes(1)),
                            "The deadline of each call to Fluss or to a Paimon catalog, retries included.");

    public static final ConfigOption<String> CONTEXT =
            in(SCAN, JOIN_SIDE, CATALOG_DEFAULT, STORED, MOMENT)
                    .define(
                            key("scan.context").stringType().noDefaultValue(),
                            "Path of a saved read context, or of a folder of them: read the table as of then. The read is bounded unless `scan.bounded.mode` is `unbounded`.");

    public static final ConfigOption<String> AFTER_CONTEXT =
            in(SCAN, MOMENT)
                    .define(
                            key("scan.after-context").stringType().noDefaultValue(),
                            "Path of a saved read context: read only what changed after it. Of a key table, a batch job reads that as `t$changes` or `t$changelog`.");

    public static final ConfigOption<String> BOOKMARK =
            in(SCAN, MOMENT)
                    .define(
                            key("scan.bookmark").stringType().noDefaultValue(),
                            "A name. A batch insert into Paimon then reads only what its target has not yet had under that name.");

    public static final ConfigOption<StartupMode> STARTUP_MODE =
            in(SCAN, ESSENTIAL)
                    .define(
                            key("scan.startup.mode")
                                    .enumType(StartupMode.class)
                                    .defaultValue(StartupMode.FULL),
                            "`full` reads the table's rows. `earliest`, `latest` and `timestamp` read only its changes, from there.");

    public static final ConfigOption<String> STARTUP_TIMESTAMP =
            in(SCAN, ESSENTIAL)
                    .define(
                            key("scan.startup.timestamp").stringType().noDefaultValue(),
                            "Epoch milliseconds, or `yyyy-MM-dd HH:mm:ss` in the session's time zone.");

    public static final ConfigOption<BoundedMode> BOUNDED_MODE =
            in(SCAN, STORED, ESSENTIAL)
                    .define(
                            key("scan.bounded.mode").enumType(BoundedMode.class).noDefaultValue(),
                            "`unbounded` follows the log, and is the default in a streaming SQL job. `latest-offset` ends where the log ends when the job starts, and `timestamp` at `scan.bounded.timestamp`.");

    public static final ConfigOption<String> BOUNDED_TIMESTAMP =
            in(SCAN, STORED, MOMENT)
                    .define(
                            key("scan.bounded.timestamp").stringType().noDefaultValue(),
                            "The read ends just before this time. It has the format of `scan.startup.timestamp`.");

    /** These two are Paimon's options too, so they are accepted wherever a table's options are. */
    public static final ConfigOption<String> TIMESTAMP =
            in(MOMENT)
                    .define(
                            key("scan.timestamp").stringType().noDefaultValue(),
                            "Read the table as it was at this time. For a Fluss table it has the format of `scan.startup.timestamp`.");

    public static final ConfigOption<Long> TIMESTAMP_MILLIS =
            in(MOMENT)
                    .define(
                            key("scan.timestamp-millis").longType().noDefaultValue(),
                            "Like `scan.timestamp`, in epoch milliseconds.");

    public static final ConfigOption<Engine> SCAN_ENGINE =
            in(SCAN, JOIN_SIDE, CATALOG_DEFAULT, STORED)
                    .define(
                            key("scan.engine").enumType(Engine.class).defaultValue(Engine.AUTO),
                            "`auto`, `columnar`, `sdk` or, in SQL, `official`.");

    public static final ConfigOption<MemorySize> SCAN_MEMORY =
            in(SCAN, JOIN_SIDE, STORED)
                    .define(
                            key("scan.memory").memoryType().noDefaultValue(),
                            "Heap that each reader may use for a bucket's tail and keys before it spills. By default, the readers of a TaskManager share a quarter of its heap.");

    public static final ConfigOption<Duration> DISCOVERY_INTERVAL =
            in(SCAN, STORED_IN_FLUSS)
                    .define(
                            key("scan.partition.discovery.interval")
                                    .durationType()
                                    .defaultValue(Duration.ofSeconds(10)),
                            "How often an unbounded read looks for new partitions. 0 turns that off.");

    public static final ConfigOption<Duration> LEASE_DURATION =
            in(SCAN, JOIN_SIDE, STORED_IN_FLUSS)
                    .define(
                            key("scan.kv.snapshot.lease.duration")
                                    .durationType()
                                    .defaultValue(Duration.ofDays(1)),
                            "The longest that a read keeps its KV snapshots from expiring.");

    public static final ConfigOption<Boolean> KV_REPLAY =
            in(SCAN, STORED_IN_FLUSS, ESSENTIAL)
                    .define(
                            key("scan.kv.snapshot.replay").booleanType().defaultValue(false),
                            "Whether an unbounded read of a key table gives each change since its KV snapshots, in place of each key's current row. It does not apply with a lake snapshot, a context or a time.");

    public static final ConfigOption<Boolean> IGNORE_BACKFILLS =
            in(SCAN, STORED_IN_FLUSS)
                    .define(
                            key("scan.ignore-backfills").booleanType().defaultValue(false),
                            "Whether a stream, a bookmark or a range of changes goes on without the rows of a backfill. Otherwise it fails there.");

    public static final ConfigOption<Boolean> FLUSS_COMPATIBLE =
            in(SCAN, CATALOG_DEFAULT)
                    .define(
                            key("scan.fluss-compatible").booleanType().noDefaultValue(),
                            "Whether a restored stream has the plan and the state of Fluss's source, so that either source can restore its savepoints. In SQL, it is true by default if the job starts from such a savepoint.");

    public static final ConfigOption<Engine> SINK_ENGINE =
            in(SINK, CATALOG_DEFAULT, STORED)
                    .define(
                            key("sink.engine").enumType(Engine.class).defaultValue(Engine.AUTO),
                            "`auto`, `columnar`, `sdk` or, in SQL, `official`.");

    public static final ConfigOption<Long> ACCEPT_RESTORE_FROM =
            in(SINK, STORED, ESSENTIAL)
                    .define(
                            key("sink.accept-restore-from").longType().noDefaultValue(),
                            "The id of a checkpoint whose restore the sink has refused. The sink then goes on from it, under a new commit user.");

    public static final ConfigOption<Duration> RECOVERY_TIMEOUT =
            in(SINK).define(
                            key("sink.recovery-timeout")
                                    .durationType()
                                    .defaultValue(Duration.ofMinutes(10)),
                            "How long restored writers wait for the pending commits to land.");

    public static final ConfigOption<Integer> QUEUE_DEPTH =
            in(SINK).define(
                            key("sink.queue-depth").intType().defaultValue(16),
                            "How many bundles, of up to 128 KB, may wait for each writer's encoding thread.");

    public static final ConfigOption<Boolean> MANAGED_MEMORY =
            in(SINK).define(
                            key("sink.use-managed-memory-allocator")
                                    .booleanType()
                                    .defaultValue(false),
                            "Take each writer's budget from Flink's managed memory, in place of `write-buffer-size`.");

    public static final ConfigOption<MemorySize> MANAGED_WEIGHT =
            in(SINK).define(
                            key("sink.managed.writer-buffer-memory")
                                    .memoryType()
                                    .defaultValue(MemorySize.ofMebiBytes(256)),
                            "The writer's weight when Flink divides a slot's managed memory.");

    public static final ConfigOption<String> SPILL_DIRECTORY =
            in(SINK).define(
                            key("sink.spill-directory").stringType().noDefaultValue(),
                            "Where writers spill. The default is Flink's `io.tmp.dirs`.");

    public static final ConfigOption<Boolean> SINGLE_WRITER =
            in(SINK, CATALOG)
                    .define(
                            key("sink.single-writer").booleanType().defaultValue(false),
                            "Says that only one job at a time commits to the table. It allows writes even if the store has no conditional write and the catalog has no lock.");

    public static final ConfigOption<Long> END_INPUT_WATERMARK =
            in(SINK).define(
                            key("end-input.watermark").longType().noDefaultValue(),
                            "The watermark of the snapshot that is made when the input ends.");

    public static final ConfigOption<Integer> SCAN_PARALLELISM =
            in(SQL_SCAN)
                    .define(
                            key("scan.parallelism").intType().noDefaultValue(),
                            "How many readers run. A batch job infers it from the splits.");

    public static final ConfigOption<String> SCAN_UID =
            in(SQL_SCAN, STORED, ESSENTIAL)
                    .define(
                            key("scan.uid").stringType().noDefaultValue(),
                            "The source's uid in a streaming job, so that its state is found after the rest of the job has changed. A restore with another `WHERE` may be refused.");

    /** A setting of the session, and no option of a table. */
    public static final ConfigOption<Boolean> OPTIMIZER_ENABLED =
            in().define(
                            key("lakeseam.optimizer.enabled").booleanType().defaultValue(true),
                            "Whether Lakeseam adds its rules to the planner of a batch job.");

    public static final ConfigOption<Boolean> PUSH_AGGREGATES =
            in(SQL_SCAN, STORED)
                    .define(
                            key("scan.push-aggregates").booleanType().defaultValue(true),
                            "Whether the readers of a batch job may compute aggregates.");

    public static final ConfigOption<Integer> SINK_PARALLELISM =
            in(SQL_SINK)
                    .define(
                            key("sink.parallelism").intType().noDefaultValue(),
                            "How many writers run. The default is the input's parallelism.");

    public static final ConfigOption<String> SINK_UID =
            in(SQL_SINK, STORED, ESSENTIAL)
                    .define(
                            key("sink.uid").stringType().noDefaultValue(),
                            "The uid that the sink's operators derive theirs from.");

    public static final ConfigOption<String> LEFT_TABLE =
            in(JOIN, ESSENTIAL)
                    .define(
                            key("left.table").stringType().noDefaultValue(),
                            "The left table, as `database.table`.");

    public static final ConfigOption<String> RIGHT_TABLE =
            in(JOIN, ESSENTIAL)
                    .define(
                            key("right.table").stringType().noDefaultValue(),
                            "The right table, as `database.table`.");

    public static final ConfigOption<String> LEFT_KEYS =
            in(JOIN, ESSENTIAL)
                    .define(
                            key("left.keys").stringType().noDefaultValue(),
                            "The left join columns, separated by commas. The default is the bucket key.");

    public static final ConfigOption<String> RIGHT_KEYS =
            in(JOIN, ESSENTIAL)
                    .define(
                            key("right.keys").stringType().noDefaultValue(),
                            "The right join columns, matched to the left ones by position.");

    public static final ConfigOption<JoinType> JOIN_TYPE =
            in(JOIN, ESSENTIAL)
                    .define(
                            key("join.type").enumType(JoinType.class).defaultValue(JoinType.INNER),
                            "`inner`, `left`, `right`, `full`, `semi` or `anti`.");

    public static final ConfigOption<MemorySize> JOIN_MEMORY =
            in(JOIN_SIDE)
                    .define(
                            key("join.memory").memoryType().noDefaultValue(),
                            "Heap that each reader may use for its hash table before it spills. By default it comes out of the same quarter of the heap as `scan.memory`.");

    public static final ConfigOption<String> DEFAULT_DATABASE =
            in(CATALOG)
                    .define(
                            key("default-database").stringType().noDefaultValue(),
                            "The database that `USE CATALOG` selects. The default is `fluss` for Fluss, and `default` for Paimon.");

    static {
        in(SQL_SCAN).add(FactoryUtil.CONNECTOR);
        in(FLINK, CATALOG).add(FactoryUtil.PROPERTY_VERSION);
        in(FLINK).add(FactoryUtil.WATERMARK_EMIT_STRATEGY);
        in(FLINK).add(FactoryUtil.WATERMARK_ALIGNMENT_GROUP);
        in(FLINK).add(FactoryUtil.WATERMARK_ALIGNMENT_MAX_DRIFT);
        in(FLINK).add(FactoryUtil.WATERMARK_ALIGNMENT_UPDATE_INTERVAL);
        in(FLINK).add(FactoryUtil.SOURCE_IDLE_TIMEOUT);
    }

    private LakeseamOptions() {}

    /** The options that apply in any of these scopes, in the order of their definitions. */
    public static Set<ConfigOption<?>> of(OptionScope... scopes) {
        Set<ConfigOption<?>> options = new LinkedHashSet<>(SCOPES.keySet());
        options.removeIf(
                option ->
                        Collections.disjoint(
                                SCOPES.getOrDefault(option, Set.of()), List.of(scopes)));
        return options;
    }

    /** Whether a key is that of an option which applies in any of these scopes. */
    public static boolean isIn(String key, OptionScope... scopes) {
        return of(scopes).stream().anyMatch(option -> option.key().equals(key));
    }

    /** The options of a table in SQL, which serves both reads and writes. */
    public static Set<ConfigOption<?>> ofSqlTable() {
        return of(LOCATION, SCAN, SINK, SQL_SCAN, SQL_SINK, FLINK);
    }

    private static Definition in(OptionScope... scopes) {
        return new Definition(Set.of(scopes));
    }

    /** Gives options their scopes. */
    private static final class Definition {
        private final Set<OptionScope> scopes;

        Definition(Set<OptionScope> scopes) {
            this.scopes = scopes;
        }

        <T> ConfigOption<T> define(ConfigOption<T> option, String meaning) {
            ConfigOption<T> described = option.withDescription(meaning);
            add(described);
            return described;
        }

        void add(ConfigOption<?> option) {
            SCOPES.put(option, scopes);
        }
    }

    /** Whether a read ends. */
    public enum BoundedMode {
        UNBOUNDED,
        LATEST_OFFSET,
        TIMESTAMP;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }
}
