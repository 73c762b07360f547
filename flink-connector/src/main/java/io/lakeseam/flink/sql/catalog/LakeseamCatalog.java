package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.CatalogSettings;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.official.Descriptions;
import io.lakeseam.flink.sql.procedure.OfficialProcedures;
import io.lakeseam.flink.sql.procedure.Procedures;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.PartitionNotExistException;
import org.apache.flink.table.catalog.exceptions.PartitionSpecInvalidException;
import org.apache.flink.table.catalog.exceptions.ProcedureNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotPartitionedException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.procedures.Procedure;

/**
 * The official catalog of a Fluss cluster or a Paimon warehouse, with Lakeseam's tables and
 * procedures. Each public method here overrides that of {@link Catalog}. All other calls go to the
 * official catalog, also those that a later Flink adds.
 */
@Internal
public final class LakeseamCatalog {
    private static final String SYSTEM_DATABASE = "sys";
    private static final Duration A_MOMENT = Duration.ofSeconds(1);

    private final Catalog official;
    private final StoreAddress address;
    private final CatalogTables tables;
    private final CatalogDescriptions descriptions;
    private final LakeTables lakes;
    private final IncrementTables increments;
    private final LakeGuard guard;
    private final Map<String, Procedure> procedures;
    private final @Nullable FrozenDatabase frozen;
    private final Map<String, Deadline> foundDatabases = new ConcurrentHashMap<>();

    private LakeseamCatalog(String name, CatalogSettings settings, ClassLoader loader) {
        this.address = settings.address;
        this.frozen =
                settings.frozenFolder()
                        .map(folder -> new FrozenDatabase(name, folder, settings.address))
                        .orElse(null);
        Store store = Store.at(address);
        String database = settings.defaultDatabase.orElse(store.defaultDatabase());
        Catalog opened = store.official(settings.otherLakes).openCatalog(name, database, loader);
        this.official = frozen == null ? opened : frozen.readOnly(opened);
        this.descriptions = new CatalogDescriptions(settings, official);
        this.guard = new LakeGuard(descriptions, address);
        this.lakes = new LakeTables(name, settings, official, loader);
        this.increments = new IncrementTables(name, address, official, descriptions);
        this.tables =
                new CatalogTables(
                        name, settings, official, descriptions, lakes, increments, frozen);
        this.procedures = new Procedures(settings.inherited).all();
    }

    public static Catalog create(String name, CatalogSettings settings, ClassLoader loader) {
        LakeseamCatalog overrides = new LakeseamCatalog(name, settings, loader);
        return Forwarding.extending(Catalog.class, overrides.official, overrides);
    }

    /**
     * The planner asks this several times for each name in a query. It goes on to look the table
     * up, so it is enough that the database was there a moment ago.
     */
    public boolean databaseExists(String database) {
        Deadline found = foundDatabases.get(database);
        if (found != null && !found.expired() && PlanningContext.current().isResolvingAName()) {
            return true;
        }
        foundDatabases.remove(database);
        boolean exists = official.databaseExists(database);
        if (exists) {
            foundDatabases.put(database, Deadline.after(A_MOMENT));
        }
        return exists;
    }

    public List<String> listTables(String database) throws DatabaseNotExistException {
        List<String> live = official.listTables(database);
        return frozen == null ? live : frozen.tables(database);
    }

    public Optional<Factory> getFactory() {
        return Optional.of(tables);
    }

    public boolean tableExists(ObjectPath table) {
        return official.tableExists(
                lakes.base(table).or(() -> increments.base(table)).orElse(table));
    }

    public CatalogBaseTable getTable(ObjectPath table) throws TableNotExistException {
        PlanningContext.current().endLastQuery();
        if (lakes.has(table)) {
            return lakes.describe(table, descriptions);
        }
        if (increments.base(table).isPresent()) {
            return increments.describe(table);
        }
        CatalogBaseTable now = descriptions.show(table, officialTable(table));
        return frozen == null ? now : frozen.describe(table, now, descriptions);
    }

    private CatalogBaseTable officialTable(ObjectPath table) throws TableNotExistException {
        try {
            return official.getTable(table);
        } catch (NullPointerException e) {
            // Paimon fails so on a column that Flink has no type for. Our own look-up names it.
            try (StoredTable stored =
                    StoredTable.open(new TableLocation(TableName.of(table), address))) {
                stored.layout();
            }
            throw e;
        }
    }

