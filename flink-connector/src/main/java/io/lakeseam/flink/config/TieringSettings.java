package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.error.Suggestions;
import java.io.Serializable;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.fluss.utils.PropertiesUtils;

/** The arguments of the tiering job, which are those of Fluss's own, parsed and checked. */
@Internal
public final class TieringSettings implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final String OWNER = "The tiering job";
    private static final String FLUSS = "fluss.";
    private static final String LAKE = "datalake.paimon.";
    private static final String SERVERS = FLUSS + "bootstrap.servers";
    private static final String FORMAT = "datalake.format";

    private static final ConfigOption<Duration> POLL_INTERVAL =
            ConfigOptions.key("fluss.tiering.poll.table.interval")
                    .durationType()
                    .defaultValue(Duration.ofSeconds(1));

    private static final ConfigOption<Boolean> EXPIRES =
            ConfigOptions.key("lake.tiering.auto-expire-snapshot")
                    .booleanType()
                    .defaultValue(false);

    private static final List<String> KEYS =
            List.of(
                    SERVERS,
                    FORMAT,
                    POLL_INTERVAL.key(),
                    EXPIRES.key(),
                    LakeseamOptions.REMOTE_TIMEOUT.key());

    public final StoreAddress address;

    /** How often an idle job asks whether a table is due. */
    public final Duration pollInterval;

    /** Whether all lakes expire their snapshots, whatever their tables say. */
    public final boolean expiresSnapshots;

    /**
     * @param arguments by their names without the dashes
     */
    public TieringSettings(Map<String, String> arguments) {
        Map<String, String> address = new HashMap<>();
        arguments.forEach((key, value) -> inAddress(key).ifPresent(own -> address.put(own, value)));
        if (!arguments.containsKey(SERVERS) || !arguments.containsKey(FORMAT)) {
            throw refuse(
                    "%s needs --%s and --%s, as Fluss's own does. Add them.",
                    OWNER, SERVERS, FORMAT);
        }
        if (!"paimon".equalsIgnoreCase(arguments.get(FORMAT))) {
            throw refuse(
                    "%s has the %s '%s', and Lakeseam writes only Paimon lakes. Run Fluss's own job.",
                    OWNER, FORMAT, arguments.get(FORMAT));
        }
        OptionParser parser = new OptionParser(OWNER, arguments);
        this.address =
                StoreAddress.parse(OWNER, address)
                        .withFlussOptions(
                                PropertiesUtils.extractPrefix(
                                        PropertiesUtils.extractAndRemovePrefix(arguments, FLUSS),
                                        "netty."));
        this.pollInterval = parser.get(POLL_INTERVAL);
        this.expiresSnapshots = parser.get(EXPIRES);
        if (pollInterval.toMillis() < 1) {
            throw refuse("%s has a %s below 1 ms. Raise it.", OWNER, POLL_INTERVAL.key());
        }
    }

    /** An argument's key in a {@link StoreAddress}, if it has one. It refuses an unknown one. */
    private static Optional<String> inAddress(String key) {
        if (key.startsWith(LAKE)) {
            return Optional.of(LakeseamOptions.PAIMON_PREFIX + key.substring(LAKE.length()));
        }
        if (key.startsWith(FLUSS) && StoreAddress.isOfFluss(key.substring(FLUSS.length()))) {
            return Optional.of(key.substring(FLUSS.length()));
        }
        if (!KEYS.contains(key) && !key.startsWith(FLUSS + "netty.")) {
            throw refuse(
                    "%s has the unknown argument '%s'.%s It also takes fluss.client.*, fluss.netty.* and %s*.",
                    OWNER, key, Suggestions.suggest(key, KEYS), LAKE);
        }
        return Optional.of(key).filter(LakeseamOptions.REMOTE_TIMEOUT.key()::equals);
    }
}
