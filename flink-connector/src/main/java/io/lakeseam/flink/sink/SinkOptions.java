package io.lakeseam.flink.sink;

import io.lakeseam.flink.Engine;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;

/** The options of a write. Paimon's table options, such as write-buffer-size, apply too. */
@Internal
public final class SinkOptions {
    public static final ConfigOption<Engine> ENGINE =
            ConfigOptions.key("sink.engine")
                    .enumType(Engine.class)
                    .defaultValue(Engine.AUTO)
                    .withDescription("`auto`, `columnar` or `sdk`.");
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
    public static final ConfigOption<Long> END_INPUT_WATERMARK =
            ConfigOptions.key("end-input.watermark")
                    .longType()
                    .noDefaultValue()
                    .withDescription(
                            "The watermark of the snapshot that is made when the input ends.");

    public static final List<ConfigOption<?>> ALL =
            List.of(
                    ENGINE,
                    ACCEPT_RESTORE_FROM,
                    RECOVERY_TIMEOUT,
                    QUEUE_DEPTH,
                    MANAGED_MEMORY,
                    MANAGED_WEIGHT,
                    SPILL_DIRECTORY,
                    END_INPUT_WATERMARK);

    private SinkOptions() {}
}
