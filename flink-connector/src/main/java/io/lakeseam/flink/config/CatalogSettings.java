package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.error.Suggestions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * The options of a catalog, parsed and checked. They are spelt as for the official catalog, or with
 * Lakeseam's prefix.
 */
@Internal
public final class CatalogSettings {
    /** Fluss's catalog takes options for these lakes too. Only its own connector reads them. */
    private static final List<String> OTHER_LAKES = List.of("iceberg.", "lance.");

    private static final Set<ConfigOption<?>> KNOWN =
            LakeseamOptions.of(OptionScope.CATALOG, OptionScope.CATALOG_DEFAULT);

    public final StoreAddress address;
    public final Optional<String> defaultDatabase;

    /** The options that say where the store is. Each of the catalog's tables inherits them. */
    public final Map<String, String> inherited;

    /** The options of the catalog's tables that apply unless a table or a statement sets them. */
    public final Map<String, String> tableDefaults;

    /** The options of lakes that are not Paimon's, with their prefixes. */
    public final Map<String, String> otherLakes;

    public CatalogSettings(String catalog, Map<String, String> options) {
        String owner = "The catalog " + catalog;
        Map<String, String> own = new HashMap<>(options);
        own.keySet().removeAll(List.of("type", FactoryUtil.PROPERTY_VERSION.key()));
        boolean overFluss = own.containsKey(LakeseamOptions.BOOTSTRAP_SERVERS.key());
        this.otherLakes =
                take(own, key -> overFluss && OTHER_LAKES.stream().anyMatch(key::startsWith));
        OptionParser parser = new OptionParser(owner, own);
        for (String key : parser.keysBesides(KNOWN)) {
            if (overFluss || isNearMiss(key)) {
                throw parser.unknown(key, KNOWN, Set.of());
            }
            PaimonKeys.checkCatalogOptions(owner, Set.of(key), "");
            String value = requireNonNull(own.remove(key));
            String prefixed = own.put(LakeseamOptions.PAIMON_PREFIX + key, value);
            if (prefixed != null && !prefixed.equals(value)) {
                throw refuse("%s sets '%s' and 'paimon.%2$s' differently. Remove one.", owner, key);
            }
        }
        parser.get(LakeseamOptions.SCAN_ENGINE);
        parser.get(LakeseamOptions.SINK_ENGINE);
        // sink.single-writer joins Paimon's options, since procedures that commit need it too.
        String single = LakeseamOptions.SINGLE_WRITER.key();
        parser.find(LakeseamOptions.SINGLE_WRITER)
                .filter(alone -> !overFluss)
                .ifPresent(
                        alone -> own.put(LakeseamOptions.PAIMON_PREFIX + single, alone.toString()));
        own.remove(single);
        this.tableDefaults =
                take(own, key -> LakeseamOptions.isIn(key, OptionScope.CATALOG_DEFAULT));
        this.defaultDatabase =
                Optional.ofNullable(own.remove(LakeseamOptions.DEFAULT_DATABASE.key()));
        this.address = StoreAddress.parse(owner, own);
        this.inherited = Map.copyOf(own);
    }

    private CatalogSettings(
            StoreAddress address,
            Map<String, String> inherited,
            Map<String, String> tableDefaults) {
        this.address = address;
        this.defaultDatabase = Optional.empty();
        this.inherited = Map.copyOf(inherited);
        this.tableDefaults = Map.copyOf(tableDefaults);
        this.otherLakes = Map.of();
    }

    /**
     * The settings under which this catalog reads a table's lake alone. Such a read ends, in a
     * streaming job too.
     */
    public CatalogSettings ofLake(StoreAddress lake) {
        Map<String, String> options = new HashMap<>(inherited);
        options.keySet().removeIf(StoreAddress::isOfFluss);
        lake.catalogOptions()
                .forEach((key, value) -> options.put(LakeseamOptions.PAIMON_PREFIX + key, value));
        Map<String, String> defaults = new HashMap<>(tableDefaults);
        defaults.put(
                LakeseamOptions.BOUNDED_MODE.key(),
                LakeseamOptions.BoundedMode.LATEST_OFFSET.toString());
        return new CatalogSettings(lake, options, defaults);
    }

    /** The folder of contexts that makes this the catalog of a frozen database. */
    public Optional<String> frozenFolder() {
        return Optional.ofNullable(tableDefaults.get(LakeseamOptions.CONTEXT.key()));
    }

    private static boolean isNearMiss(String key) {
        List<String> known = KNOWN.stream().map(ConfigOption::key).collect(toList());
        return Suggestions.nearest(key, known, 2).isPresent();
    }

    private static Map<String, String> take(Map<String, String> from, Predicate<String> keys) {
        Map<String, String> taken = new HashMap<>(from);
        taken.keySet().removeIf(keys.negate());
        from.keySet().removeAll(taken.keySet());
        return Map.copyOf(taken);
    }
}
