package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.utils.EncodingUtils;
import org.apache.flink.util.ExceptionUtils;
import org.apache.fluss.utils.PropertiesUtils;

/** How to reach a Fluss cluster and its lake, or a Paimon catalog. It may hold secrets. */
@Internal
public final class StoreAddress implements Serializable {

    private static final long serialVersionUID = 1L;

    private final TreeMap<String, String> fluss;
    private final TreeMap<String, String> catalog;
    private final Duration timeout;
    private final FlussClientSettings flussSettings;

    private StoreAddress(
            Object owner,
            Map<String, String> fluss,
            Map<String, String> catalog,
            Duration timeout) {
        this.fluss = new TreeMap<>(fluss);
        this.catalog = new TreeMap<>(catalog);
        this.timeout = timeout;
        this.flussSettings = FlussClientSettings.parse(owner, fluss);
    }

    /**
     * Takes the address out of a table's or a catalog's options.
     *
     * @param owner names the table or catalog in errors
     */
    public static StoreAddress parse(Object owner, Map<String, String> options) {
        Map<String, String> fluss = new HashMap<>(options);
        fluss.keySet().removeIf(key -> !isOfFluss(key));
        Map<String, String> catalog =
                PropertiesUtils.extractAndRemovePrefix(options, LakeseamOptions.PAIMON_PREFIX);
        new OptionParser(owner, options)
                .find(LakeseamOptions.SINGLE_WRITER)
                .filter(alone -> fluss.isEmpty())
                .ifPresent(
                        alone ->
                                catalog.put(LakeseamOptions.SINGLE_WRITER.key(), alone.toString()));
        Duration timeout = new OptionParser(owner, options).get(LakeseamOptions.REMOTE_TIMEOUT);
        StoreAddress address = new StoreAddress(owner, fluss, catalog, timeout);
        PaimonKeys.checkCatalogOptions(owner, catalog.keySet(), LakeseamOptions.PAIMON_PREFIX);
        if (!fluss.isEmpty() && address.servers().isEmpty()) {
            throw refuse(
                    "%s has Fluss's client.* options but no 'bootstrap.servers'. Add it, or remove them.",
                    owner);
        }
        if (fluss.isEmpty()
                && !catalog.containsKey("warehouse")
                && !catalog.containsKey("metastore")) {
            throw refuse(
                    "%s does not say where it is. Set 'bootstrap.servers' for Fluss, or 'paimon.warehouse' for Paimon.",
                    owner);
        }
        if (timeout.toMillis() < 1 || timeout.toDays() > 365) {
            throw refuse(
                    "%s has a remote.timeout of %s. Set it to between 1 ms and 365 days.",
                    owner, timeout);
        }
        return address;
    }

    /** Whether an option is meant for Fluss's client. */
    public static boolean isOfFluss(String key) {
        return key.equals(LakeseamOptions.BOOTSTRAP_SERVERS.key())
                || key.startsWith(LakeseamOptions.CLIENT_PREFIX);
    }

    /** The address of the lake alone. This address's catalog options win over the given ones. */
    public StoreAddress ofLake(Map<String, String> reported) {
        Map<String, String> options = new HashMap<>(reported);
        options.putAll(catalog);
        return new StoreAddress("The lake", Map.of(), options, timeout);
    }

    /** The same address with more settings of Fluss's client. */
    StoreAddress withFlussOptions(Map<String, String> more) {
        Map<String, String> options = new HashMap<>(fluss);
        options.putAll(more);
        return new StoreAddress("The address", options, catalog, timeout);
    }

    /** Fluss's bootstrap servers, or the empty string. */
    public String servers() {
        return fluss.getOrDefault(LakeseamOptions.BOOTSTRAP_SERVERS.key(), "");
    }

    public FlussClientSettings flussSettings() {
        return flussSettings;
    }

    public Map<String, String> flussOptions() {
        return Collections.unmodifiableMap(fluss);
    }

    /** Paimon catalog options, without their {@code paimon.} prefix. */
    public Map<String, String> catalogOptions() {
        return Collections.unmodifiableMap(catalog);
    }

    /** Equal only for the same store with the same options and credentials. It shows no secret. */
    public String fingerprint() {
        String all =
                fluss.size()
                        + " "
                        + Stream.of(fluss, catalog)
                                .flatMap(options -> options.entrySet().stream())
                                .flatMap(option -> Stream.of(option.getKey(), option.getValue()))
                                .map(text -> text.length() + ":" + text)
                                .collect(joining());
        return EncodingUtils.hex(EncodingUtils.md5(all));
    }

    /** The deadline of each remote call. */
    public Duration timeout() {
        return timeout;
    }

    /** Replaces every secret of this address in a text that came from another library. */
    public String redact(String text) {
        return Secrets.hide(Secrets.hide(text, fluss), catalog);
    }

    /** The error as the cause of another, or null if its messages would show a secret. */
    public @Nullable Throwable safeCause(Throwable error) {
        String trace = ExceptionUtils.stringifyException(error);
        return redact(trace).equals(trace) ? error : null;
    }

    /**
     * Whether an option says who connects to Fluss. A stored table may hold the credentials of
     * whoever created it, and no other user may connect with those.
     */
    public static boolean isCredential(String key) {
        return key.startsWith("client.security.");
    }
}
