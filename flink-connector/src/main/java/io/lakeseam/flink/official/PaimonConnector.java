package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static io.lakeseam.flink.error.Failures.unsupported;
import static io.lakeseam.flink.official.Descriptions.dataTable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.SafeCommits;
import io.lakeseam.flink.paimon.SecretFreeTable;
import io.lakeseam.flink.paimon.repair.ProcedureCatalog;
import io.lakeseam.flink.paimon.write.ChangeLimits;
import io.lakeseam.flink.paimon.write.GuardedWrite.Statement;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.TimeUtils;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.flink.DataCatalogTable;
import org.apache.paimon.flink.FlinkCatalog;
import org.apache.paimon.flink.FlinkCatalogOptions;
import org.apache.paimon.flink.FlinkConnectorOptions;
import org.apache.paimon.flink.FlinkTableFactory;
import org.apache.paimon.flink.FormatCatalogTable;
import org.apache.paimon.flink.SystemCatalogTable;
import org.apache.paimon.options.CatalogOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;

/** Paimon's own Flink connector. */
@Internal
public final class PaimonConnector implements OfficialConnector {
    private static final Pattern ROW_INDEX =
            Pattern.compile("file-index\\.(bitmap|bsi|range-bitmap)\\..*");

    private final StoreAddress address;

    public PaimonConnector(StoreAddress address) {
        this.address = address;
    }

    /**
     * The catalog caches tables only if cache-enabled is set, so that a description is as fresh as
     * what Lakeseam reads.
     */
    @Override
    public Catalog openCatalog(String name, String defaultDatabase, ClassLoader loader) {
        Options options = Options.fromMap(address.catalogOptions());
        PaimonCatalog store =
                new PaimonCatalog(
                        address, options.getOptional(CatalogOptions.CACHE_ENABLED).orElse(false));
        FlinkCatalog catalog =
                store.call(
                        "open the Paimon catalog",
                        () -> open(store, name, defaultDatabase, loader));
        return Forwarding.guarded(
                Catalog.class,
                (method, call) -> guard(method, () -> forward(method, call, catalog, store)));
    }

    private FlinkCatalog open(
            PaimonCatalog store, String name, String defaultDatabase, ClassLoader loader) {
        Options options = Options.fromMap(address.catalogOptions());
        try {
            return PaimonCalls.flinkCatalog(store.unwrap(), name, defaultDatabase, loader, options);
        } catch (RuntimeException e) {
            // Paimon tries to create the default database, which a reader may not do.
            store.unwrap().listDatabases();
            return readOnly(store, name, defaultDatabase, loader);
        }
    }

    private static @Nullable Object forward(
            String method, Forwarding.Call<Catalog> call, Catalog catalog, PaimonCatalog store)
            throws Exception {
        if (method.equals("dropPartition")) {
            TableName name = TableName.of((ObjectPath) call.argument(0));
            CatalogPartitionSpec spec = (CatalogPartitionSpec) call.argument(1);
            Table table = store.anyTable(name);
            if (table instanceof FileStoreTable) {
                ChangeLimits.checkDrop(name, (FileStoreTable) table, spec.getPartitionSpec());
            }
        }
        return ProcedureCatalog.giveTo(call.on(catalog), store.unwrap());
    }

    private FlinkCatalog readOnly(
            PaimonCatalog store, String name, String defaultDatabase, ClassLoader loader) {
        Options options = Options.fromMap(address.catalogOptions());
        options.set(FlinkCatalogOptions.DISABLE_CREATE_TABLE_IN_DEFAULT_DB, true);
        return PaimonCalls.flinkCatalog(store.unwrap(), name, defaultDatabase, loader, options);
    }

    /**
     * Runs a call under the deadline. Its errors stay Paimon's, unless they would show a secret.
     */
    private @Nullable Object guard(String method, Callable<Object> call) throws Exception {
        // Dropping and renaming take as long as the table is large, and must not stop halfway.
        boolean walksFiles = method.startsWith("drop") || method.startsWith("rename");
        try {
            return showingHints(
                    Deadline.after(walksFiles ? Duration.ofDays(1) : address.timeout()).run(call));
        } catch (TimeoutException e) {
            throw unavailable(
                    null,
                    "Paimon's catalog did not answer %s within %s. Check its options and the network, or raise remote.timeout.",
                    method,
                    TimeUtils.formatWithHighestUnit(address.timeout()));
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            if (address.safeCause(cause) == null) {
                throw unavailable(
                        null,
                        "Paimon's catalog failed in %s: %s. Check its options.",
                        method,
                        address.redact(Failures.reason(cause)));
            }
            ExceptionUtils.rethrowException(cause);
            throw e;
        }
    }

    private static @Nullable Object showingHints(@Nullable Object result) {
        return result instanceof SystemCatalogTable
                ? new HintedSystemTable(
                        SecretFreeTable.of(((SystemCatalogTable) result).table()), Map.of())
                : result;
    }

    @Override
    public Map<String, String> storedOptions(TableName table) {
        try (PaimonCatalog store = PaimonCatalog.unguarded(address)) {
            return store.anyTable(table).options();
        }
    }

    @Override
    public CatalogTable describe(
            TableName table, @Nullable CatalogTable known, ClassLoader loader) {
        if (known instanceof DataCatalogTable
                || known instanceof SystemCatalogTable
                || known instanceof FormatCatalogTable) {
            return known;
        }
        try (PaimonCatalog store = new PaimonCatalog(address)) {
            Table stored = store.anyTable(table);

            CatalogBaseTable found =
                    store.call(
                            "describe " + table,
                            () ->
                                    readOnly(store, "lakeseam", table.database(), loader)
                                            .getTable(table.path()));
            // A materialized table's description is no CatalogTable.
            return found instanceof CatalogTable
                    ? (CatalogTable) requireNonNull(showingHints(found))
                    : Descriptions.withTable(found, stored);
        }
    }

