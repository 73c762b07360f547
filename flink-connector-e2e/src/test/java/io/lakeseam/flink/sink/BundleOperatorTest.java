package io.lakeseam.flink.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each row leaves the first operator once, in its order, for the bucket that Paimon gives it. */
class BundleOperatorTest {
    @TempDir private Path warehouse;

    @ParameterizedTest
    @CsvSource({"barrier, 30", "timer, 30", "end, 30", "barrier, 60000"})
    void noRowStaysBehind(String cause, int count) throws Exception {
        Operators.createTable(warehouse, 3);
        try (Operators sink = new Operators(warehouse, true, Map.of())) {
            OneInputStreamOperatorTestHarness<RowData, Bundle> bundler = sink.bundler(1);
            RowKeyExtractor paimon = sink.table.createRowKeyExtractor();
            Map<BucketId, List<List<Integer>>> expected = new HashMap<>();
            for (RowData row : Operators.draw(new Random(count), count)) {
                bundler.processElement(row, 0);
                paimon.setRecord(GenericRow.of(row.getInt(0), row.getInt(1), row.getInt(2)));
                expected.computeIfAbsent(
                                new BucketId(paimon.partition().copy(), paimon.bucket()),
                                absent -> new ArrayList<>())
                        .add(values(row));
            }
            assertThat(bundler.getOutput().isEmpty())
                    .as("whether no bundle is full")
                    .isEqualTo(count == 30);

            if (cause.equals("barrier")) {
                bundler.prepareSnapshotPreBarrier(1);
            } else if (cause.equals("timer")) {
                bundler.setProcessingTime(250);
            } else {
                bundler.endInput();
            }

            Map<BucketId, List<List<Integer>>> sent = new HashMap<>();
            for (Bundle chained : Operators.drain(bundler)) {
                Bundle bundle = ship(ship(chained, BundleType.IN_A_STREAM), BundleType.IN_A_BATCH);
                BucketId bucket = BucketId.of(bundle, 1);
                assertThat(bundle.route).isEqualTo(bucket.route());
                for (int i = 0; i < bundle.rows.size(); i++) {
                    sent.computeIfAbsent(bucket, absent -> new ArrayList<>())
                            .add(values(bundle.rows.row(i)));
                }
            }
            assertThat(sent).isEqualTo(expected);
        }
    }

    private static Bundle ship(Bundle bundle, BundleType type) throws IOException {
        TypeSerializer<Bundle> serializer = type.createSerializer(new SerializerConfigImpl());
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        serializer.serialize(bundle, bytes);
        return serializer.deserialize(new DataInputDeserializer(bytes.getCopyOfBuffer()));
    }

    private static List<Integer> values(RowData row) {
        return List.of(row.getInt(0), row.getInt(1), row.getInt(2));
    }
}
