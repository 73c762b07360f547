package io.lakeseam.flink.fluss;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.concurrent.SharedResources;
import io.lakeseam.flink.config.StoreAddress;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.FlinkUserCodeClassLoader;
import org.apache.fluss.client.ConnectionFactory;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.client.utils.ClientUtils;
import org.apache.fluss.config.ConfigOptions;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.exception.FlussRuntimeException;

/**
 * Shares one connection among all users of the same options in this JVM.
 *
 * <p>Closing a Fluss connection blocks for two seconds, and opening one resets Fluss's static file
 * system registry. So an unused connection lingers for the next query, and closes in the
 * background.
 */
@Internal
public final class FlussConnections {
    private static final AtomicBoolean REHEARSED = new AtomicBoolean();
    private static final SharedResources<FlussClient> OPEN =
            new SharedResources<>(Duration.ofSeconds(10));

    private FlussConnections() {}

    static SharedResources<FlussClient>.Shared acquire(StoreAddress address) {
        return OPEN.acquire(
                Map.copyOf(address.flussOptions()), () -> new FlussClient(connect(address)));
    }

    /** Closes the unused connections now. A class loader must do this before it goes away. */
    public static void closeUnused() {
        OPEN.closeUnused();
    }

    /** Opens a connection that nobody shares. */
    static FlussConnection connect(StoreAddress address) throws IOException {
        Configuration configuration = Configuration.fromMap(address.flussOptions());
        probe(configuration.get(ConfigOptions.BOOTSTRAP_SERVERS), address.timeout());
        if (FlussConnection.class.getClassLoader() instanceof FlinkUserCodeClassLoader
                && !REHEARSED.getAndSet(true)) {
            rehearseClosing(address);
        }
        return (FlussConnection) ConnectionFactory.createConnection(configuration);
    }

    /**
     * Opens and closes a spare connection, to load the classes that closing needs. A JobManager
     * closes a job's class loader first, and the real close would then fail and leak threads.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The real connection reports any failure.
    private static void rehearseClosing(StoreAddress address) {
        Deadline.start(
                () -> {
                    try (FlussConnection spare = connect(address)) {
                        return spare.getAdmin()
                                .getServerNodes()
                                .get(address.timeout().toMillis(), TimeUnit.MILLISECONDS);
                    }
                });
    }

    /** Fluss leaks its network threads when it fails to connect, so first see that one listens. */
    private static void probe(List<String> servers, Duration timeout) throws IOException {
        IOException failure = new IOException("no bootstrap server is given");
        List<InetSocketAddress> addresses;
        try {
            addresses = ClientUtils.parseAndValidateAddresses(servers);
        } catch (FlussRuntimeException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
        for (InetSocketAddress server : addresses) {
            try (Socket socket = new Socket()) {
                socket.connect(
                        server, (int) Math.max(1, timeout.toMillis() / (addresses.size() + 1)));
                return;
            } catch (IOException e) {
                failure = e;
            }
        }
        throw failure;
    }
}
