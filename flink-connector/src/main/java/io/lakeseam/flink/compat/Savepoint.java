package io.lakeseam.flink.compat;

import static java.util.stream.Collectors.toList;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.OperatorStateStore;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.DefaultOperatorStateBackendBuilder;
import org.apache.flink.runtime.state.OperatorStateBackend;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;
import org.apache.flink.util.function.FunctionWithException;
import org.slf4j.LoggerFactory;

/** The savepoint or checkpoint that a job is about to start from, as its planning sees it. */
@Internal
public final class Savepoint {
    /** A source coordinator writes its own version, the enumerator's, and the state's length. */
    private static final int HEADER_BYTES = 3 * Integer.BYTES;

    private final CheckpointMetadata metadata;
    private final ClassLoader loader;

    private Savepoint(CheckpointMetadata metadata, ClassLoader loader) {
        this.metadata = metadata;
        this.loader = loader;
    }

    /**
     * Empty if the job starts afresh, or if only the cluster can reach the savepoint. Flink then
     * refuses any state that the job has no operator for.
     */
    public static Optional<Savepoint> of(ReadableConfig job, ClassLoader loader) {
        String path = job.getOptional(StateRecoveryOptions.SAVEPOINT_PATH).orElse(null);
        if (path == null) {
            return Optional.empty();
        }
        try (DataInputStream in =
                new DataInputStream(
                        AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path)
                                .getMetadataHandle()
                                .openInputStream())) {
            return Optional.of(
                    new Savepoint(Checkpoints.loadCheckpointMetadata(in, loader, path), loader));
        } catch (IOException | RuntimeException e) {
            LoggerFactory.getLogger(Savepoint.class)
                    .warn(
                            "Cannot read the savepoint while planning. That matters only if an official connector wrote it.",
                            e);
            return Optional.empty();
        }
    }

    public long checkpointId() {
        return metadata.getCheckpointId();
    }

    /** The version and the state of each source's enumerator. */
    public List<Map.Entry<Integer, byte[]>> enumeratorStates() {
        List<Map.Entry<Integer, byte[]>> states = new ArrayList<>();
        for (OperatorState operator : metadata.getOperatorStates()) {
            ByteStreamStateHandle coordinator = operator.getCoordinatorState();
            byte[] bytes = coordinator == null ? new byte[0] : coordinator.getData();
            ByteBuffer header = ByteBuffer.wrap(bytes);
            if (bytes.length >= HEADER_BYTES
                    && header.getInt(2 * Integer.BYTES) == bytes.length - HEADER_BYTES) {
                states.add(
                        Map.entry(
                                header.getInt(Integer.BYTES),
                                Arrays.copyOfRange(bytes, HEADER_BYTES, bytes.length)));
            }
        }
        return states;
    }

    /** The operators that have an operator state of this name. */
    public List<OperatorID> operatorsWith(String state) {
        return metadata.getOperatorStates().stream()
                .filter(
                        operator ->
                                handles(operator).stream()
                                        .anyMatch(
                                                handle ->
                                                        handle.getStateNameToPartitionOffsets()
                                                                .containsKey(state)))
                .map(OperatorState::getOperatorID)
                .collect(toList());
    }

    private static List<OperatorStateHandle> handles(OperatorState operator) {
        return operator.getStates().stream()
                .flatMap(subtask -> subtask.getManagedOperatorState().stream())
                .collect(toList());
    }

    private OperatorState operator(OperatorID id) {
        return metadata.getOperatorStates().stream()
                .filter(state -> state.getOperatorID().equals(id))
                .findAny()
                .orElseThrow();
    }

    /** Flink gives an operator's state only to a task that can have this maximum parallelism. */
    public int maxParallelism(OperatorID id) {
        return operator(id).getMaxParallelism();
    }

    /** Whether all state that is split by key has this maximum parallelism. */
    public boolean keysFit(int maxParallelism) {
        return metadata.getOperatorStates().stream()
                .filter(
                        operator ->
                                operator.getStates().stream()
                                        .anyMatch(
                                                subtask ->
                                                        subtask.getManagedKeyedState().hasState()))
                .allMatch(operator -> operator.getMaxParallelism() == maxParallelism);
    }

    /** Shows a function the operator state of all of an operator's subtasks. */
    public <T> T read(OperatorID id, FunctionWithException<OperatorStateStore, T, Exception> reader)
            throws Exception {
        try (CloseableRegistry streams = new CloseableRegistry();
                OperatorStateBackend states =
                        new DefaultOperatorStateBackendBuilder(
                                        loader,
                                        new ExecutionConfig(),
                                        false,
                                        handles(operator(id)),
                                        streams)
                                .build()) {
            return reader.apply(states);
        }
    }
}
