package io.lakeseam.flink.sql.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.concurrent.WorkerThread;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.official.FlussOptionRules;
import io.lakeseam.flink.scan.LakeLookup;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingAsyncLookupProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingLookupProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;

/**
 * Has the lookups of a partitioned Fluss table ask its lake for the keys that Fluss does not have.
 */
final class LakeLookups implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final long CLOSE_SECONDS = 20;

    private final SourceTable table;
    private final RowType key;
    private final RowType columns;

    private LakeLookups(SourceTable table, RowType key, RowType columns) {
        this.table = table;
        this.key = key;
        this.columns = columns;
    }

    /**
     * The official provider, or one around it if the table can have rows in its lake alone.
     *
     * @param columns those of the provider's rows
     */
    static LookupRuntimeProvider around(
            LookupRuntimeProvider official, SqlTable sql, LookupContext context, RowType columns) {
        SourceTable table =
                sql.name.canBeParsed() && sql.rules() instanceof FlussOptionRules
                        ? partitionedLake(sql)
                        : null;
        if (table == null) {
            return official;
        }
        List<String> key =
                Stream.of(context.getKeys())
                        .map(path -> columns.getFieldNames().get(path[0]))
                        .collect(toList());
        LakeLookups lake = new LakeLookups(table, RowTypes.select(columns, key), columns);
        if (official instanceof AsyncLookupFunctionProvider) {
            AsyncLookupFunction function =
                    new Async(
                            ((AsyncLookupFunctionProvider) official).createAsyncLookupFunction(),
                            lake);
            return official instanceof PartialCachingAsyncLookupProvider
                    ? PartialCachingAsyncLookupProvider.of(
                            function, ((PartialCachingAsyncLookupProvider) official).getCache())
                    : AsyncLookupFunctionProvider.of(function);
        }
        LookupFunction function =
                new Blocking(((LookupFunctionProvider) official).createLookupFunction(), lake);
        return official instanceof PartialCachingLookupProvider
                ? PartialCachingLookupProvider.of(
                        function, ((PartialCachingLookupProvider) official).getCache())
                : LookupFunctionProvider.of(function);
    }

    private static @Nullable SourceTable partitionedLake(SqlTable sql) {
        Configuration batch =
                new Configuration().set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
        ScanSettings settings = ScanSettings.parse(sql.accessOptions(), Session.sql(batch));
        try (StoredTable store = StoredTable.open(settings.table)) {
            TableLayout layout = store.layout();
            return !layout.partitionKey().isEmpty()
                            && layout.bucketFunction().equals("paimon")
                            && store.log().mayHaveALake()
                    ? new SourceTable(settings, Map.of())
                    : null;
        }
    }

    private LakeLookup open() {
        return new LakeLookup(table, key, columns);
    }

    /** Looks up on the task's thread. */
    public static final class Blocking extends LookupFunction {
        private static final long serialVersionUID = 1L;

        private final LookupFunction fluss;
        private final LakeLookups settings;
        private transient @Nullable LakeLookup lake;

        Blocking(LookupFunction fluss, LakeLookups settings) {
            this.fluss = fluss;
            this.settings = settings;
        }

        @Override
        public void open(FunctionContext context) throws Exception {
            fluss.open(context);
            lake = settings.open();
        }

        @Override
        public Collection<RowData> lookup(RowData key) throws IOException {
            Collection<RowData> rows = fluss.lookup(key);
            return rows.isEmpty() ? requireNonNull(lake).find(key) : rows;
        }

        @Override
        public void close() throws Exception {
            IOUtils.closeAll(lake, fluss::close);
        }
    }

    /** Asks the lake on a thread of its own, since Fluss answers on its network threads. */
    public static final class Async extends AsyncLookupFunction {
        private static final long serialVersionUID = 1L;

        private final AsyncLookupFunction fluss;
        private final LakeLookups settings;
        private final RowDataSerializer keys;
        private transient @Nullable LakeLookup lake;
        private transient @Nullable WorkerThread worker;

        Async(AsyncLookupFunction fluss, LakeLookups settings) {
            this.fluss = fluss;
            this.settings = settings;
            this.keys = new RowDataSerializer(settings.key);
        }

        @Override
        public void open(FunctionContext context) throws Exception {
            fluss.open(context);
            lake = settings.open();
            worker = new WorkerThread("lakeseam-lookup");
        }

        @Override
        public CompletableFuture<Collection<RowData>> asyncLookup(RowData given) {
            RowData key = keys.copy(given);
            WorkerThread thread = requireNonNull(worker);
            return fluss.asyncLookup(given)
                    .thenCompose(
                            rows ->
                                    rows.isEmpty()
                                            ? CompletableFuture.supplyAsync(
                                                    () -> inLake(key), thread)
                                            : CompletableFuture.completedFuture(rows));
        }

        private Collection<RowData> inLake(RowData key) {
            try {
                return requireNonNull(lake).find(key);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void close() throws Exception {
            try {
                fluss.close();
            } finally {
                if (worker != null) {
                    worker.stop(requireNonNull(lake)).get(CLOSE_SECONDS, TimeUnit.SECONDS);
                }
            }
        }
    }
}
