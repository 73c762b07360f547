package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.compat.MetadataFiles;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.concurrent.SharedResources;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.catalog.CachingCatalog;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.factories.FactoryUtil;
import org.apache.paimon.flink.FlinkFileIOLoader;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.CatalogOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.privilege.NoPrivilegeException;
import org.apache.paimon.privilege.PrivilegeManager;
import org.apache.paimon.privilege.PrivilegedCatalog;
import org.apache.paimon.privilege.PrivilegedFileStoreTable;
import org.apache.paimon.table.DelegatedFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.utils.TimeUtils;

/** Calls to a Paimon catalog, each under a deadline and with errors that hide its secrets. */
@Internal
public final class PaimonCatalog implements AutoCloseable {
    private static final String OPENING = "open the Paimon catalog";
    private static final Map<String, String> FILE_SYSTEM_JARS =
            Map.of(
                    "s3", "paimon-s3",
                    "oss", "paimon-oss",
                    "gs", "paimon-gs",
                    "abfs", "paimon-azure",
                    "obs", "paimon-obs",
                    "cosn", "paimon-cosn");

    /**
     * A statement needs its catalog a dozen times, and each opening may be a round trip to a store.
     */
    private static final SharedResources<Catalog> OPEN =
            new SharedResources<>(Duration.ofSeconds(3));

    final StoreAddress address;
    private final Catalog catalog;
    private final AutoCloseable ownership;
    private final AtomicBoolean closed = new AtomicBoolean();

    /**
     * Uses a catalog that is shared within the JVM. It caches nothing, since a cached table or
     * snapshot would be a stale one.
     */
    public PaimonCatalog(StoreAddress address) {
        this(true, address);
    }

    /**
     * Uses the shared catalog without its privileges, for a table whose privileges are checked
     * elsewhere. That check costs a call to the store.
     */
    public static PaimonCatalog unguarded(StoreAddress address) {
        return new PaimonCatalog(false, address);
    }

    private PaimonCatalog(boolean guarded, StoreAddress address) {
        this.address = address;
        Options options = Options.fromMap(address.catalogOptions());
        // Hadoop's configuration keeps the class loader of the thread that made it, which ends with
        // its job.
        SharedResources<Catalog>.Shared shared =
                OPEN.acquire(
                        Arrays.asList(
                                Map.copyOf(address.catalogOptions()),
                                Thread.currentThread().getContextClassLoader()),
                        () -> bare(options, false));
        this.ownership = shared::release;
        try {
            this.catalog =
                    call(
                            OPENING,
                            () ->
                                    guarded
                                            ? PrivilegedCatalog.tryToCreate(
                                                    await(shared.resource), options)
                                            : await(shared.resource));
        } catch (RuntimeException e) {
            shared.abandon();
            throw e;
        }
    }

    /** Opens a catalog of its own, which whoever {@link #unwrap unwraps} it may close. */
    public PaimonCatalog(StoreAddress address, boolean caches) {
        this.address = address;
        Options options = Options.fromMap(address.catalogOptions());
        this.catalog =
                call(
                        OPENING,
                        () -> {
                            Catalog bare = bare(options, true);
                            return PrivilegedCatalog.tryToCreate(
                                    caches ? CachingCatalog.tryToCreate(bare, options) : bare,
                                    options);
                        });
        this.ownership = catalog;
    }

    /**
     * Opens a catalog with safe commits, and without a cache or privileges. The cache is not turned
     * off by its option, since sys.catalog_options would show that option.
     *
     * @param makesWarehouse whether a missing folder in an object store is worth the requests to
     *     make it
     */
    public static Catalog bare(Options options, boolean makesWarehouse) throws IOException {
        return SafeCommits.install(create(options, makesWarehouse));
    }

    private static Catalog create(Options options, boolean makesWarehouse) throws IOException {
        CatalogContext context = CatalogContext.create(options, new FlinkFileIOLoader());
        ClassLoader loader = CatalogFactory.class.getClassLoader();
        String metastore = options.get(CatalogOptions.METASTORE);
        // The other metastores make their own file systems.
        if (!List.of("filesystem", "jdbc").contains(metastore)
                || !MetadataFiles.suits(CatalogFactory.warehouse(context))) {
            return CatalogFactory.createUnwrappedCatalog(context, loader);
        }
        Path warehouse = CatalogFactory.warehouse(context);
        FileIO files = FileIO.get(warehouse, context);
        if (makesWarehouse) {
            files.checkOrMkdirs(warehouse);
        }
        return FactoryUtil.discoverFactory(loader, CatalogFactory.class, metastore)
                .create(MetadataFiles.over(files, options.toMap()), warehouse, context);
    }

    private static Catalog await(Future<Catalog> opening) throws Exception {
        try {
            return opening.get();
        } catch (ExecutionException e) {
            ExceptionUtils.rethrowException(e.getCause());
            throw e;
        }
    }

    /** Paimon's own catalog object. */
    public Catalog unwrap() {
        return catalog;
    }

    /**
     * Loads a data table, or refuses a name that has none.
     *
     * @param options table options for this job only
     */
    public PaimonTable table(TableName name, Map<String, String> options) {
        Table table = anyTable(name);
        if (!(table instanceof FileStoreTable)) {
            throw unsupported(
                    "a system, format or object table",
                    "%s is a system, format or object table, and Lakeseam supports only data tables. Use the 'paimon' connector.",
                    name);
        }
        return call(
                "load " + name,
                () -> new PaimonTable(this, name, readable((FileStoreTable) table), options));
    }

