package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import java.time.ZoneId;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;

/** Reads typed values from the options that a user gave. Its errors name the table or catalog. */
final class OptionParser {
    private final Object owner;
    private final Map<String, String> options;
    private final Configuration parsed;

    OptionParser(Object owner, Map<String, String> options) {
        this.owner = owner;
        this.options = options;
        this.parsed = Configuration.fromMap(options);
    }

    /** The value of an option that has a default. */
    <T> T get(ConfigOption<T> option) {
        return find(option).orElseGet(option::defaultValue);
    }

    <T> Optional<T> find(ConfigOption<T> option) {
        try {
            return parsed.getOptional(option);
        } catch (IllegalArgumentException e) {
            throw refuse(
                    "%s has the invalid value '%s' for '%s': %s.",
                    owner, options.get(option.key()), option.key(), Failures.reason(e));
        }
    }

    /** A time in epoch milliseconds. The zone applies to a text without an offset. */
    Optional<Long> findTime(ConfigOption<String> option, ZoneId zone) {
        return find(option).map(text -> Times.parse(owner, option.key(), text, zone));
    }

    Optional<Integer> findPositive(ConfigOption<Integer> option) {
        Optional<Integer> value = find(option);
        if (value.orElse(1) < 1) {
            throw refuse("%s has a %s below 1. Raise it.", owner, option.key());
        }
        return value;
    }

    /** The engine of work that Lakeseam does itself. */
    Engine ownEngine(ConfigOption<Engine> option) {
        Engine engine = get(option);
        if (engine == Engine.OFFICIAL) {
            throw refuse(
                    "%s has the %s 'official', to which only a SQL scan or INSERT can be handed. Set it to 'auto' here, or use the store's own connector.",
                    owner, option.key());
        }
        return engine;
    }

    /**
     * A count that a table stores. Paimon takes one below 1 as unset, and checks none when it is
     * stored.
     */
    static Optional<Integer> storedCount(Map<String, String> stored, ConfigOption<Integer> option) {
        return Optional.ofNullable(stored.get(option.key()))
                .map(String::trim)
                .filter(text -> text.matches("0*[1-9]\\d{0,8}"))
                .map(Integer::valueOf);
    }

    /** The keys that are neither among these options nor meant for one of the stores' clients. */
    List<String> keysBesides(Collection<ConfigOption<?>> known) {
        return options.keySet().stream()
                .filter(
                        key ->
                                !StoreAddress.isOfFluss(key)
                                        && !key.startsWith(LakeseamOptions.PAIMON_PREFIX))
                .filter(key -> known.stream().noneMatch(option -> option.key().equals(key)))
                .collect(toList());
    }

    /** Refuses a key, and suggests the nearest of the known options and the other keys. */
    LakeseamException unknown(String key, Collection<ConfigOption<?>> known, Set<String> others) {
        Set<String> keys = new HashSet<>(others);
        keys.add(LakeseamOptions.WAREHOUSE);
        known.forEach(option -> keys.add(option.key()));
        return refuse(
                "%s has the unknown option '%s'.%s", owner, key, PaimonKeys.suggest(key, keys));
    }
}
