package io.lakeseam.flink.fluss;

import static io.lakeseam.flink.common.Failures.refuse;

import io.lakeseam.flink.common.Spelling;
import io.lakeseam.flink.common.StoreAddress;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.config.FlussConfigUtils;

/** Which options Fluss's client knows. It would ignore any other. */
@Internal
public final class FlussOptions {
    /** File systems and security plugins define their own. */
    private static final List<String> OPEN_PREFIXES = List.of("client.fs.", "client.security.");

    private FlussOptions() {}

    public static void check(Object owner, String key) {
        Set<String> known = FlussConfigUtils.CLIENT_OPTIONS.keySet();
        if (!key.equals(StoreAddress.BOOTSTRAP_SERVERS)
                && !known.contains(key)
                && OPEN_PREFIXES.stream().noneMatch(key::startsWith)) {
            throw refuse(
                    "%s has the unknown option '%s'.%s", owner, key, Spelling.suggest(key, known));
        }
    }
}
