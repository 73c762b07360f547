package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.error.Suggestions;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.config.ConfigOption;
import org.apache.fluss.config.ConfigOptions;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.config.FlussConfigUtils;
import org.apache.fluss.config.MemorySize;

/**
 * Checks the options of Fluss's client, and holds the {@code client.scanner.*} ones, which
 * Lakeseam's own fetches apply.
 */
@Internal
public final class FlussClientSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    /** File systems and security plugins define their own. A tiering job may tune the network. */
    private static final List<String> OPEN_PREFIXES =
            List.of("client.fs.", "client.security.", "netty.");

    private static final Pattern ADDRESS = Pattern.compile(".+:(\\d{1,5})");

    /**
     * A server without followers does not end a long poll when rows come, so this bounds latency.
     */
    private static final Duration WAIT = Duration.ofMillis(100);

    public final String clientId;
    public final int requestBytes;
    public final int bucketBytes;
    public final int minBytes;
    public final int waitMillis;
    public final int maxPollRecords;
    public final boolean checksCrc;
    public final @Nullable String downloadDirectory;

    /** Refuses a key that Fluss does not know, and a value that could never work. */
    static FlussClientSettings parse(Object owner, Map<String, String> client) {
        Set<String> known = FlussConfigUtils.CLIENT_OPTIONS.keySet();
        String serversKey = ConfigOptions.BOOTSTRAP_SERVERS.key();
        for (String key : client.keySet()) {
            if (!isKnown(key)) {
                throw refuse(
                        "%s has the unknown option '%s'.%s",
                        owner, key, Suggestions.suggest(key, known));
            }
        }
        Configuration options = Configuration.fromMap(client);
        if (client.containsKey(serversKey)) {
            List<String> addresses = new ArrayList<>(options.get(ConfigOptions.BOOTSTRAP_SERVERS));
            addresses.removeIf(String::isEmpty);
            if (addresses.isEmpty() || !addresses.stream().allMatch(FlussClientSettings::hasPort)) {
                throw refuse(
                        "%s has the bootstrap.servers '%s'. Give each server as host:port, with a port from 1 to 65535, and separate them by commas.",
                        owner, client.get(serversKey));
            }
        }
        try {
            return new FlussClientSettings(options);
        } catch (IllegalArgumentException e) {
            throw refuse(
                    "%s has an invalid client.scanner.* option: %s. Correct it.",
                    owner, e.getMessage());
        }
    }

    /** Whether Fluss's client acts on an option. */
    public static boolean isKnown(String key) {
        return key.equals(ConfigOptions.BOOTSTRAP_SERVERS.key())
                || FlussConfigUtils.CLIENT_OPTIONS.containsKey(key)
                || OPEN_PREFIXES.stream().anyMatch(key::startsWith);
    }

    private static boolean hasPort(String address) {
        Matcher parts = ADDRESS.matcher(address);
        return parts.matches()
                && Integer.parseInt(parts.group(1)) >= 1
                && Integer.parseInt(parts.group(1)) <= 0xFFFF;
    }

    private FlussClientSettings(Configuration options) {
        this.clientId = options.get(ConfigOptions.CLIENT_ID);
        this.requestBytes = bytes(options, ConfigOptions.CLIENT_SCANNER_LOG_FETCH_MAX_BYTES);
        this.bucketBytes =
                bytes(options, ConfigOptions.CLIENT_SCANNER_LOG_FETCH_MAX_BYTES_FOR_BUCKET);
        this.minBytes = bytes(options, ConfigOptions.CLIENT_SCANNER_LOG_FETCH_MIN_BYTES);
        this.waitMillis =
                inRange(
                        ConfigOptions.CLIENT_SCANNER_LOG_FETCH_WAIT_MAX_TIME,
                        options.getOptional(ConfigOptions.CLIENT_SCANNER_LOG_FETCH_WAIT_MAX_TIME)
                                .orElse(WAIT)
                                .toMillis());
        this.maxPollRecords =
                inRange(
                        ConfigOptions.CLIENT_SCANNER_LOG_MAX_POLL_RECORDS,
                        options.getOptional(ConfigOptions.CLIENT_SCANNER_LOG_MAX_POLL_RECORDS)
                                .orElse(Integer.MAX_VALUE));
        this.checksCrc = options.get(ConfigOptions.CLIENT_SCANNER_LOG_CHECK_CRC);
        this.downloadDirectory =
                options.getOptional(ConfigOptions.CLIENT_SCANNER_IO_TMP_DIR).orElse(null);
        // One piece of a remote segment is read at a time, which keeps within any such limit.
        inRange(
                ConfigOptions.CLIENT_SCANNER_REMOTE_LOG_PREFETCH_NUM,
                options.get(ConfigOptions.CLIENT_SCANNER_REMOTE_LOG_PREFETCH_NUM));
    }

    private static int bytes(Configuration options, ConfigOption<MemorySize> option) {
        return inRange(option, options.get(option).getBytes());
    }

    private static int inRange(ConfigOption<?> option, long value) {
        checkArgument(
                value > 0 && value <= Integer.MAX_VALUE,
                "%s must be between 1 and 2^31 - 1",
                option.key());
        return (int) value;
    }
}
