package io.lakeseam.flink.official;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.fluss.FlussCluster;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.annotation.Nullable;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.flink.catalog.FlinkCatalog;
import org.apache.fluss.flink.catalog.FlinkTableFactory;
import org.apache.fluss.flink.lake.LakeFlinkCatalog;

/**
 * Fluss's catalog on Lakeseam's shared connection, with a deadline for each call. It is never given
 * the credentials, so it cannot copy them into a description.
 *
 * <p>This is the only class that needs the jar of Fluss's connector.
 */
final class SharedFlussCatalog extends FlinkCatalog {
    private SharedFlussCatalog(
            String name,
            String defaultDatabase,
            StoreAddress address,
            Map<String, String> otherLakes,
            ClassLoader loader) {
        super(name, defaultDatabase, address.servers(), loader, Map.of(), () -> otherLakes);
        this.admin = Forwarding.guarded(Admin.class, (method, call) -> ask(address, method, call));
    }

    /** Its return type lets a caller be linked on a Flink that lacks the connector's jar. */
    static Catalog create(
            String name,
            String defaultDatabase,
            StoreAddress address,
            Map<String, String> otherLakes,
            ClassLoader loader) {
        return new SharedFlussCatalog(name, defaultDatabase, address, otherLakes, loader);
    }

    /**
     * Finds a server that answers, and then makes the call once, since a change must not be
     * repeated.
     */
    private static @Nullable Object ask(
            StoreAddress address, String method, Forwarding.Call<Admin> call) throws Exception {
        try (FlussCluster cluster = new FlussCluster(address)) {
            Admin live =
                    cluster.call(
                            "reach Fluss for " + method,
                            fluss -> {
                                fluss.metadata(null, null);
                                return fluss.getAdmin();
                            });
            Object answer = call.on(live);
            try {
                if (answer instanceof CompletableFuture) {
                    // The caller takes the result or the error from the future.
                    ((CompletableFuture<?>) answer)
                            .handle((result, error) -> true)
                            .get(address.timeout().toNanos(), TimeUnit.NANOSECONDS);
                }
            } catch (TimeoutException e) {
                throw cluster.noAnswer("complete " + method, null);
            }
            return answer;
        }
    }

    @Override
    public void open() {
        // Each call takes the shared connection.
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(lakeFlinkCatalog);
    }

    private static FlinkTableFactory factory() {
        return new FlinkTableFactory(
                new LakeFlinkCatalog("lakeseam", SharedFlussCatalog.class.getClassLoader()));
    }

    static Set<String> optionKeys() {
        return factory().optionalOptions().stream().map(ConfigOption::key).collect(toSet());
    }

    static DynamicTableSource source(Context context) {
        return factory().createDynamicTableSource(context);
    }

    static DynamicTableSink sink(Context context) {
        return factory().createDynamicTableSink(context);
    }
}