    @Override
    public Map<String, String> describedOptions(CatalogTable description) {
        return dataTable(description).map(Table::options).orElse(Map.of());
    }

    /**
     * Under a hint, Paimon gives the rows of an old snapshot or of a branch with the table's newest
     * columns. Lakeseam reads a snapshot by its own columns, so it hands such a read over.
     */
    @Override
    public void checkSameColumns(
            CatalogTable description, Map<String, String> given, long schemaId) {
        FileStoreTable table = dataTable(description).orElse(null);
        String branch = given.get(CoreOptions.BRANCH.key());
        if (table == null || (branch == null && table.schema().id() == schemaId)) {
            return;
        }
        boolean newest = table.schema().id() == schemaId;
        SchemaManager schemas =
                branch == null
                        ? table.schemaManager()
                        : table.schemaManager().copyWithBranch(branch);
        Optional<TableSchema> read =
                call(
                        table,
                        () -> newest ? schemas.latest() : Optional.of(schemas.schema(schemaId)));
        if (read.isPresent() && !read.get().fields().containsAll(table.schema().fields())) {
            throw unsupported(
                    "the columns have changed since the snapshot",
                    "Lakeseam reads a snapshot of %s only by its own columns.",
                    table.name());
        }
    }

    @Override
    public boolean isAnalyzed(CatalogTable description) {
        return dataTable(description)
                .flatMap(table -> call(table, table::latestSnapshot))
                .map(Snapshot::statistics)
                .isPresent();
    }

    private <T> T call(Table table, Callable<T> call) {
        return PaimonCatalog.call(address, "read the metadata of " + table.name(), call);
    }

    /**
     * Unless the user has chosen this connector, its reader is kept from skipping within pages,
     * where it gives values to the wrong rows. See {@link PaimonReaderFaults}.
     */
    @Override
    public DynamicTableSource source(Context context, Purpose purpose) {
        Map<String, String> options = context.getCatalogTable().getOptions();
        Map<String, String> precautions = new HashMap<>();
        if (purpose != Purpose.CHOSEN) {
            checkBranchTag(context.getObjectIdentifier().toObjectPath(), options);
            CatalogTable description = context.getCatalogTable().getOrigin();
            Map<String, String> stored =
                    description instanceof SystemCatalogTable
                            ? ((SystemCatalogTable) description).table().options()
                            : options;
            precautions.putAll(
                    PaimonReaderFaults.againstSkipping(
                            stored.keySet().stream().anyMatch(ROW_INDEX.asMatchPredicate())));
            if (new CoreOptions(stored).deletionVectorsEnabled()) {
                // Paimon's default lookup cache ignores deletion vectors, and finds deleted rows.
                precautions.put(FlinkConnectorOptions.LOOKUP_CACHE_MODE.key(), "FULL");
            }
            precautions.keySet().removeAll(options.keySet());
        }
        Context careful = FactoryContexts.withOptions(context, precautions);
        return purpose == Purpose.CHOSEN
                ? new FlinkTableFactory().createDynamicTableSource(careful)
                : PaimonChangeReads.source(
                        address,
                        RepairedDescriptions.forSource(careful),
                        new FlinkTableFactory()::createDynamicTableSource);
    }

    /** Paimon's source looks the tag of a read up on the main branch, whichever branch is read. */
    private static void checkBranchTag(ObjectPath table, Map<String, String> options) {
        boolean ofABranch =
                table.getObjectName().matches(".*\\$branch_(?!main(\\$|$)).*")
                        || !options.getOrDefault("branch", "main").matches("main|\\s*");
        boolean byTag =
                options.containsKey("scan.tag-name")
                        || !options.getOrDefault("scan.version", "0").matches("(watermark-)?\\d+");
        if (ofABranch && byTag) {
            throw refuse(
                    "Cannot read %s at a tag: this read needs Paimon's connector, which would take the main branch's tag of that name. Give the tag's snapshot as scan.snapshot-id.",
                    table);
        }
    }

    @Override
    public DynamicTableSink sink(Context context, Purpose purpose) {
        dataTable(context.getCatalogTable().getOrigin())
                .ifPresent(table -> SafeCommits.check(address, table));
        if (purpose == Purpose.CHOSEN) {
            return new FlinkTableFactory().createDynamicTableSink(context);
        }
        Statement statement =
                purpose == Purpose.INSERT
                        ? Statement.INSERT
                        : purpose == Purpose.UPDATE ? Statement.UPDATE : Statement.DELETE;
        Context guarded =
                FactoryContexts.withChangedTable(
                        RepairedDescriptions.forSink(context),
                        table -> ChangeLimits.forPaimonsSink(table, statement));
        return new FlinkTableFactory().createDynamicTableSink(guarded);
    }

    @Override
    public WriteChecks checks(TableName table, Context context) {
        return dataTable(context.getCatalogTable().getOrigin())
                .map(stored -> stored.copyWithoutTimeTravel(context.getCatalogTable().getOptions()))
                .<WriteChecks>map(effective -> new PaimonWriteChecks(address, table, effective))
                .orElse(WriteChecks.NONE);
    }

    @Override
    public void dropIfEmpty(TableName table) {
        try (PaimonCatalog store = new PaimonCatalog(address)) {
            store.dropIfEmpty(table);
        }
    }
}
