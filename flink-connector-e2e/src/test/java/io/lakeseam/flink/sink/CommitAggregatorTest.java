package io.lakeseam.flink.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The identifier, the watermark and the commit user that each commit gets. */
class CommitAggregatorTest {
    private static final Map<String, String> EVERY_COMMIT =
            Map.of("commit.force-create-snapshot", "true");

    @TempDir private Path warehouse;

    @BeforeEach
    void create() throws Exception {
        Operators.createTable(warehouse, 1);
    }

    private static Snapshot commit(
            Operators sink,
            TableCommitter committer,
            OneInputStreamOperatorTestHarness<?, CommittableMessage<Commit>> aggregator)
            throws Exception {
        committer.commit(Operators.commitOf(aggregator));
        return sink.table.latestSnapshot().orElseThrow();
    }

    @Test
    void eachBarrierMakesOneCommitAndTheEndOneMore() throws Exception {
        try (Operators sink = new Operators(warehouse, true, EVERY_COMMIT)) {
            OneInputStreamOperatorTestHarness<?, CommittableMessage<Commit>> aggregator =
                    sink.aggregator(null);
            TableCommitter committer = sink.committer(0);
            for (long checkpoint : List.of(1, 2, 5)) {
                aggregator.processWatermark(10 * checkpoint);
                aggregator.prepareSnapshotPreBarrier(checkpoint);
                assertThat(commit(sink, committer, aggregator))
                        .extracting(Snapshot::commitIdentifier, Snapshot::watermark)
                        .containsExactly(checkpoint, 10 * checkpoint);
            }

            aggregator.processWatermark(Long.MAX_VALUE);
            aggregator.endInput();
            aggregator.prepareSnapshotPreBarrier(6);

            assertThat(commit(sink, committer, aggregator))
                    .extracting(Snapshot::commitIdentifier, Snapshot::watermark)
                    .containsExactly(6L, 50L);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anotherJobKeepsTheCommitUserUnlessItAcceptsTheRestore(boolean accepts) throws Exception {
        OperatorSubtaskState state;
        String user;
        try (Operators sink = new Operators(warehouse, true, EVERY_COMMIT)) {
            OneInputStreamOperatorTestHarness<?, CommittableMessage<Commit>> aggregator =
                    sink.aggregator(null);
            aggregator.prepareSnapshotPreBarrier(3);
            state = aggregator.snapshot(3, 0);
            user = commit(sink, sink.committer(0), aggregator).commitUser();
        }
        try (Operators sink =
                new Operators(
                        warehouse, true, Map.of("sink.accept-restore-from", accepts ? "3" : "2"))) {
            CommitAggregator restored = (CommitAggregator) sink.aggregator(state).getOperator();

            assertThat(restored.user().restoredFrom()).isEqualTo(3);
            assertThat(restored.user().name().equals(user)).isEqualTo(!accepts);
        }
    }

    @Test
    void aCheckpointWhoseBarriersWereNotAlignedIsRefused() throws Exception {
        try (Operators sink = new Operators(warehouse, false, Map.of())) {
            OperatorSubtaskState state = sink.aggregator(null).snapshot(1, 0);

            assertThatThrownBy(() -> sink.aggregator(state))
                    .hasMessageContainingAll("shop.t", "did not align");
        }
    }
}
