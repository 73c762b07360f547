package io.lakeseam.flink.tiering;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.fluss.lake.TieringLease;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.fluss.metadata.TableBucket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a round is cut into tasks, and how the tasks of several rounds share the readers. */
@Timeout(10)
class DispatcherTest {
    private final Map<Integer, List<CopyTask>> sent = new TreeMap<>();
    private final List<Long> cancelled = new ArrayList<>();
    private final Dispatcher dispatcher =
            new Dispatcher(
                    (reader, event) -> {
                        if (event instanceof CopyTask) {
                            sent.computeIfAbsent(reader, first -> new ArrayList<>())
                                    .add((CopyTask) event);
                        } else {
                            cancelled.add(((CopyTask.Cancellation) event).id);
                        }
                    });

    private static RoundPlan plan(
            int buckets, long records, boolean required, boolean keepsBuckets) {
        return new RoundPlan(
                IntStream.range(0, buckets)
                        .mapToObj(
                                i ->
                                        new BucketBacklog(
                                                new TableBucket(1, i), null, 0, records, false))
                        .collect(toList()),
                any -> required,
                keepsBuckets);
    }

    private RoundTasks add(String table, int tasks, boolean required, Duration freshness) {
        RoundTasks round =
                new RoundTasks(
                        new TieringLease(new TableName("shop", table), 1, 1, 1),
                        plan(tasks, 1_000_000, required, true),
                        freshness);
        dispatcher.add(round);
        return round;
    }

    private void finish(int reader) throws IOException {
        dispatcher.finished(
                reader,
                new CopyResult(
                        sent.get(reader).remove(0).id, Map.of(), 0, new FileChanges(List.of())));
    }

    @Test
    void smallBucketsShareATaskUnlessTheLakeWouldMixTheirLogs() {
        assertThat(plan(40, 10, false, true).optional)
                .extracting(List::size)
                .containsExactlyInAnyOrder(32, 8);
        assertThat(plan(3, 60_000, false, true).optional).hasSize(3);
        assertThat(plan(3, 10, false, false).optional).hasSize(3);
    }

    @Test
    void aLargeTableGetsEveryReaderAndKeepsNoOtherWaiting() {
        dispatcher.addReader(0);
        dispatcher.addReader(1);
        add("large", 50, false, Duration.ofHours(1));
        add("small", 1, false, Duration.ofHours(1));

        assertThat(sent.get(0))
                .extracting(task -> task.table.table())
                .containsExactly("large", "small");
        assertThat(sent.get(1)).extracting(task -> task.table.table()).containsExactly("large");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLateRoundRunsOneTaskAndAllThatAreRequired(boolean required) throws IOException {
        dispatcher.addReader(0);
        RoundTasks round = add("t", 3, required, Duration.ZERO);
        while (!sent.get(0).isEmpty()) {
            finish(0);
        }

        assertThat(round.done.getNow(null)).hasSize(required ? 3 : 1);
    }

    @Test
    void aTaskThatKeepsLosingItsReaderFailsItsRound() {
        dispatcher.addReader(0);
        RoundTasks round = add("t", 1, false, Duration.ofHours(1));
        for (int restart = 0; restart < 3; restart++) {
            dispatcher.addReader(0);
        }
        assertThat(sent.get(0)).hasSize(4);
        assertThat(round.done).isNotDone();

        dispatcher.addReader(0);
        assertThat(round.done.getNow(null).get(0).failure)
                .hasMessageContaining("lost their readers");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRoundThatIsGivenUpGetsTheResultsThatItHad(boolean withTheJob) throws IOException {
        dispatcher.addReader(0);
        RoundTasks round = add("t", 3, false, Duration.ofHours(1));
        finish(0);
        if (withTheJob) {
            round.end();
        } else {
            dispatcher.cancel(round);
        }

        assertThat(round.done.getNow(null)).hasSize(1);
        assertThat(cancelled).hasSize(withTheJob ? 0 : 1);
    }
}
