package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.table.RowForm;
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

    /** The stored table, whose name has no suffix of a {@link #form}. */
    public final TableLocation table;

    public final RowForm form;

    /** The name under which the job's target keeps how far it has read, if any. */
    public final @Nullable String bookmark;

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

    public final boolean ignoresBackfills;

    public final SqlScanSettings sql;

    public static ScanSettings parse(Map<String, String> options, Session session) {
        return parse(options, session, OptionScope.SCAN);
    }

    static ScanSettings parse(Map<String, String> options, Session session, OptionScope... scopes) {
        return new ScanSettings(TableLocation.parse(options, session, scopes), options, session);
    }

    private ScanSettings(TableLocation named, Map<String, String> options, Session session) {
        this.form = named.store().servers().isEmpty() ? RowForm.ROWS : RowForm.of(named.name());
        TableLocation table = named.named(form.base(named.name()));
        OptionParser parser = new OptionParser(named, options);
        this.bookmark = parser.find(LakeseamOptions.BOOKMARK).orElse(null);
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
        this.ignoresBackfills = parser.get(LakeseamOptions.IGNORE_BACKFILLS);
        this.sql = new SqlScanSettings(parser);
        if (bookmark != null) {
            checkBookmark(bookmark, session);
        }
        if (form == RowForm.CHANGELOG && follows) {
            throw unsupported(
                    "a virtual table",
                    "Only Fluss's connector follows %s for ever. Use that, or give the read an end.",
                    named);
        }
        refuseIf(
                form == RowForm.CHANGES && follows,
                "has no net changes in a range without an end. Read $changes in a batch job, or stream the table itself");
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

    private void checkBookmark(String name, Session session) {
        refuseIf(
                name.isBlank() || !name.equals(name.strip()),
                "has a scan.bookmark that is empty, or has blanks around it. Give it a name such as 'nightly'");
        refuseIf(
                follows || (session.sql && session.streaming),
                "has a scan.bookmark in a stream, which keeps its place in checkpoints. Remove it, or set execution.runtime-mode to BATCH");
        refuseIf(
                isLogOnly() || context != null || table.choosesSnapshot(),
                "sets scan.bookmark and also a context, a time, a snapshot or scan.startup.mode, and each says what to read. Remove one");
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

    /** Whether the read gives the table's rows as they are, with no range and no bookmark. */
    public boolean readsWholeTable() {
        return !isLogOnly() && form == RowForm.ROWS && bookmark == null;
    }
}