    /**
     * A lake without its privileges, once the user is known to have SELECT. Any other table keeps
     * them and goes to Paimon's connector, which cannot read a lake together with its log.
     */
    private static FileStoreTable readable(FileStoreTable table) {
        if (!(table instanceof PrivilegedFileStoreTable)
                || !LakeOptions.areOfALake(table.options())) {
            return table;
        }
        // Paimon checks SELECT here, and reads nothing yet.
        table.newRead();
        return ((PrivilegedFileStoreTable) table).wrapped();
    }

    /** The lake of a Fluss table, for tiering and for the commit of a backfill. */
    public PaimonTable lakeForWriting(TableName name) {
        checkMayInsert("write " + name, name);
        Table table = anyTable(name);
        while (table instanceof DelegatedFileStoreTable) {
            table = ((DelegatedFileStoreTable) table).wrapped();
        }
        if (!(table instanceof FileStoreTable) || !LakeOptions.areOfALake(table.options())) {
            throw refuse(
                    "Cannot write the lake of %s: the table of that name at %s is not one that Fluss has made. Correct the options of the Paimon catalog.",
                    name, where(address));
        }
        return new PaimonTable(this, name, (FileStoreTable) table);
    }

    /** Refuses a user whom Paimon's privileges do not allow to make or delete a table's tags. */
    void checkMayTag(TableName name) {
        checkMayInsert("change the tags of " + name, name);
    }

    private void checkMayInsert(String what, TableName name) {
        if (catalog instanceof PrivilegedCatalog) {
            PrivilegeManager privileges = ((PrivilegedCatalog) catalog).privilegeManager();
            run(what, () -> privileges.getPrivilegeChecker().assertCanInsert(identifier(name)));
        }
    }

    /** Loads a table of any kind, or refuses a name that has none. */
    public Table anyTable(TableName name) {
        return call(
                "load " + name,
                () -> {
                    try {
                        return catalog.getTable(identifier(name));
                    } catch (Catalog.TableNotExistException e) {
                        throw refuse(
                                "The Paimon catalog at %s has no table %s. Create it first, or correct the name.",
                                where(address), name);
                    }
                });
    }

    public List<String> tables(String database) {
        return call(
                "list the tables of " + database,
                () -> {
                    try {
                        return catalog.listTables(database);
                    } catch (Catalog.DatabaseNotExistException e) {
                        throw refuse(
                                "The Paimon catalog at %s has no database '%s'. Correct the name.",
                                where(address), database);
                    }
                });
    }

    /** Drops a table that has no snapshot. It need not be one that Lakeseam supports. */
    public void dropIfEmpty(TableName name) {
        run(
                "drop " + name,
                () -> {
                    if (catalog.getTable(identifier(name)).latestSnapshot().isEmpty()) {
                        catalog.dropTable(identifier(name), true);
                    }
                });
    }

    void run(String what, ThrowingRunnable<Exception> action) {
        call(
                what,
                () -> {
                    action.run();
                    return true;
                });
    }

    /**
     * Runs a call to the catalog under its deadline.
     *
     * @param what follows "Cannot" in an error, and names the table
     */
    public <T> T call(String what, Callable<T> call) {
        return call(address, what, call);
    }

    /** As {@link #call(String, Callable)}, for a table that has been loaded already. */
    public static <T> T call(StoreAddress address, String what, Callable<T> call) {
        try {
            return Deadline.after(address.timeout()).run(call);
        } catch (TimeoutException e) {
            throw unavailable(
                    null,
                    "Cannot %s: Paimon at %s did not answer within %s. Check the paimon.* options and the network, or raise remote.timeout.",
                    what,
                    where(address),
                    TimeUtils.formatWithHighestUnit(address.timeout()));
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            if (cause instanceof LakeseamException) {
                throw (LakeseamException) cause;
            }
            refuseIfAJarIsMissing(address, what, cause);
            if (cause instanceof NoPrivilegeException || ErrorTexts.isUnknownPaimonUser(cause)) {
                throw refuse(
                        address.safeCause(cause),
                        "Cannot %s at %s: %s. The warehouse has Paimon's privileges, so set paimon.user and paimon.password to those of a user who has the right.",
                        what,
                        where(address),
                        address.redact(Failures.reason(cause)));
            }
            throw unavailable(
                    address.safeCause(cause),
                    "Cannot %s at %s: %s. Check the table's options and the paimon.* options.",
                    what,
                    where(address),
                    address.redact(Failures.reason(cause)));
        }
    }

    private static void refuseIfAJarIsMissing(StoreAddress address, String what, Throwable error) {
        Map<String, String> options = address.catalogOptions();
        String scheme = options.getOrDefault("warehouse", "").replaceFirst("(?s):.*", "");

        if ("hive".equals(options.get("metastore"))
                && (Failures.causedBy(error, NoClassDefFoundError.class)
                        || Failures.causedBy(error, ClassNotFoundException.class))) {
            throw refuse(
                    "Cannot %s: the Hive metastore needs flink-sql-connector-hive, and Flink lacks it (%s). Put that jar beside the Lakeseam jar.",
                    what, address.redact(Failures.reason(error)));
        }
        if (ErrorTexts.isUnknownScheme(error)) {
            throw refuse(
                    "Cannot %s at %s: no file system takes the scheme '%s'. Put %s beside the Lakeseam jar and give it its paimon.* options, or install Flink's plugin for it.",
                    what,
                    where(address),
                    scheme,
                    FILE_SYSTEM_JARS.getOrDefault(scheme, "Paimon's jar for it"));
        }
    }

    private static String where(StoreAddress address) {
        return address.redact(address.catalogOptions().getOrDefault("warehouse", "no warehouse"));
    }

    private static Identifier identifier(TableName name) {
        return Identifier.create(name.database(), name.table());
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            IOUtils.closeQuietly(ownership);
        }
    }
}
