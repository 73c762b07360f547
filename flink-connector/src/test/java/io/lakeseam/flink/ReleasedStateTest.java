package io.lakeseam.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.source.enumerator.EnumeratorState;
import io.lakeseam.flink.source.split.JoinSplit;
import io.lakeseam.flink.source.split.ScanSplit;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.IntStream;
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

    static Stream<Arguments> serializers() {
        return Stream.of(
                arguments("scan-split", new ScanSplit.Serializer(), List.of(1, 3)),
                arguments(
                        "enumerator",
                        new EnumeratorState.Serializer<>(new ScanSplit.Serializer()),
                        List.of(1, 3, 4, 5)),
                arguments("join-split", new JoinSplit.Serializer(), List.of(1, 3, 4)),
                arguments("commit", new Commit.Serializer(), List.of(1, 2, 3)),
                arguments("owed-bucket", new BucketId.Serializer(), List.of(1)));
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
    <T> void readsEachVersionAndRefusesAnyOther(
            String name, SimpleVersionedSerializer<T> serializer, List<Integer> versions)
            throws IOException {
        int newest = serializer.getVersion();
        assertThat(versions).endsWith(newest);
        // Paimon 2.0 writes its splits and commit messages in newer versions of its own.
        byte[] expected =
                Line.PAIMON.startsWith("1.")
                        ? released(newest, name)
                        : serializer.serialize(
                                serializer.deserialize(newest, released(newest, name)));
        for (int version : versions) {
            assertThat(
                            serializer.serialize(
                                    serializer.deserialize(version, released(version, name))))
                    .as("read from version %d", version)
                    .isEqualTo(expected);
        }
        IntStream.rangeClosed(0, newest + 1)
                .filter(version -> !versions.contains(version))
                .forEach(
                        version ->
                                assertThatThrownBy(
                                                () ->
                                                        serializer.deserialize(
                                                                version, released(name)))
                                        .isInstanceOf(LakeseamException.class)
                                        .hasMessageContaining("version " + version));
    }

    @Test
    void theFieldsKeepTheirMeaning() throws IOException {
        ScanSplit split = new ScanSplit.Serializer().deserialize(1, released("scan-split"));
        assertThat(List.of(split.splitId(), split.hasHistory(), split.follows()))
                .containsExactly("eu/bucket-2@7", true, true);
        BucketId bucket = new BucketId.Serializer().deserialize(1, released("owed-bucket"));
        assertThat(List.of(bucket.partition().getString(0).toString(), bucket.bucket()))
                .containsExactly("eu", 2);
    }
}
