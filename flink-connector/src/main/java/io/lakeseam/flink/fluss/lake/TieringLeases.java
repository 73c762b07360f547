package io.lakeseam.flink.fluss.lake;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.table.TableName;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.rpc.messages.LakeTieringHeartbeatRequest;
import org.apache.fluss.rpc.messages.LakeTieringHeartbeatResponse;
import org.apache.fluss.rpc.messages.PbHeartbeatReqForTable;
import org.apache.fluss.rpc.messages.PbHeartbeatRespForTable;
import org.apache.fluss.rpc.messages.PbLakeTieringTableInfo;

/**
 * The heartbeat by which any tiering job gets tables from Fluss's coordinator. The coordinator
 * gives a table to one job at a time, and takes it back after two minutes without a heartbeat.
 */
@Internal
public final class TieringLeases implements AutoCloseable {
    private final FlussCluster cluster;

    public TieringLeases(StoreAddress address) {
        this.cluster = new FlussCluster(address);
    }

    /**
     * Renews some leases, and gives the others back.
     *
     * @param wantsATable whether to ask for the next table that is due
     */
    public Answer report(Map<TieringLease, TieringLease.State> leases, boolean wantsATable) {
        LakeTieringHeartbeatResponse response =
                cluster.call(
                        "ask for tables to tier",
                        fluss ->
                                fluss.coordinator()
                                        .lakeTieringHeartbeat(request(leases, wantsATable))
                                        .get());
        Set<Long> refused =
                response.getTieringTableRespsList().stream()
                        .filter(PbHeartbeatRespForTable::hasError)
                        .map(PbHeartbeatRespForTable::getTableId)
                        .collect(toSet());
        Set<TieringLease> lost = new HashSet<>(leases.keySet());
        lost.removeIf(lease -> !refused.contains(lease.tableId));
        return new Answer(lost, response.hasTieringTable() ? granted(response) : null);
    }

    private static LakeTieringHeartbeatRequest request(
            Map<TieringLease, TieringLease.State> leases, boolean wantsATable) {
        LakeTieringHeartbeatRequest request =
                new LakeTieringHeartbeatRequest().setRequestTable(wantsATable);
        leases.forEach(
                (lease, state) -> {
                    PbHeartbeatReqForTable table =
                            state == TieringLease.State.RUNNING
                                    ? request.addTieringTable()
                                    : state == TieringLease.State.FAILED
                                            ? request.addFailedTable()
                                            : request.addFinishedTable();
                    table.setTableId(lease.tableId)
                            .setTieringEpoch(lease.epoch)
                            .setCoordinatorEpoch(lease.coordinatorEpoch);
                    if (state == TieringLease.State.CUT_SHORT) {
                        request.addForceFinishedTable(lease.tableId);
                    }
                });
        return request;
    }

    private static TieringLease granted(LakeTieringHeartbeatResponse response) {
        PbLakeTieringTableInfo table = response.getTieringTable();
        return new TieringLease(
                new TableName(
                        table.getTablePath().getDatabaseName(),
                        table.getTablePath().getTableName()),
                table.getTableId(),
                table.getTieringEpoch(),
                response.getCoordinatorEpoch());
    }

    /** Renews one lease, and fails if the coordinator has taken it back. */
    public void renew(TieringLease lease) {
        if (!report(Map.of(lease, TieringLease.State.RUNNING), false).lost.isEmpty()) {
            throw unavailable(
                    null,
                    "Cannot go on tiering %s: it was dropped, or Fluss's coordinator has taken it back from this job. If it is still there, it gets another round.",
                    lease.table);
        }
    }

    /** Whether Fluss has a table of that name with tiering turned on. */
    public boolean isTiered(TableName table) {
        return cluster.find(table).filter(found -> found.config().isDataLakeEnabled()).isPresent();
    }

    @Override
    public void close() {
        cluster.close();
    }

    /** The coordinator's answer to a heartbeat. */
    public static final class Answer {
        /** The leases that were to be renewed, and that the coordinator has taken back. */
        public final Set<TieringLease> lost;

        public final @Nullable TieringLease granted;

        Answer(Set<TieringLease> lost, @Nullable TieringLease granted) {
            this.lost = lost;
            this.granted = granted;
        }
    }
}
