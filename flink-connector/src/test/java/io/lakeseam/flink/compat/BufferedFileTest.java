package io.lakeseam.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.binary.Bytes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.local.LocalFileIO.LocalSeekableInputStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Any mix of seeks and reads gives what Paimon's own stream gives. */
@Timeout(30)
class BufferedFileTest {
    @TempDir private Path folder;

    static IntStream seeds() {
        return IntStream.range(0, 40);
    }

    /** From 0 to 256 kB, with each magnitude as likely. */
    private static int size(Random random) {
        return random.nextInt(1 << random.nextInt(19));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void readsAsTheFileDoes(int seed) throws IOException {
        Random random = new Random(Bytes.mix(seed));
        byte[] content = new byte[seed < 2 ? seed : random.nextInt(300_000)];
        random.nextBytes(content);
        File file = Files.write(folder.resolve("file"), content).toFile();
        try (SeekableInputStream plain = new LocalSeekableInputStream(file);
                SeekableInputStream buffered =
                        new BufferedFile(new LocalSeekableInputStream(file))) {
            for (int step = 0; step < 300; step++) {
                int kind = random.nextInt(3);
                if (kind == 0) {
                    int distance = random.nextInt(3) == 0 ? size(random) : -size(random);
                    long position = Math.max(0, plain.getPos() + distance);
                    plain.seek(position);
                    buffered.seek(position);
                } else if (kind == 1) {
                    assertThat(buffered.read()).isEqualTo(plain.read());
                } else {
                    int wanted = size(random);
                    byte[] expected = new byte[wanted + 3];
                    byte[] actual = new byte[wanted + 3];
                    assertThat(buffered.read(actual, 2, wanted))
                            .isEqualTo(plain.read(expected, 2, wanted));
                    assertThat(actual).isEqualTo(expected);
                }
                assertThat(buffered.getPos()).isEqualTo(plain.getPos());
            }
        }
    }
}
