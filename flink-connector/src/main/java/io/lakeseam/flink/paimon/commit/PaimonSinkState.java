package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.OperatorStateStore;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.util.CollectionUtil;
import org.apache.paimon.Snapshot;
import org.apache.paimon.flink.VersionedSerializerWrapper;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.manifest.ManifestCommittableSerializer;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.utils.SerializationUtils;

/**
 * What one operator of Paimon's own sink has in a checkpoint: its commit user, and the committer's
 * pending commits or the buckets that a writer has yet to compact.
 */
@Internal
public final class PaimonSinkState implements Serializable {
    private static final long serialVersionUID = 1L;

    public static final String USER = "commit_user_state";
    public static final String COMMITS = "streaming_committer_raw_states";
    public static final String BUCKETS = "paimon_store_sink_write_state";

    /** Empty if the operator has no state of Paimon's. */
    public final String user;

    /** The pending commits as Paimon wrote them, oldest first. */
    private final byte[][] commits;

    /** By the name of their table. They do not travel. */
    private final transient Map<String, Set<BucketId>> owed = new HashMap<>();

    /** Takes the state out of a store, so that no later checkpoint has it. */
    public static PaimonSinkState takeFrom(OperatorStateStore store) throws Exception {
        return new PaimonSinkState(store);
    }

    private PaimonSinkState(OperatorStateStore store) throws Exception {
        Set<String> names = Set.copyOf(store.getRegisteredStateNames());
        List<String> users =
                names.contains(USER)
                        ? take(
                                store.getUnionListState(
                                        new ListStateDescriptor<>(USER, StringSerializer.INSTANCE)))
                        : List.of();
        this.user = users.isEmpty() ? "" : users.get(0);
        this.commits =
                names.contains(COMMITS)
                        ? take(store.getListState(
                                        new ListStateDescriptor<>(
                                                COMMITS, BytePrimitiveArraySerializer.INSTANCE)))
                                .toArray(new byte[0][])
                        : new byte[0][];
        if (names.contains(BUCKETS)) {
            for (Tuple5<String, String, byte[], Integer, byte[]> entry :
                    take(store.getUnionListState(buckets()))) {
                owed.computeIfAbsent(entry.f0, table -> new HashSet<>())
                        .add(
                                new BucketId(
                                        SerializationUtils.deserializeBinaryRow(entry.f2),
                                        entry.f3));
            }
        }
    }

    private static <T> List<T> take(ListState<T> state) throws Exception {
        List<T> values = CollectionUtil.iterableToList(state.get());
        state.clear();
        return values;
    }

    /** The table's name, the writer's kind, the partition, the bucket and a value. */
    @SuppressWarnings("unchecked")
    private static ListStateDescriptor<Tuple5<String, String, byte[], Integer, byte[]>> buckets() {
        TypeSerializer<?> text = StringSerializer.INSTANCE;
        TypeSerializer<?> bytes = BytePrimitiveArraySerializer.INSTANCE;
        return new ListStateDescriptor<>(
                BUCKETS,
                new TupleSerializer<>(
                        (Class<Tuple5<String, String, byte[], Integer, byte[]>>)
                                (Class<?>) Tuple5.class,
                        new TypeSerializer<?>[] {
                            text, text, bytes, IntSerializer.INSTANCE, bytes
                        }));
    }

    private static FileChanges changes(ManifestCommittable commit) {
        return new FileChanges(
                commit.fileCommittables().stream()
                        .filter(message -> !((CommitMessageImpl) message).isEmpty())
                        .collect(toList()));
    }

    private List<ManifestCommittable> pending() throws IOException {
        List<ManifestCommittable> pending = new ArrayList<>();
        for (byte[] bytes : commits) {
            pending.add(
                    SimpleVersionedSerialization.readVersionAndDeSerialize(
                            new VersionedSerializerWrapper<>(new ManifestCommittableSerializer()),
                            bytes));
        }
        return pending;
    }

    private List<ManifestCommittable> withChanges() throws IOException {
        return pending().stream().filter(commit -> !changes(commit).isEmpty()).collect(toList());
    }

    /** The identifier of the last pending commit that changes the table, or 0 if there is none. */
    public long lastChange() throws IOException {
        return withChanges().stream().mapToLong(ManifestCommittable::identifier).max().orElse(0);
    }

    public boolean isPending(long identifier) throws IOException {
        return pending().stream().anyMatch(commit -> commit.identifier() == identifier);
    }

    /** Whether the pending commits have rows, whose files are in this table's folder. */
    public boolean hasFilesIn(SinkTable table) throws IOException {
        for (ManifestCommittable commit : pending()) {
            if (changes(commit).newRows() > 0) {
                return TableChecks.areWhole(table, changes(commit).appends());
            }
        }
        return false;
    }

    public Set<BucketId> owedCompactions(SinkTable table) {
        return owed.getOrDefault(table.unwrap().name(), Set.of());
    }

    public boolean namesAnotherTable(SinkTable table) {
        return !Set.of(table.unwrap().name()).containsAll(owed.keySet());
    }

    /** The newest identifier that a user has committed, or 0 if it has no snapshot. */
    public static long reached(SinkTable table, String user) {
        return table.unwrap()
                .snapshotManager()
                .latestSnapshotOfUser(user)
                .map(Snapshot::commitIdentifier)
                .orElse(0L);
    }

    /** Makes the pending commits that the table lacks, as Paimon's sink would on a restore. */
    public void commit(SinkTable table) throws Exception {
        try (TableCommitImpl paimon = table.forCommits().newCommit(user)) {
            paimon.filterAndCommitMultiple(withChanges(), true);
        }
    }
}
