package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.source.StartupMode;
import java.io.Serializable;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;

/** The options of a read, parsed and checked against each other. */
@Internal
public final class ScanSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    public final TableLocation table;

    /** Names the context to read up to. Null to capture one when the job starts. */
    public final @Nullable String context;

    public final @Nullable String afterContext;
    public final StartupMode startup;
    public final long startupMillis;

    /** Whether the read goes on along the log after the context, for ever. */
    public final boolean follows;

    public final Engine engine;

    /** Null unless it is set. The reader then takes what its TaskManager has free. */
    public final @Nullable Long memory;

    public final Duration discoveryInterval;
    public final Duration leaseDuration;

    /** Whether a stream gives the changes since its KV snapshots one by one, and folds none. */
    public final boolean replaysKv;

    /** Whether a stream is interchangeable with Fluss's source. Null unless it is set. */
    public final @Nullable Boolean flussCompatible;

    public final SqlScanSettings sql;

    public static ScanSettings parse(Map<String, String> options, Session session) {
        return parse(options, session, OptionScope.SCAN);
    }

    static ScanSettings parse(Map<String, String> options, Session session, OptionScope... scopes) {
        return new ScanSettings(TableLocation.parse(options, session, scopes), options, session);
    }

    private ScanSettings(TableLocation table, Map<String, String> options, Session session) {
        OptionParser parser = new OptionParser(table, options);
        Optional<Long> start = parser.findTime(LakeseamOptions.STARTUP_TIMESTAMP, session.zone);
        Optional<LakeseamOptions.BoundedMode> bounded = parser.find(LakeseamOptions.BOUNDED_MODE);
        Optional<Long> end = parser.findTime(LakeseamOptions.BOUNDED_TIMESTAMP, session.zone);
        end.ifPresent(millis -> Times.checkPast(table, millis));
        // A start includes its time, so an end must not, or adjoining ranges would share rows.
        this.table = end.map(millis -> table.at(millis - 1)).orElse(table);
        OptionalLong asOf = this.table.time();
        asOf.ifPresent(millis -> Times.checkPast(table, millis));
        this.context = parser.find(LakeseamOptions.CONTEXT).orElse(null);
        this.afterContext = parser.find(LakeseamOptions.AFTER_CONTEXT).orElse(null);
        this.startup = parser.get(LakeseamOptions.STARTUP_MODE);
        this.startupMillis = start.orElse(0L);
        this.follows =
                bounded.map(LakeseamOptions.BoundedMode.UNBOUNDED::equals)
                        .orElse(session.streaming && context == null && asOf.isEmpty());
        this.engine = parser.ownEngine(LakeseamOptions.SCAN_ENGINE);
        this.memory =
                parser.find(LakeseamOptions.SCAN_MEMORY).map(MemorySize::getBytes).orElse(null);
        this.discoveryInterval = parser.get(LakeseamOptions.DISCOVERY_INTERVAL);
        this.leaseDuration = parser.get(LakeseamOptions.LEASE_DURATION);
        this.replaysKv =
                parser.get(LakeseamOptions.KV_REPLAY)
                        && follows
                        && context == null
                        && asOf.isEmpty();
        this.flussCompatible = parser.find(LakeseamOptions.FLUSS_COMPATIBLE).orElse(null);
        this.sql = new SqlScanSettings(parser);
        refuseIf(
                start.isPresent() != (startup == StartupMode.TIMESTAMP),
                "sets only one of scan.startup.mode 'timestamp' and scan.startup.timestamp. Set both, or neither");
        refuseIf(
                afterContext != null && startup != StartupMode.FULL,
                "sets both scan.after-context and scan.startup.mode, and each says where to start. Remove one");
        refuseIf(
                afterContext != null && context != null && follows,
                "reads from scan.after-context up to scan.context, so it cannot be unbounded. Remove scan.context or scan.bounded.mode");
        refuseIf(
                context != null && table.choosesSnapshot(),
                "sets scan.context and also chooses a snapshot. Remove one");
        refuseIf(
                end.isPresent()
                        != bounded.equals(Optional.of(LakeseamOptions.BoundedMode.TIMESTAMP)),
                "sets only one of scan.bounded.mode 'timestamp' and scan.bounded.timestamp. Set both, or neither");
        refuseIf(
                end.isPresent() && (context != null || table.choosesSnapshot()),
                "sets scan.bounded.timestamp and also a context, a time or a snapshot, and each says where to end. Remove one");
        refuseIf(
                asOf.isPresent() && startup == StartupMode.LATEST,
                "starts at the log's end, but ends at a past time. Remove scan.startup.mode");
        refuseIf(
                asOf.isPresent() && isLogOnly() && follows,
                "reads its changes up to a time, so it cannot be unbounded. Remove scan.bounded.mode");
        refuseIf(
                asOf.isPresent() && startupMillis > asOf.getAsLong() + 1,
                "ends before its scan.startup.timestamp. Swap the two times");
    }

    private void refuseIf(boolean conflict, String problemAndRemedy) {
        if (conflict) {
            throw refuse("%s %s.", table, problemAndRemedy);
        }
    }

    /** The last time whose changes a read of a Fluss table has, if an option gives one. */
    public OptionalLong asOf() {
        return table.time();
    }

    /** Whether the read gives the log's records from some offset, and not the table's rows. */
    public boolean isLogOnly() {
        return afterContext != null || startup != StartupMode.FULL;
    }
}
