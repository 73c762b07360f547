package io.lakeseam.flink.source.split;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.read.FakeParts;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.scan.plan.Tail;
import java.io.IOException;
import java.util.List;
import org.apache.fluss.metadata.TableBucket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each kind of split keeps in a checkpoint. */
class ScanSplitTest {
    private static final Tail TAIL = new Tail(new TableBucket(1, 0), Tail.NO_KV_SNAPSHOT, 10, 20);
    private final ScanSplit.Serializer serializer = new ScanSplit.Serializer();

    private static BucketWork work(TailUse use, LakePart... parts) {
        return new BucketWork(1, null, 0, 1, List.of(parts), TAIL, use);
    }

    private ScanSplit restored(ScanSplit split) throws IOException {
        return serializer.deserialize(serializer.getVersion(), serializer.serialize(split));
    }

    @Test
    void aKeyTablesLogIsFollowedFromTheStopAndNeedsNoFiles() throws IOException {
        ScanSplit.History split =
                (ScanSplit.History)
                        ScanSplit.following("a", work(TailUse.FOLD, FakeParts.of(5, 0, false)));
        ScanSplit.History history = (ScanSplit.History) restored(split.at(split.input().at(3, 0)));
        assertThat(List.of(history.position, history.then.offset)).containsExactly(3L, 20L);
        assertThat(restored(history.then)).isInstanceOf(ScanSplit.Log.class);
        assertThat(history.then.work().parts()).isEmpty();
    }

    @Test
    void aLogTablesTailIsTheStartOfItsLog() throws IOException {
        ScanSplit.Log log =
                (ScanSplit.Log) restored(ScanSplit.following("a", work(TailUse.REPLAY)));
        assertThat(log.offset).isEqualTo(10);
        assertThat(((ScanSplit.Log) restored(log.fetchedTo(15))).offset).isEqualTo(15);
    }

    @ParameterizedTest
    @CsvSource({"FOLD, 0", "MASK, 1", "REPLAY, 2"})
    void aTailsUseKeepsItsReleasedCode(TailUse use, byte code) throws IOException {
        ScanSplit split = ScanSplit.bounded("a", work(use));
        byte[] bytes = serializer.serialize(split);
        // The position and the offset follow it.
        assertThat(bytes[bytes.length - 1 - 2 * Long.BYTES]).isEqualTo(code);
        assertThat(restored(split).work().use()).isEqualTo(use);
        assertThat(restored(split).follows()).isFalse();
    }
}
