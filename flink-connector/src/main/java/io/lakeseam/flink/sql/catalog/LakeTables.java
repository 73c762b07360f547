package io.lakeseam.flink.sql.catalog;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StatementOptions;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.official.Descriptions;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.types.DataType;

/**
 * The tables that a catalog over Fluss has beside each {@code t}: {@code t$seams}, {@code t$past},
 * {@code t$lake}, and the lake's system tables, such as {@code t$lake$snapshots}. The lake is read
 * as any Paimon table.
 */
final class LakeTables {
    private static final Pattern NAME =
            Pattern.compile("([^$]+)(?:\\$seams|\\$past|\\$lake(\\$.+)?)");

    private final String catalog;
    private final CatalogSettings settings;
    private final Catalog official;
    private final ClassLoader loader;

    LakeTables(String catalog, CatalogSettings settings, Catalog official, ClassLoader loader) {
        this.catalog = catalog;
        this.settings = settings;
        this.official = official;
        this.loader = loader;
    }

    /** The Fluss table that a name with one of the suffixes belongs to. */
    Optional<ObjectPath> base(ObjectPath path) {
        Matcher name = NAME.matcher(path.getObjectName());
        return Store.at(settings.address).hasSeams() && name.matches()
                ? Optional.of(new ObjectPath(path.getDatabaseName(), name.group(1)))
                : Optional.empty();
    }

    /**
     * Whether a name is one of these tables. A lake that is not Paimon's is left to Fluss's
     * catalog.
     */
    boolean has(ObjectPath path) {
        ObjectPath base = base(path).orElse(null);
        if (base == null || isSeams(path) || !official.tableExists(base)) {
            return base != null;
        }
        return storedOptions(path)
                .getOrDefault("table.datalake.format", "paimon")
                .equalsIgnoreCase("paimon");
    }

    private Map<String, String> storedOptions(ObjectPath path) {
        return Store.at(settings.address).official(Map.of()).storedOptions(baseName(path));
    }

    /** Whether it is one of the two tables that {@link SeamsTable} gives. */
    static boolean isSeams(ObjectPath path) {
        return path.getObjectName().endsWith(SeamsTable.SUFFIX) || isPast(path);
    }

    static boolean isPast(ObjectPath path) {
        return path.getObjectName().endsWith(SeamsTable.PAST_SUFFIX);
    }

    TableName baseName(ObjectPath path) {
        return new TableName(path.getDatabaseName(), base(path).orElseThrow().getObjectName());
    }

    /** The name that a lake or one of its system tables has in Paimon. */
    static TableName lakeName(ObjectPath path) {
        return new TableName(
                path.getDatabaseName(), path.getObjectName().replaceFirst("\\$lake", ""));
    }

    CatalogSettings lakeSettings(ObjectPath path) {
        try (StoredTable table = open(path)) {
            return settings.ofLake(table.lakeAddress());
        }
    }

    /**
     * Describes one of these tables. If the catalog reads with the official connectors, {@code
     * t$lake} has Fluss's system columns too, as it has in Fluss's own catalog.
     */
    CatalogTable describe(ObjectPath path, CatalogDescriptions descriptions)
            throws TableNotExistException {
        if (!official.tableExists(base(path).orElseThrow())) {
            throw new TableNotExistException(catalog, path);
        }
        Map<String, String> naming = descriptions.naming(baseName(path));
        if (isSeams(path)) {
            DataType type = isPast(path) ? SeamsTable.PAST_TYPE : SeamsTable.TYPE;
            Schema schema = Schema.newBuilder().fromRowDataType(type).build();
            return CatalogTable.newBuilder().schema(schema).options(naming).build();
        }
        try {
            return describeLake(path, naming);
        } catch (LakeseamException e) {
            if (!Failures.isRefusal(e) || e.getCause() != null) {
                throw e;
            }
            throw errorOfFluss(path)
                    .map(cause -> Failures.refuse(cause, "%s", e.getMessage()))
                    .orElse(e);
        }
    }

    /**
     * The error that Fluss's own catalog gives for the lake of a table that is not tiered. It
     * becomes the cause of ours, since programs written for that catalog may look for it.
     */
    private Optional<Throwable> errorOfFluss(ObjectPath path) throws TableNotExistException {
        if (!Boolean.parseBoolean(storedOptions(path).get("table.datalake.enabled"))) {
            try {
                official.getTable(path);
            } catch (CatalogException e) {
                return Optional.ofNullable(e.getCause()).map(settings.address::safeCause);
            }
        }
        return Optional.empty();
    }

    private CatalogTable describeLake(ObjectPath path, Map<String, String> naming) {
        if (!lakeName(path).equals(baseName(path))
                || StatementOptions.value(
                                catalog, settings.tableDefaults, LakeseamOptions.SCAN_ENGINE)
                        == Engine.OFFICIAL) {
            CatalogTable table =
                    Store.at(lakeSettings(path).address)
                            .official(Map.of())
                            .describe(lakeName(path), null, loader);
            return table.copy(
                    TableDescriptions.shown(table.getOptions(), LakeseamOptions.WAREHOUSE));
        }
        try (StoredTable table = open(path)) {
            return Descriptions.of(table.lake().layout(), LogColumns.ALL, naming);
        }
    }

    List<CatalogPartitionSpec> partitions(ObjectPath path, CatalogPartitionSpec spec) {
        Set<Map.Entry<String, String>> wanted = spec.getPartitionSpec().entrySet();
        try (StoredTable table = open(path)) {
            return table.lake().partitions().stream()
                    .filter(values -> values.entrySet().containsAll(wanted))
                    .map(CatalogPartitionSpec::new)
                    .collect(toList());
        }
    }

    private StoredTable open(ObjectPath path) {
        return StoredTable.open(new TableLocation(baseName(path), settings.address));
    }
}
