package io.lakeseam.flink.fluss.log;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.fluss.FlussTable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.fluss.client.metrics.ScannerMetricGroup;
import org.apache.fluss.flink.metrics.FlinkMetricRegistry;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.metrics.registry.MetricRegistry;
import org.apache.fluss.metrics.registry.NOPMetricRegistry;
import org.apache.fluss.rpc.metrics.ClientMetricGroup;

/**
 * The metrics of Fluss's own scanner, under the names that its connector gives them, so that a
 * dashboard goes on working. The polls of one table in one reader share them.
 */
@Internal
public final class ScannerMetrics {
    private final Supplier<MetricRegistry> registry;
    private final Map<TablePath, ScannerMetricGroup> tables = new ConcurrentHashMap<>();

    private ScannerMetrics(Supplier<MetricRegistry> registry) {
        this.registry = registry;
    }

    /** Reports through Fluss's connector, and so not at all with the bare client. */
    public static ScannerMetrics of(MetricGroup operator) {
        return Dependencies.hasFlussConnector()
                ? new ScannerMetrics(() -> Bridge.to(operator))
                : unreported();
    }

    /** For polls outside a reader. */
    public static ScannerMetrics unreported() {
        return new ScannerMetrics(() -> NOPMetricRegistry.INSTANCE);
    }

    ScannerMetricGroup group(FlussTable table) {
        return tables.computeIfAbsent(
                table.path(),
                path ->
                        new ScannerMetricGroup(
                                new ClientMetricGroup(registry.get(), table.scanner().clientId),
                                path));
    }

    /** Loaded only where Fluss's connector is. */
    private static final class Bridge {
        static MetricRegistry to(MetricGroup operator) {
            return new FlinkMetricRegistry(operator);
        }
    }
}
