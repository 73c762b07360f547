package io.lakeseam.flink.source.enumerator;

import static io.lakeseam.flink.source.split.FakeSplit.bounded;
import static io.lakeseam.flink.source.split.FakeSplit.log;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.source.split.FakeSplit;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** When the enumerator plans, what it checkpoints, and how long it keeps its lease. */
class LakeseamEnumeratorTest {
    private final JobContext context = new JobContext(1);
    private final FakeSplitter splitter = new FakeSplitter(bounded("a", 2), bounded("b", 1));

    private LakeseamEnumerator<FakeSplit> start(
            FakeSplitter using, EnumeratorState<FakeSplit> state) {
        LakeseamEnumerator<FakeSplit> enumerator =
                new LakeseamEnumerator<>(
                        context, FakeSplit.TRANSPORT, (job, lease) -> using, state);
        enumerator.start();
        return enumerator;
    }

    private static void request(LakeseamEnumerator<FakeSplit> enumerator, int times) {
        IntStream.range(0, times).forEach(i -> enumerator.handleSplitRequest(0, null));
    }

    @Test
    void aRestoreGoesOnWithThePendingSplitsAndPlansNothing() {
        LakeseamEnumerator<FakeSplit> first = start(splitter, null);
        request(first, 1);
        request(start(splitter, first.snapshotState(1)), 2);
        assertThat(context.assigned(0)).containsExactly("a", "b");
        assertThat(context.hasEnded(0)).isTrue();
        assertThat(splitter.plans).isOne();
    }

    @Test
    void aSplitThatWasSentInPiecesComesBackWhole() {
        LakeseamEnumerator<FakeSplit> enumerator =
                start(new FakeSplitter(bounded("large", 2 << 20)), null);
        request(enumerator, 1);
        assertThat(context.assigned(0)).hasSizeGreaterThan(1).containsOnly("large");
        enumerator.addSplitsBack(context.getSplitAssignments().get(0).getAssignedSplits(), 0);
        assertThat(enumerator.snapshotState(1).pending)
                .map(FakeSplit::bytes)
                .containsExactly(2L << 20);
    }

    @Test
    void stateThatCannotBeReadFailsTheStartAndGivesNoSplit() throws Exception {
        EnumeratorState<FakeSplit> foreign =
                EnumeratorState.refusingForeign(
                                new EnumeratorState.Serializer<FakeSplit>(null), "shop.t")
                        .deserialize(2, new byte[4]);
        LakeseamEnumerator<FakeSplit> enumerator =
                new LakeseamEnumerator<>(
                        context, FakeSplit.TRANSPORT, (job, lease) -> splitter, foreign);
        assertThatThrownBy(enumerator::start)
                .hasMessageContainingAll("shop.t", "another connector", "scan.engine");
        request(enumerator, 1);
        assertThat(context.assigned(0)).isEmpty();
        assertThat(context.hasEnded(0)).isFalse();
        assertThatThrownBy(() -> enumerator.snapshotState(1))
                .isInstanceOf(IllegalStateException.class);
    }

    @Test
    void thePlanWaitsForADynamicFilterButNotPastACheckpoint() {
        splitter.awaitsDynamicFilter = true;
        LakeseamEnumerator<FakeSplit> enumerator = start(splitter, null);
        assertThat(splitter.plans).isZero();
        assertThat(enumerator.snapshotState(1).pending).hasSize(2);
    }

    @Test
    void anotherFilterIsRefusedWhileHistoryIsLeft() {
        EnumeratorState<FakeSplit> state = start(splitter, null).snapshotState(1);
        splitter.filter = "b";
        assertThatThrownBy(() -> start(splitter, state))
                .hasMessageContainingAll("shop.t", "WHERE", "scan.uid");
    }

    @Test
    void anotherFilterIsTakenOnceTheHistoryHasBeenRead() {
        LakeseamEnumerator<FakeSplit> first = start(splitter, null);
        request(first, 3);
        EnumeratorState<FakeSplit> state = first.snapshotState(1);
        splitter.filter = "b";
        assertThatCode(() -> start(splitter, state)).doesNotThrowAnyException();
    }

    @Test
    void theLeaseEndsWithTheFirstCompleteCheckpointAfterTheHistory() {
        LakeseamEnumerator<FakeSplit> enumerator = start(splitter, null);
        enumerator.snapshotState(1);
        request(enumerator, 3);
        enumerator.snapshotState(2);
        enumerator.notifyCheckpointComplete(1);
        assertThat(splitter.releases).isZero();
        enumerator.notifyCheckpointComplete(2);
        enumerator.notifyCheckpointComplete(3);
        assertThat(splitter.releases).isOne();
    }

    @Test
    void aReaderThatFailsKeepsTheLeaseAlive() {
        LakeseamEnumerator<FakeSplit> enumerator = start(splitter, null);
        request(enumerator, 3);
        enumerator.snapshotState(1);
        enumerator.addSplitsBack(List.copyOf(splitter.splits), 0);
        enumerator.notifyCheckpointComplete(1);
        assertThat(splitter.releases).isZero();
    }

    @Test
    void closingEndsTheLeaseUnlessACheckpointNeedsIt() {
        LakeseamEnumerator<FakeSplit> checkpointed = start(splitter, null);
        checkpointed.snapshotState(1);
        checkpointed.close();
        assertThat(splitter.releases).isZero();
        start(splitter, null).close();
        assertThat(splitter.releases).isOne();
    }

    @Test
    void aNewPartitionIsAssignedOnceHoweverOftenItIsFound() {
        FakeSplitter following = new FakeSplitter(log("old"));
        LakeseamEnumerator<FakeSplit> enumerator = start(following, null);
        request(enumerator, 2);
        following.partitions.put(5L, List.of(log("new")));
        context.triggerAllActions();
        request(enumerator, 1);
        context.triggerAllActions();
        assertThat(context.assigned(0)).containsExactly("old", "new");
        assertThat(enumerator.snapshotState(1).partitions).containsExactly(5L);
    }
}
