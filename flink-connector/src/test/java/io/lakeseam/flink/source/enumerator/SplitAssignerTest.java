package io.lakeseam.flink.source.enumerator;

import static io.lakeseam.flink.source.split.FakeSplit.bounded;
import static io.lakeseam.flink.source.split.FakeSplit.log;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.source.split.FakeSplit;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which reader gets which split, and when. */
class SplitAssignerTest {
    private final JobContext context = new JobContext(2);

    private SplitAssigner<FakeSplit> assigner(FakeSplitter splitter, int... requests) {
        SplitAssigner<FakeSplit> assigner =
                new SplitAssigner<>(context, FakeSplit.TRANSPORT, splitter);
        assigner.add(splitter.splits);
        IntStream.of(requests).forEach(assigner::request);
        return assigner;
    }

    @Test
    void eachRequestGetsTheLargestSplitThatIsLeft() {
        SplitAssigner<FakeSplit> assigner =
                assigner(
                        new FakeSplitter(
                                bounded("small", 1), bounded("large", 9), bounded("middle", 5)),
                        1,
                        1);
        assertThat(context.assigned(1)).containsExactly("large", "middle");
        assertThat(context.assigned(0)).isEmpty();
        assertThat(assigner.unassigned()).isOne();
    }

    @Test
    void theOnlyReaderGetsTheSplitsAsTheyWerePlannedAlsoAfterAFailure() {
        JobContext alone = new JobContext(1);
        FakeSplitter splitter = new FakeSplitter(bounded("a", 1), bounded("b", 5), bounded("c", 9));
        SplitAssigner<FakeSplit> assigner =
                new SplitAssigner<>(alone, FakeSplit.TRANSPORT, splitter);
        assigner.add(splitter.splits);
        assigner.request(0);
        assigner.request(0);
        assertThat(alone.assigned(0)).containsExactly("a", "b");

        assigner.reset(0, splitter.splits.subList(0, 2));
        assertThat(assigner.pending()).map(FakeSplit::splitId).containsExactly("a", "b", "c");
    }

    @Test
    void smallSplitsGoSeveralAtOnceUntilFewAreLeft() {
        FakeSplitter splitter =
                new FakeSplitter(
                        IntStream.range(0, 1600)
                                .mapToObj(i -> bounded("s" + i, i == 7 ? 1 << 20 : 10))
                                .toArray(FakeSplit[]::new));
        SplitAssigner<FakeSplit> assigner = assigner(splitter, 0, 1);
        assertThat(context.assigned(0)).containsOnly("s7");
        assertThat(context.assigned(1)).hasSize(99);
        long given = 0;
        while (assigner.unassigned() > 0) {
            given = assigner.unassigned();
            assigner.request(1);
        }
        assertThat(given).isOne();
        assertThat(context.assigned(1)).hasSize(1599).doesNotHaveDuplicates();
    }

    @Test
    void aReaderEndsOnlyWhenItAsksAndNothingIsLeft() {
        SplitAssigner<FakeSplit> assigner = assigner(new FakeSplitter(bounded("only", 1)), 0, 1);
        assertThat(List.of(context.hasEnded(0), context.hasEnded(1), assigner.historyIsRead()))
                .containsExactly(false, true, false);
        assigner.request(0);
        assertThat(context.hasEnded(0)).isTrue();
        assertThat(assigner.historyIsRead()).isTrue();
    }

    @Test
    void logsAreDealtOutEvenlyWhoeverAsksFirst() {
        assigner(new FakeSplitter(log("a"), log("b"), log("c"), log("d")), 1, 1, 1, 0);
        assertThat(context.assigned(0)).containsExactly("a", "c");
        assertThat(context.assigned(1)).containsExactly("b", "d");
        assertThat(context.timesToldOfHistory(1)).isOne();
        assertThat(context.hasEnded(1)).isFalse();
    }

    @Test
    void aLakeWithoutBucketsIsReadWholeBeforeAnyLog() {
        FakeSplitter splitter = new FakeSplitter(bounded("lake", 1), log("a"), log("b"));
        splitter.logWaitsForLake = true;
        SplitAssigner<FakeSplit> assigner = assigner(splitter, 0, 1);
        assertThat(context.assigned(1)).isEmpty();
        assertThat(context.timesToldOfHistory(1)).isZero();
        assigner.request(0);
        assertThat(context.assigned(0)).containsExactly("lake", "a");
        assertThat(context.assigned(1)).containsExactly("b");
    }

    @Test
    void withEventTimeAReaderWithoutALogGetsNoHistory() {
        FakeSplitter splitter = new FakeSplitter(bounded("lake", 1), log("a"));
        splitter.keepsHistoryWithLogs = true;
        assigner(splitter, 1, 0);
        assertThat(context.assigned(1)).isEmpty();
        assertThat(context.assigned(0)).containsExactly("lake");
    }

    @Test
    void aFailedReaderGetsItsLogBackOnceItAsksAgain() {
        FakeSplitter splitter = new FakeSplitter(log("a"), log("b"));
        SplitAssigner<FakeSplit> assigner = assigner(splitter, 0, 0, 1, 1);
        assigner.reset(1, List.of(splitter.splits.get(1)));
        assertThat(assigner.historyIsRead()).isFalse();
        assertThat(assigner.pending()).map(FakeSplit::splitId).containsExactly("b");
        assigner.request(1);
        assertThat(context.assigned(0)).containsExactly("a");
        assertThat(context.assigned(1)).containsExactly("b", "b");
    }
}
