package io.lakeseam.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.join.plan.JoinSplit;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.split.ScanSplit;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * State of each released version still reads, and loses nothing by it. The files are never made
 * again: a new version adds its own.
 */
class ReleasedStateTest {
    private static final LakeseamSource SOURCE = new LakeseamSource(null, null, false);

    static Stream<Arguments> serializers() {
        return Stream.of(
                arguments("scan-split", SOURCE.getSplitSerializer()),
                arguments("enumerator", SOURCE.getEnumeratorCheckpointSerializer()),
                arguments("join-split", new JoinSplit.Serializer()),
                arguments("commit", new Commit.Serializer()),
                arguments("owed-bucket", new BucketId.Serializer()));
    }

    private static byte[] released(String name) throws IOException {
        return released(1, name);
    }

    private static byte[] released(int version, String name) throws IOException {
        try (InputStream in =
                ReleasedStateTest.class.getResourceAsStream(
                        "/released/v" + version + "/" + name + ".bin")) {
            return in.readAllBytes();
        }
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("serializers")
    <T> void readsEachVersionAndRefusesALaterOne(
            String name, SimpleVersionedSerializer<T> serializer) throws IOException {
        int newest = serializer.getVersion();
        // Paimon 2.0 writes its splits and commit messages in newer versions of its own.
        byte[] expected =
                Line.PAIMON.startsWith("1.")
                        ? released(newest, name)
                        : serializer.serialize(
                                serializer.deserialize(newest, released(newest, name)));
        for (int version = 1; version <= newest; version++) {
            assertThat(
                            serializer.serialize(
                                    serializer.deserialize(version, released(version, name))))
                    .as("read from version %d", version)
                    .isEqualTo(expected);
        }
        assertThatThrownBy(
                        () -> serializer.deserialize(serializer.getVersion() + 1, released(name)))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContaining("version " + (newest + 1));
    }

    @Test
    void theFieldsKeepTheirMeaning() throws IOException {
        ScanSplit split = SOURCE.getSplitSerializer().deserialize(1, released("scan-split"));
        assertThat(List.of(split.splitId(), split.hasHistory(), split.follows()))
                .containsExactly("eu/bucket-2@7", true, true);
        BucketId bucket = new BucketId.Serializer().deserialize(1, released("owed-bucket"));
        assertThat(List.of(bucket.partition().getString(0).toString(), bucket.bucket()))
                .containsExactly("eu", 2);
    }
}
