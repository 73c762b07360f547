package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.compat.Savepoint;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.commit.PaimonSinkState;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * How a sink goes on from a savepoint of Paimon's sink. The aggregator makes that sink's pending
 * commits, and the writers wait for those. Flink refuses state that no operator has the id of, so
 * the operators here also get the ids of Paimon's.
 */
final class PaimonTakeover implements Serializable {
    private static final long serialVersionUID = 1L;

    /** The ids of Paimon's operators in hexadecimal, by the name of the operator that gets each. */
    private final HashMap<String, String> claims = new HashMap<>();

    private final SinkTable table;
    private final PaimonSinkState committer;
    final long checkpoint;

    /** The last pending commit, if the table lacked it when the job was planned. Otherwise 0. */
    private final long awaited;

    private PaimonTakeover(WriteSpec spec, PaimonSinkState committer, long checkpoint)
            throws IOException {
        this.table = spec.table();
        this.committer = committer;
        this.checkpoint = checkpoint;
        long reached = PaimonSinkState.reached(table, committer.user);
        boolean accepted = CommitUser.accepts(spec, checkpoint);
        // A job that is drained makes its last commit under the greatest identifier.
        if (reached > checkpoint && !committer.isPending(reached) && !accepted) {
            throw stop(
                    "that sink has gone on to commit checkpoint "
                            + reached
                            + ", so its rows since would be written twice",
                    null);
        }
        this.awaited = reached < committer.lastChange() && !accepted ? committer.lastChange() : 0;
    }

    /** Null unless the job starts from a savepoint in which Paimon's sink wrote the table. */
    static @Nullable PaimonTakeover plan(WriteSpec spec, DataStream<?> input) {
        ReadableConfig job = input.getExecutionEnvironment().getConfiguration();
        Savepoint from =
                Savepoint.of(job, Thread.currentThread().getContextClassLoader()).orElse(null);
        // Beside a sink of Lakeseam's, Paimon's state is that of a write which is still handed
        // over.
        if (from == null || !from.operatorsWith(CommitUser.STATE_NAME).isEmpty()) {
            return null;
        }
        try {
            Map<OperatorID, PaimonSinkState> states = new HashMap<>();
            for (OperatorID operator : from.operatorsWith(PaimonSinkState.USER)) {
                states.put(operator, from.read(operator, PaimonSinkState::takeFrom));
            }
            OperatorID own = committerOf(spec.table(), from, states);
            if (own == null) {
                return null;
            }
            PaimonSinkState state = requireNonNull(states.remove(own));
            PaimonTakeover takeover = new PaimonTakeover(spec, state, from.checkpointId());
            states.values().removeIf(other -> !other.user.equals(state.user));
            takeover.claimWriters(from, states.keySet());
            takeover.claimCommitter(from, own, input);
            return takeover;
        } catch (LakeseamException e) {
            throw e;
        } catch (Exception e) {
            throw refuse(
                    e,
                    "Cannot write %s: the savepoint has state of Paimon's sink that cannot be read (%s). To go on with that sink, set sink.engine to 'official'.",
                    spec.table(),
                    Failures.reason(e));
        }
    }

    /**
     * Whether a job has Paimon's sink, or has moved from it. Flink keeps the names of the states
     * that an operator has taken over in each later checkpoint.
     */
    static boolean beganWithPaimon(Savepoint from) {
        List<OperatorID> paimons = from.operatorsWith(PaimonSinkState.USER);
        List<OperatorID> own = from.operatorsWith(CommitUser.STATE_NAME);
        return own.isEmpty() ? !paimons.isEmpty() : !Collections.disjoint(paimons, own);
    }

    /** The state does not name its table. A sink that has never written may be any table's. */
    private static @Nullable OperatorID committerOf(
            SinkTable table, Savepoint from, Map<OperatorID, PaimonSinkState> states)
            throws IOException {
        List<OperatorID> committers = new ArrayList<>(from.operatorsWith(PaimonSinkState.COMMITS));
        committers.retainAll(states.keySet());
        boolean alone =
                committers.size() == 1
                        && states.values().stream()
                                .noneMatch(state -> state.namesAnotherTable(table));
        List<OperatorID> own = new ArrayList<>();
        for (OperatorID operator : committers) {
            PaimonSinkState state = requireNonNull(states.get(operator));
            if (PaimonSinkState.reached(table, state.user) > 0
                    || state.hasFilesIn(table)
                    || (alone && state.lastChange() == 0)) {
                own.add(operator);
            }
        }
        if (own.size() > 1) {
            throw refuse(
                    "Cannot take over the write of %s from Paimon's sink: the savepoint has %d sinks of that table, which cannot be told apart. Set sink.engine to 'official'.",
                    table, own.size());
        }
        return own.isEmpty() ? null : own.get(0);
    }

    private void claimWriters(Savepoint from, Set<OperatorID> operators) {
        List<OperatorID> writers = from.operatorsWith(PaimonSinkState.BUCKETS);
        for (OperatorID operator : operators) {
            claims.put(
                    writers.contains(operator) ? SinkTopology.WRITE : SinkTopology.ASSIGN,
                    operator.toHexString());
        }
    }

    /**
     * A committer that was chained to its one writer has that writer's maximum parallelism, which
     * the aggregator cannot have. The bundler then takes the state, if it is alone too: Flink takes
     * no checkpoint of union state once some of its subtasks have finished.
     */
    private void claimCommitter(Savepoint from, OperatorID operator, DataStream<?> input) {
        int max = from.maxParallelism(operator);
        if (max == 1) {
            claims.put(SinkTopology.AGGREGATE, operator.toHexString());
        } else if (input.getParallelism() == 1 && from.keysFit(max)) {
            claims.put(SinkTopology.BUNDLE, operator.toHexString());
        } else if (!input.getExecutionEnvironment()
                .getConfiguration()
                .get(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE)) {
            throw refuse(
                    "Cannot take over the write of %s from Paimon's sink, which had one writer: Flink cannot give its committer's state to any operator here. Restore with --allowNonRestoredState. The pending commits are made all the same.",
                    table);
        }
    }

    /** The id whose state one of the sink's operators gets, if any. */
    Optional<String> claimOf(String operator) {
        return Optional.ofNullable(claims.get(operator));
    }

    /**
     * Is the same for each job that goes on from this savepoint, so that a second one is stopped.
     */
    String lineage() {
        return committer.user + "/" + checkpoint;
    }

    private LakeseamException stop(String cause, @Nullable Exception error) {
        return refuse(
                error,
                "Cannot take over the write of %s from checkpoint %d of Paimon's sink: %s. Stop that job with a savepoint, and restore that one. To go on from this one all the same, without its pending commits, set 'sink.accept-restore-from' = '%2$d'.",
                table,
                checkpoint,
                cause);
    }

    void commitPending() throws Exception {
        try {
            if (awaited > 0) {
                committer.commit(table);
            }
        } catch (RuntimeException e) {
            if (ErrorTexts.isCommitOfDeletedFiles(e) || ErrorTexts.isCommitConflict(e)) {
                throw stop(
                        "the files of its pending commits are gone, are in the table already, or have been compacted by another job",
                        e);
            }
            throw e;
        }
    }

    boolean hasLanded() {
        return awaited == 0 || PaimonSinkState.reached(table, committer.user) >= awaited;
    }
}
