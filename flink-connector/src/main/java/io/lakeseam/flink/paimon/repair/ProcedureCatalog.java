package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.paimon.IndexConflicts;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.SafeCommits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.paimon.catalog.AbstractCatalog;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.CatalogLoader;
import org.apache.paimon.catalog.DelegateCatalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.factories.FactoryException;
import org.apache.paimon.factories.FactoryUtil;
import org.apache.paimon.flink.procedure.ProcedureBase;
import org.apache.paimon.options.CatalogOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;

/**
 * The catalog that Paimon's procedures get. Some of them, such as compact and merge_into, open a
 * new catalog from its options. Those options name a {@link Factory} of ours as the metastore, so
 * that the new catalog has {@link SafeCommits} and {@link RepairedTables} too.
 */
@Internal
public final class ProcedureCatalog extends DelegateCatalog {
    private static final String METASTORE = CatalogOptions.METASTORE.key();
    private static final String IDENTIFIER = "lakeseam";
    private static final String REAL_METASTORE = "lakeseam.metastore";

    private static final String REWRITES = "lakeseam.rewrites";

    private final String procedure;

    private ProcedureCatalog(Catalog catalog, String procedure) {
        super(catalog);
        this.procedure = procedure;
    }

    /**
     * Gives this catalog to the result of a call to Paimon's Flink catalog, if that is a procedure.
     */
    public static @Nullable Object giveTo(@Nullable Object result, Catalog catalog) {
        // The procedures for privileges and migration go by the class of their catalog, and open no
        // other.
        if (result instanceof ProcedureBase
                && !((ProcedureBase) result).identifier().matches(".*privilege.*|migrate_.*")) {
            ProcedureBase procedure = (ProcedureBase) result;
            return procedure.withCatalog(new ProcedureCatalog(catalog, procedure.identifier()));
        }
        return result;
    }

    @Override
    public Map<String, String> options() {
        Map<String, String> options = new HashMap<>(wrapped.options());
        Catalog root = rootCatalog(wrapped);

        if (paimonFindsTheFactory()) {
            options.put(REAL_METASTORE, Options.fromMap(options).get(CatalogOptions.METASTORE));
            options.put(METASTORE, IDENTIFIER);
            options.put(REWRITES, Boolean.toString(procedure.matches("compact|rescale")));
        } else if (root instanceof AbstractCatalog
                && !SafeCommits.areSafeUnguarded((AbstractCatalog) root)) {
            throw refuse(
                    "Cannot call sys.%s: it opens a catalog of its own, and Paimon cannot see Lakeseam in a job's jar, so its commit could replace another job's. Put the Lakeseam jar beside Paimon's, or use a catalog with lock.enabled. If no other job commits meanwhile, set '%s' = 'true' on the catalog.",
                    procedure, LakeseamOptions.SINGLE_WRITER.key());
        }
        return options;
    }

    /** Whether a catalog that a procedure opens by itself is one of these. */
    public static boolean paimonFindsTheFactory() {
        try {
            FactoryUtil.discoverFactory(
                    CatalogFactory.class.getClassLoader(), CatalogFactory.class, IDENTIFIER);
            return true;
        } catch (FactoryException unseen) {
            return false;
        }
    }

    @Override
    public Table getTable(Identifier name) throws TableNotExistException {
        Table table = wrapped.getTable(name);
        if (!(table instanceof FileStoreTable)) {
            return table;
        }
        FileStoreTable data = IndexConflicts.watching((FileStoreTable) table);
        if (Boolean.parseBoolean(wrapped.options().get(REWRITES))) {
            data = RewriteConflicts.watching(data);
        } else if (procedure.equals(FileIndexRewrites.PROCEDURE)) {
            data = data.copyWithoutTimeTravel(Map.of(FileIndexRewrites.MARK, "true"));
        }
        return RepairedTables.of(data);
    }

    @Override
    public CatalogLoader catalogLoader() {
        CatalogLoader real = wrapped.catalogLoader();
        String name = procedure;
        return () -> new ProcedureCatalog(real.load(), name);
    }

    /** Opens the real metastore's catalog, with safe commits. */
    public static final class Factory implements CatalogFactory {
        @Override
        public String identifier() {
            return IDENTIFIER;
        }

        @Override
        public Catalog create(CatalogContext context) {
            Map<String, String> options = new HashMap<>(context.options().toMap());
            options.put(
                    METASTORE,
                    Objects.requireNonNullElse(
                            options.remove(REAL_METASTORE),
                            CatalogOptions.METASTORE.defaultValue()));
            try {
                return new ProcedureCatalog(
                        PaimonCatalog.bare(Options.fromMap(options), false), IDENTIFIER);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
