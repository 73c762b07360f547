package io.lakeseam.flink.config;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.source.StartupMode;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.table.factories.FactoryUtil;

/** The key, type, default and meaning of each of Lakeseam's own options. */
@Internal
public final class LakeseamOptions {
    /** The name of both the connector and the catalog type. */
    public static final String IDENTIFIER = "lakeseam";

    public static final String CLIENT_PREFIX = "client.";
    public static final String PAIMON_PREFIX = "paimon.";
    public static final String WAREHOUSE = PAIMON_PREFIX + "warehouse";

    public static final ConfigOption<String> TABLE =
            ConfigOptions.key("table")
                    .stringType()
                    .noDefaultValue()
                    .withDescription("The table, as `database.table`. It must exist.");

    public static final ConfigOption<String> BOOTSTRAP_SERVERS =
            ConfigOptions.key("bootstrap.servers")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "Fluss servers as `host:port`, separated by commas. Makes it a Fluss table.");

    public static final ConfigOption<Duration> REMOTE_TIMEOUT =
            ConfigOptions.key("remote.timeout")
                    .durationType()
                    .defaultValue(Duration.ofMinutes(1))
                    .withDescription(
                            "The deadline of each call to Fluss or to a Paimon catalog, retries included.");

    public static final ConfigOption<String> CONTEXT =
            ConfigOptions.key("scan.context")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "Path of a saved read context, or of a folder of them: read the table as of then. The read is bounded unless `scan.bounded.mode` is `unbounded`.");

    public static final ConfigOption<String> AFTER_CONTEXT =
            ConfigOptions.key("scan.after-context")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "Path of a saved read context: read only what changed after it. For a key table that is a changelog.");

    public static final ConfigOption<StartupMode> STARTUP_MODE =
            ConfigOptions.key("scan.startup.mode")
                    .enumType(StartupMode.class)
                    .defaultValue(StartupMode.FULL)
                    .withDescription(
                            "`full` reads the table's rows. `earliest`, `latest` and `timestamp` read only its log, from there.");

    public static final ConfigOption<String> STARTUP_TIMESTAMP =
            ConfigOptions.key("scan.startup.timestamp")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "Epoch milliseconds, or `yyyy-MM-dd HH:mm:ss` in the session's time zone.");

    public static final ConfigOption<BoundedMode> BOUNDED_MODE =
            ConfigOptions.key("scan.bounded.mode")
                    .enumType(BoundedMode.class)
                    .noDefaultValue()
                    .withDescription(
                            "`unbounded` follows the log, and is the default in a streaming SQL job. `latest-offset` ends at the context, and `timestamp` at `scan.bounded.timestamp`.");

    public static final ConfigOption<String> BOUNDED_TIMESTAMP =
            ConfigOptions.key("scan.bounded.timestamp")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "The read ends just before this time, which is written as `scan.startup.timestamp` is.");

    /** These two are Paimon's options too, and a Paimon table takes them as Paimon does. */
    public static final ConfigOption<String> TIMESTAMP =
            ConfigOptions.key("scan.timestamp")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "Read the table as it was at this time. For a Fluss table it is written as `scan.startup.timestamp` is.");

    public static final ConfigOption<Long> TIMESTAMP_MILLIS =
            ConfigOptions.key("scan.timestamp-millis")
                    .longType()
                    .noDefaultValue()
                    .withDescription("The same, in epoch milliseconds.");

    public static final ConfigOption<Engine> SCAN_ENGINE =
            ConfigOptions.key("scan.engine")
                    .enumType(Engine.class)
                    .defaultValue(Engine.AUTO)
                    .withDescription("`auto`, `columnar`, `sdk` or, in SQL, `official`.");

    public static final ConfigOption<MemorySize> SCAN_MEMORY =
            ConfigOptions.key("scan.memory")
                    .memoryType()
                    .defaultValue(MemorySize.ofMebiBytes(128))
                    .withDescription(
                            "Heap that each reader may use for a bucket's tail and keys before it spills.");

    public static final ConfigOption<Duration> DISCOVERY_INTERVAL =
            ConfigOptions.key("scan.partition.discovery.interval")
                    .durationType()
                    .defaultValue(Duration.ofSeconds(10))
                    .withDescription(
                            "How often an unbounded read looks for new partitions. 0 turns that off.");

    public static final ConfigOption<Duration> LEASE_DURATION =
            ConfigOptions.key("scan.kv.snapshot.lease.duration")
                    .durationType()
                    .defaultValue(Duration.ofDays(1))
                    .withDescription(
                            "The longest that a read keeps its KV snapshots from expiring.");

    public static final ConfigOption<Boolean> KV_REPLAY =
            ConfigOptions.key("scan.kv.snapshot.replay")
                    .booleanType()
                    .defaultValue(false)
                    .withDescription(
                            "Whether an unbounded read of a key table gives each change since its KV snapshots, in place of each key's current row. It does not apply with a lake snapshot, a context or a time.");

    public static final ConfigOption<Engine> SINK_ENGINE =
            ConfigOptions.key("sink.engine")
                    .enumType(Engine.class)
                    .defaultValue(Engine.AUTO)
                    .withDescription("`auto`, `columnar`, `sdk` or, in SQL, `official`.");

    public static final ConfigOption<Long> ACCEPT_RESTORE_FROM =
            ConfigOptions.key("sink.accept-restore-from")
                    .longType()
                    .noDefaultValue()
                    .withDescription(
                            "A checkpoint id. Go on under a new commit user after a restore from it that the sink stopped.");

    public static final ConfigOption<Duration> RECOVERY_TIMEOUT =
            ConfigOptions.key("sink.recovery-timeout")
                    .durationType()
                    .defaultValue(Duration.ofMinutes(10))
                    .withDescription(
                            "How long restored writers wait for the pending commits to land.");

    public static final ConfigOption<Integer> QUEUE_DEPTH =
            ConfigOptions.key("sink.queue-depth")
                    .intType()
                    .defaultValue(16)
                    .withDescription(
                            "How many bundles, of up to 128 KB, may wait for each writer's encoding thread.");

    public static final ConfigOption<Boolean> MANAGED_MEMORY =
            ConfigOptions.key("sink.use-managed-memory-allocator")
                    .booleanType()
                    .defaultValue(false)
                    .withDescription(
                            "Take each writer's budget from Flink's managed memory, in place of `write-buffer-size`.");

    public static final ConfigOption<MemorySize> MANAGED_WEIGHT =
            ConfigOptions.key("sink.managed.writer-buffer-memory")
                    .memoryType()
                    .defaultValue(MemorySize.ofMebiBytes(256))
                    .withDescription(
                            "The writer's weight when Flink divides a slot's managed memory.");

    public static final ConfigOption<String> SPILL_DIRECTORY =
            ConfigOptions.key("sink.spill-directory")
                    .stringType()
                    .noDefaultValue()
                    .withDescription("Where writers spill. The default is Flink's `io.tmp.dirs`.");

    public static final ConfigOption<Boolean> SINGLE_WRITER =
            ConfigOptions.key("sink.single-writer")
                    .booleanType()
                    .defaultValue(false)
                    .withDescription(
                            "Says that only one job at a time commits to the table. It allows writes where the store has no conditional write and the catalog no lock.");

    public static final ConfigOption<Long> END_INPUT_WATERMARK =
            ConfigOptions.key("end-input.watermark")
                    .longType()
                    .noDefaultValue()
                    .withDescription(
                            "The watermark of the snapshot that is made when the input ends.");

    public static final ConfigOption<Integer> SCAN_PARALLELISM =
            ConfigOptions.key("scan.parallelism")
                    .intType()
                    .noDefaultValue()
                    .withDescription(
                            "How many readers run. A batch job infers it from the splits.");

    public static final ConfigOption<String> SCAN_UID =
            ConfigOptions.key("scan.uid")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "The source's uid in a streaming job, so that its state is found after the rest of the job has changed. Another `WHERE` may be refused.");

    /** A setting of the session, and no option of a table. */
    public static final ConfigOption<Boolean> OPTIMIZER_ENABLED =
            ConfigOptions.key("lakeseam.optimizer.enabled")
                    .booleanType()
                    .defaultValue(true)
                    .withDescription(
                            "Whether Lakeseam adds its rules to the planner of a batch job.");

    public static final ConfigOption<Boolean> PUSH_AGGREGATES =
            ConfigOptions.key("scan.push-aggregates")
                    .booleanType()
                    .noDefaultValue()
                    .withDescription(
                            "Whether the readers of a batch job compute partial aggregates. Leave it unset, which allows that: with `true`, Flink 1.20 fails to plan `AVG` of a DECIMAL column.");

    public static final ConfigOption<Integer> SINK_PARALLELISM =
            ConfigOptions.key("sink.parallelism")
                    .intType()
                    .noDefaultValue()
                    .withDescription(
                            "How many writers run. The default is the input's parallelism.");

    public static final ConfigOption<String> SINK_UID =
            ConfigOptions.key("sink.uid")
                    .stringType()
                    .noDefaultValue()
                    .withDescription("The uid that the sink's operators derive theirs from.");

    public static final ConfigOption<String> LEFT_TABLE =
            ConfigOptions.key("left.table")
                    .stringType()
                    .noDefaultValue()
                    .withDescription("The left table, as `database.table`.");

    public static final ConfigOption<String> RIGHT_TABLE =
            ConfigOptions.key("right.table")
                    .stringType()
                    .noDefaultValue()
                    .withDescription("The right table, as `database.table`.");

    public static final ConfigOption<String> LEFT_KEYS =
            ConfigOptions.key("left.keys")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "The left join columns, separated by commas. The default is the bucket key.");

    public static final ConfigOption<String> RIGHT_KEYS =
            ConfigOptions.key("right.keys")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "The right join columns, matched to the left ones by position.");

    public static final ConfigOption<JoinType> JOIN_TYPE =
            ConfigOptions.key("join.type")
                    .enumType(JoinType.class)
                    .defaultValue(JoinType.INNER)
                    .withDescription("`inner`, `left`, `right`, `full`, `semi` or `anti`.");

    public static final ConfigOption<MemorySize> JOIN_MEMORY =
            ConfigOptions.key("join.memory")
                    .memoryType()
                    .defaultValue(MemorySize.ofMebiBytes(128))
                    .withDescription(
                            "Heap that each reader may use for its hash table before it spills.");

    public static final ConfigOption<String> DEFAULT_DATABASE =
            ConfigOptions.key("default-database")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "The database that `USE CATALOG` selects. The default is `fluss` for Fluss, and `default` for Paimon.");

    static final List<ConfigOption<?>> OF_SCAN =
            List.of(
                    CONTEXT,
                    AFTER_CONTEXT,
                    STARTUP_MODE,
                    STARTUP_TIMESTAMP,
                    BOUNDED_MODE,
                    BOUNDED_TIMESTAMP,
                    SCAN_ENGINE,
                    SCAN_MEMORY,
                    DISCOVERY_INTERVAL,
                    LEASE_DURATION,
                    KV_REPLAY);

    static final List<ConfigOption<?>> OF_SINK =
            List.of(
                    SINK_ENGINE,
                    ACCEPT_RESTORE_FROM,
                    RECOVERY_TIMEOUT,
                    QUEUE_DEPTH,
                    MANAGED_MEMORY,
                    MANAGED_WEIGHT,
                    SPILL_DIRECTORY,
                    SINGLE_WRITER,
                    END_INPUT_WATERMARK);

    public static final List<ConfigOption<?>> OF_JOIN =
            List.of(LEFT_TABLE, RIGHT_TABLE, LEFT_KEYS, RIGHT_KEYS, JOIN_TYPE, JOIN_MEMORY);

    /** In a DataStream job these are calls on the stream. */
    public static final List<ConfigOption<?>> OF_SQL_SCAN =
            List.of(FactoryUtil.CONNECTOR, SCAN_PARALLELISM, SCAN_UID, PUSH_AGGREGATES);

    /**
     * A SQL table serves both reads and writes, and also has the options that Flink's planner acts
     * on.
     */
    public static final List<ConfigOption<?>> OF_SQL_TABLE =
            Stream.of(
                            OF_SCAN,
                            OF_SINK,
                            OF_SQL_SCAN,
                            List.of(
                                    SINK_PARALLELISM,
                                    SINK_UID,
                                    FactoryUtil.PROPERTY_VERSION,
                                    FactoryUtil.WATERMARK_EMIT_STRATEGY,
                                    FactoryUtil.WATERMARK_ALIGNMENT_GROUP,
                                    FactoryUtil.WATERMARK_ALIGNMENT_MAX_DRIFT,
                                    FactoryUtil.WATERMARK_ALIGNMENT_UPDATE_INTERVAL,
                                    FactoryUtil.SOURCE_IDLE_TIMEOUT))
                    .<ConfigOption<?>>flatMap(List::stream)
                    .collect(Collectors.toUnmodifiableList());

    public static final List<ConfigOption<?>> OF_CATALOG =
            List.of(
                    DEFAULT_DATABASE,
                    BOOTSTRAP_SERVERS,
                    REMOTE_TIMEOUT,
                    CONTEXT,
                    SCAN_ENGINE,
                    SINK_ENGINE,
                    SINGLE_WRITER,
                    FactoryUtil.PROPERTY_VERSION);

    private LakeseamOptions() {}

    /** Whether a key is one of {@link #OF_SQL_TABLE}. */
    public static boolean isOfSqlTable(String key) {
        return OF_SQL_TABLE.stream().anyMatch(option -> option.key().equals(key));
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