    public CatalogBaseTable getTable(ObjectPath table, long timestamp)
            throws TableNotExistException {
        PlanningContext.current().endLastQuery();
        PlanningContext.current().noteLookUpAtATime(table);
        if (!Store.at(address).hasSeams() && !increments.isBookmarks(table)) {
            return descriptions.show(
                    table, Descriptions.at(timestamp, official.getTable(table, timestamp)));
        }
        CatalogBaseTable now = getTable(table);
        if (table.getObjectName().contains("$")) {
            throw refuse(
                    "Cannot read %s with FOR SYSTEM_TIME AS OF: it only shows another table as it is. Read that table at the time, or choose a snapshot of its lake with a hint.",
                    table);
        }
        return Descriptions.ofFlussAt(timestamp, now, descriptions.naming(TableName.of(table)));
    }

    public void createTable(ObjectPath table, CatalogBaseTable description, boolean ignore)
            throws TableAlreadyExistException, DatabaseNotExistException {
        boolean forAQuery = PlanningContext.current().isCreatingTableAs() && !tableExists(table);
        CatalogBaseTable created = descriptions.toCreate(table, description);
        guard.checkCreate(table, created);
        official.createTable(table, created, ignore);
        tables.created(table, forAQuery);
    }

    public void alterTable(ObjectPath table, CatalogBaseTable description, boolean ignore)
            throws TableNotExistException {
        if (!ignore || tableExists(table)) {
            CatalogBaseTable altered = descriptions.toAlter(table, description);
            guard.checkAlter(table, altered);
            official.alterTable(table, altered, ignore);
        }
    }

    public void alterTable(
            ObjectPath table,
            CatalogBaseTable description,
            List<TableChange> changes,
            boolean ignore)
            throws TableNotExistException {
        guard.checkAlter(table, description, changes);
        if (official.tableExists(table)) {
            Descriptions.checkTypeChanges(official.getTable(table), changes);
        }
        official.alterTable(table, description, changes, ignore);
    }

    public void renameTable(ObjectPath table, String name, boolean ignore)
            throws TableNotExistException, TableAlreadyExistException {
        guard.checkNotALake("rename", table);
        official.renameTable(table, name, ignore);
    }

    public void dropTable(ObjectPath table, boolean ignore) throws TableNotExistException {
        guard.checkNotALake("drop", table);
        official.dropTable(table, ignore);
    }

    public void dropPartition(ObjectPath table, CatalogPartitionSpec spec, boolean ignore)
            throws PartitionNotExistException {
        guard.checkNotALake("drop a partition of", table);
        official.dropPartition(table, spec, ignore);
    }

    public void dropDatabase(String database, boolean ignore, boolean cascade)
            throws DatabaseNotExistException, DatabaseNotEmptyException {
        if (cascade && official.databaseExists(database)) {
            listTables(database)
                    .forEach(table -> guard.checkNotALake("drop", new ObjectPath(database, table)));
        }
        foundDatabases.remove(database);
        official.dropDatabase(database, ignore, cascade);
    }

    public List<CatalogPartitionSpec> listPartitions(ObjectPath table)
            throws TableNotExistException, TableNotPartitionedException {
        if (PlanningContext.current().isGatheringStatistics()) {
            // No partition has statistics here, and without any the planner asks the source.
            return List.of();
        }
        return lakes.has(table)
                ? lakes.partitions(table, new CatalogPartitionSpec(Map.of()))
                : official.listPartitions(table);
    }

    public List<CatalogPartitionSpec> listPartitions(ObjectPath table, CatalogPartitionSpec spec)
            throws TableNotExistException,
                    TableNotPartitionedException,
                    PartitionSpecInvalidException {
        return lakes.has(table)
                ? lakes.partitions(table, spec)
                : official.listPartitions(table, spec);
    }

    public List<String> listProcedures(String database) throws DatabaseNotExistException {
        if (!database.equals(SYSTEM_DATABASE)) {
            return official.listProcedures(database);
        }
        // Fluss has no such database, but lists its procedures in any other.
        Set<String> names = new TreeSet<>(procedures.keySet());
        names.addAll(
                official.listProcedures(
                        official.listDatabases().stream().findFirst().orElse(database)));
        return new ArrayList<>(names);
    }

    public Procedure getProcedure(ObjectPath procedure) throws ProcedureNotExistException {
        Procedure own =
                procedure.getDatabaseName().equals(SYSTEM_DATABASE)
                        ? procedures.get(procedure.getObjectName())
                        : null;
        if (frozen != null
                && own != null
                && !Procedures.onlyUsesContexts(procedure.getObjectName())) {
            throw frozen.refusal("call " + procedure);
        }
        return own != null
                ? own
                : OfficialProcedures.guarded(
                        procedure.getObjectName(), official.getProcedure(procedure), address);
    }
}
