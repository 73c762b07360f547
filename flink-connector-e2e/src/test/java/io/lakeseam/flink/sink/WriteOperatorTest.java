package io.lakeseam.flink.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.table.source.ReadBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The assigner and two writers, whose files must hold the sums that a plain loop gives. */
class WriteOperatorTest {
    @TempDir private Path warehouse;

    private final Random random = new Random(Integer.getInteger("lakeseam.seed", 0));
    private final Map<List<Integer>, Integer> sums = new HashMap<>();

    @ParameterizedTest
    @CsvSource({"3, columnar", "3, sdk", "-1, columnar"})
    void theTableHasEachCompletedCheckpoint(int buckets, String engine) throws Exception {
        Operators.createTable(warehouse, buckets);
        try (Operators sink = new Operators(warehouse, true, Map.of("sink.engine", engine))) {
            Chain chain = new Chain(sink, List.of());
            TableCommitter committer = sink.committer(0);
            for (long checkpoint = 1; checkpoint <= 4; checkpoint++) {
                List<RowData> rows = Operators.draw(random, 50);
                chain.write(rows);
                add(rows);
                assertThat(chain.flushWriters(checkpoint)).isEqualTo(rows.size());
                // The second barrier never reaches the aggregator, so its files join the third.
                if (checkpoint != 2) {
                    committer.commit(chain.aggregate(checkpoint));
                    assertStored(sink);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, -1})
    void afterARestoreNoRowIsWrittenUntilThePendingCommitHasLanded(int buckets) throws Exception {
        Operators.createTable(warehouse, buckets);
        List<RowData> rows = Operators.draw(random, 50);
        List<OperatorSubtaskState> state;
        Commit pending;
        try (Operators sink = new Operators(warehouse, true, Map.of())) {
            Chain chain = new Chain(sink, List.of());
            chain.write(rows);
            chain.flushWriters(1);
            pending = chain.aggregate(1);
            state = chain.snapshot(1);
            add(rows);
            chain.write(Operators.draw(random, 50));
        }
        try (Operators sink =
                new Operators(warehouse, true, Map.of("sink.recovery-timeout", "50 ms"))) {
            assertThatThrownBy(() -> new Chain(sink, state).write(rows))
                    .hasMessageContaining("pending at checkpoint 1");

            TableCommitter committer = sink.committer(1);
            committer.commit(pending);
            Chain chain = new Chain(sink, state);
            chain.write(rows);
            add(rows);
            chain.flushWriters(2);
            committer.commit(chain.aggregate(2));
            assertStored(sink);
        }
    }

    @Test
    void aBundleOfAnotherWritersBucketIsRefused() throws Exception {
        Operators.createTable(warehouse, 3);
        try (Operators sink = new Operators(warehouse, true, Map.of())) {
            Chain chain = new Chain(sink, List.of());
            Collections.reverse(chain.writers);

            assertThatThrownBy(() -> chain.write(Operators.draw(random, 1)))
                    .hasMessageContainingAll("shop.t", "now runs several");
        }
    }

    @ParameterizedTest
    @CsvSource({"columnar, false", "sdk, false", "columnar, true"})
    void onlyTheDefaultBufferShrinksToASlotsShareOfTheHeap(String engine, boolean sizeIsSet)
            throws Exception {
        Operators.createTable(warehouse, 1);
        Path spill = warehouse.resolve("spill");
        Map<String, String> options =
                new HashMap<>(
                        Map.of("sink.engine", engine, "sink.spill-directory", spill.toString()));
        if (sizeIsSet) {
            options.put("write-buffer-size", "256 mb");
        }
        try (Operators sink = new Operators(warehouse, true, options)) {
            sink.taskManager.set(TaskManagerOptions.NUM_TASK_SLOTS, 64);
            Chain chain = new Chain(sink, List.of());
            // A row takes about 48 bytes, and each writer's share is 1/128 of the heap.
            for (long bytes = 0; bytes < Runtime.getRuntime().maxMemory() / 128; bytes += 48_000) {
                chain.write(Collections.nCopies(1000, GenericRowData.of(0, 1, 1)));
            }
            // The writers have taken the earlier bundles once these have fitted into their queues.
            for (int i = 0; i < 20; i++) {
                chain.write(List.of(GenericRowData.of(0, 1, 1)));
            }

            try (Stream<Path> files = Files.walk(spill)) {
                assertThat(files.anyMatch(Files::isRegularFile)).isEqualTo(!sizeIsSet);
            }
        }
    }

    private void add(List<RowData> rows) {
        rows.forEach(
                row ->
                        sums.merge(
                                List.of(row.getInt(0), row.getInt(1)),
                                row.getInt(2),
                                Integer::sum));
    }

    private void assertStored(Operators sink) throws IOException {
        ReadBuilder read = sink.table.newReadBuilder();
        List<Map.Entry<List<Integer>, Integer>> stored = new ArrayList<>();
        read.newRead()
                .createReader(read.newScan().plan())
                .forEachRemaining(
                        row ->
                                stored.add(
                                        Map.entry(
                                                List.of(row.getInt(0), row.getInt(1)),
                                                row.getInt(2))));
        assertThat(stored).containsExactlyInAnyOrderElementsOf(sums.entrySet());
    }

    /** The operators, joined as the sink's topology joins them. */
    private static final class Chain {
        final List<OneInputStreamOperatorTestHarness<Bundle, RowData>> writers = new ArrayList<>();

        private final OneInputStreamOperatorTestHarness<RowData, Bundle> bundler;
        private final OneInputStreamOperatorTestHarness<Bundle, Bundle> assigner;
        private final OneInputStreamOperatorTestHarness<
                        CommittableMessage<FileChanges>, CommittableMessage<Commit>>
                aggregator;
        private final boolean assigns;

        /**
         * @param state as {@link #snapshot} gives it, or none for a new job
         */
        Chain(Operators sink, List<OperatorSubtaskState> state) throws Exception {
            IntFunction<OperatorSubtaskState> stateOf = i -> state.isEmpty() ? null : state.get(i);
            this.assigns = sink.job.spec.table().hasDynamicBuckets();
            this.bundler = sink.bundler(1);
            this.assigner = sink.assigner(stateOf.apply(0));
            this.aggregator = sink.aggregator(stateOf.apply(1));
            writers.add(sink.writer(0, stateOf.apply(2)));
            writers.add(sink.writer(1, stateOf.apply(3)));
        }

        void write(List<RowData> rows) throws Exception {
            for (RowData row : rows) {
                bundler.processElement(row, 0);
            }
            bundler.prepareSnapshotPreBarrier(0);
            for (Bundle bundle : Operators.drain(bundler)) {
                (assigns ? assigner : writers.get(bundle.route % 2)).processElement(bundle, 0);
            }
        }

        /** Gives the number of rows that the writers say they have written. */
        long flushWriters(long checkpoint) throws Exception {
            assigner.prepareSnapshotPreBarrier(checkpoint);
            for (Bundle bundle : Operators.drain(assigner)) {
                writers.get(bundle.route % 2).processElement(bundle, 0);
            }
            long rows = 0;
            for (OneInputStreamOperatorTestHarness<Bundle, RowData> writer : writers) {
                writer.prepareSnapshotPreBarrier(checkpoint);
                for (RowData message : Operators.drain(writer)) {
                    rows += message.getLong(1);
                    aggregator
                            .getOneInputOperator()
                            .processElement(
                                    new StreamRecord<>(
                                            new CommittableWithLineage<>(
                                                    FileChanges.fromBytes(message.getBinary(0)),
                                                    checkpoint,
                                                    0)));
                }
            }
            return rows;
        }

        Commit aggregate(long checkpoint) throws Exception {
            aggregator.prepareSnapshotPreBarrier(checkpoint);
            return Operators.commitOf(aggregator);
        }

        List<OperatorSubtaskState> snapshot(long checkpoint) throws Exception {
            return List.of(
                    assigner.snapshot(checkpoint, 0),
                    aggregator.snapshot(checkpoint, 0),
                    writers.get(0).snapshot(checkpoint, 0),
                    writers.get(1).snapshot(checkpoint, 0));
        }
    }
}
