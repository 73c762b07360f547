package io.lakeseam.flink.source.reader;

import static io.lakeseam.flink.source.split.FakeSplit.bounded;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.source.split.FakeSplit;
import io.lakeseam.flink.source.split.LakeseamSplit;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.connector.testutils.source.reader.TestingReaderContext;
import org.apache.flink.connector.testutils.source.reader.TestingReaderOutput;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the reader emits, asks for and checkpoints. */
class LakeseamSourceReaderTest {
    private final TestingReaderContext context = new TestingReaderContext();
    private final TestingReaderOutput<RowData> output = new TestingReaderOutput<>();
    private final Counting rows = new Counting();
    private final LakeseamSourceReader<FakeSplit> reader =
            new LakeseamSourceReader<>(context, rows, FakeSplit.TRANSPORT, false);

    @AfterEach
    void close() throws Exception {
        reader.close();
        assertThat(rows.closed).isTrue();
    }

    /** Polls as Flink does, until the input ends or there are that many rows. */
    private List<Integer> poll(int limit) throws Exception {
        for (InputStatus status = null;
                status != InputStatus.END_OF_INPUT && output.getEmittedRecords().size() < limit; ) {
            status = reader.pollNext(output);
            if (status == InputStatus.NOTHING_AVAILABLE) {
                reader.isAvailable().get();
            }
        }
        return output.getEmittedRecords().stream().map(row -> row.getInt(0)).collect(toList());
    }

    @Test
    void itEndsAfterItsLastSplit() throws Exception {
        reader.start();
        reader.addSplits(List.of(bounded("a", 4), bounded("b", 2)));
        reader.notifyNoMoreSplits();
        assertThat(poll(Integer.MAX_VALUE)).containsExactly(0, 1, 2, 3, 0, 1);
        assertThat(reader.snapshotState(1)).isEmpty();
    }

    @Test
    void aCheckpointHoldsExactlyWhatWasEmittedAlthoughMoreHasBeenRead() throws Exception {
        reader.start();
        reader.addSplits(List.of(bounded("a", 6)));
        assertThat(poll(2)).containsExactly(0, 1);
        reader.isAvailable().get();
        assertThat(reader.snapshotState(1))
                .map(split -> ((FakeSplit) split).position)
                .containsExactly(2);
    }

    @Test
    void aCheckpointCanFallAfterAnyRow() throws Exception {
        reader.start();
        reader.addSplits(List.of(bounded("a", 6)));
        for (int count = 1; count < 6; count++) {
            assertThat(poll(count)).hasSize(count);
            assertThat(reader.snapshotState(count))
                    .map(split -> ((FakeSplit) split).position)
                    .containsExactly(count);
        }
    }

    @Test
    void noCheckpointFallsWithinAnUpdate() throws Exception {
        reader.start();
        reader.addSplits(List.of(bounded("updates", 6)));
        assertThat(poll(1)).containsExactly(0, 1);
        assertThat(poll(3)).containsExactly(0, 1, 2, 3);
    }

    @Test
    void itIsAvailableInTheMiddleOfABatch() throws Exception {
        reader.start();
        reader.addSplits(List.of(bounded("a", 6)));
        poll(1);
        assertThat(reader.isAvailable()).isDone();
    }

    @Test
    void aRestoredSplitIsFinishedBeforeAnotherIsAskedFor() throws Exception {
        reader.addSplits(List.of(bounded("a", 4).at(2)));
        reader.start();
        assertThat(poll(2)).containsExactly(2, 3);
        assertThat(context.getNumSplitRequests()).isZero();
        while (!reader.snapshotState(1).isEmpty()) {
            reader.isAvailable().get();
            reader.pollNext(output);
        }
        assertThat(context.getNumSplitRequests()).isOne();
    }

    @Test
    void aReaderWithoutSplitsWakesWhenItIsToldToEnd() throws Exception {
        reader.start();
        assertThat(reader.pollNext(output)).isEqualTo(InputStatus.NOTHING_AVAILABLE);
        CompletableFuture<Void> available = reader.isAvailable();
        assertThat(available).isNotDone();
        reader.notifyNoMoreSplits();
        assertThat(available).isDone();
        assertThat(reader.pollNext(output)).isEqualTo(InputStatus.END_OF_INPUT);
    }

    @Test
    void anAssignmentInPiecesAnswersOneRequest() throws Exception {
        reader.start();
        List<FakeSplit> splits = List.of(FakeSplit.log("small"), bounded("large", 2 << 20));
        for (List<LakeseamSplit> message : FakeSplit.TRANSPORT.pack(splits)) {
            assertThat(reader.snapshotState(1)).isEmpty();
            reader.addSplits(message);
        }
        assertThat(reader.snapshotState(1))
                .map(LakeseamSplit::splitId)
                .containsExactly("small", "large");
        assertThat(context.getNumSplitRequests()).isOne();
    }

    @Test
    void theWorkersFailureFailsTheTask() {
        reader.start();
        reader.addSplits(List.of(bounded("damaged", 2)));
        assertThatThrownBy(() -> poll(1)).isInstanceOf(IOException.class).hasMessage("damaged");
    }

    /** Gives the numbers below each split's size, two in a batch. */
    private static final class Counting implements BlockingReader<FakeSplit> {
        private final Deque<FakeSplit> splits = new ArrayDeque<>();
        volatile boolean closed;

        @Override
        public void add(FakeSplit split) {
            splits.add(split);
        }

        @Override
        public SplitBatch<FakeSplit> next() throws IOException {
            FakeSplit split = splits.remove();
            if (split.splitId().equals("damaged")) {
                throw new IOException("damaged");
            }
            if (split.position == split.bytes()) {
                return SplitBatch.end(split);
            }
            splits.addFirst(split.at(split.position + 2));
            RowKind first =
                    split.splitId().equals("updates") ? RowKind.UPDATE_BEFORE : RowKind.INSERT;
            return SplitBatch.lent(
                    RowBatch.of(
                            2,
                            i ->
                                    GenericRowData.ofKind(
                                            i == 0 ? first : RowKind.INSERT, split.position + i)),
                    row -> split.at(split.position + row),
                    splits.element());
        }

        @Override
        public void close() {
            closed = true;
        }
    }
}
