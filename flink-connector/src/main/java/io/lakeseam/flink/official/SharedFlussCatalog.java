package io.lakeseam.flink.official;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.fluss.FlussClient;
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
import org.apache.flink.types.Either;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.flink.catalog.FlinkCatalog;
import org.apache.fluss.flink.catalog.FlinkTableFactory;
import org.apache.fluss.flink.lake.LakeFlinkCatalog;
import org.apache.fluss.metadata.TableInfo;

/**
 * Fluss's catalog on Lakeseam's shared connection, with a deadline for each call. It is never given
 * the credentials, so it cannot copy them into a description.
 *
 * <p>This is the only class that needs the jar of Fluss's connector.
 */
final class SharedFlussCatalog extends FlinkCatalog {
    private static final Set<String> LOOK_UPS =
            Set.of("databaseExists", "tableExists", "getTableInfo");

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
     * repeated. A look-up, of which planning makes many, is first tried without that.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The admin client's caller takes the future.
    private static @Nullable Object ask(
            StoreAddress address, String method, Forwarding.Call<Admin> call) throws Exception {
        try (FlussCluster cluster = new FlussCluster(address)) {
            Either<Object, Admin> reached =
                    cluster.call("reach Fluss for " + method, fluss -> reach(fluss, method, call));
            if (reached.isLeft()) {
                if (reached.left() instanceof TableInfo) {
                    cluster.noteLookUp((TableInfo) reached.left());
                }
                return CompletableFuture.completedFuture(reached.left());
            }
            Object answer = call.on(reached.right());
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

    /** The answer of a look-up that has succeeded, or else a client whose server answers. */
    private static Either<Object, Admin> reach(
            FlussClient fluss, String method, Forwarding.Call<Admin> call) throws Exception {
        if (LOOK_UPS.contains(method)) {
            CompletableFuture<?> answer =
                    (CompletableFuture<?>) requireNonNull(call.on(fluss.getAdmin()));
            if (answer.handle((result, error) -> error == null).get()) {
                return Either.Left(answer.get());
            }
        }
        fluss.metadata(null, null);
        return Either.Right(fluss.getAdmin());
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
