package io.lakeseam.flink.data.binary;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A page comes back from its packed form byte for byte. */
class PackedRowsTest {
    static IntStream seeds() {
        return IntStream.range(0, 200);
    }

    /** Checks that a page comes back as it was, and tells its size in between. */
    private static int ship(RowPage page) throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(16);
        PackedRows.write(page, out);
        DataInputDeserializer in = new DataInputDeserializer(out.getCopyOfBuffer());

        RowPage back = PackedRows.read(in);

        assertThat(in.available()).isZero();
        assertThat(back.arity()).isEqualTo(page.arity());
        assertThat(back.size()).isEqualTo(page.size());
        assertThat(back.starts()).startsWith(Arrays.copyOf(page.starts(), page.size() + 1));
        assertThat(back.bytes()).isEqualTo(Arrays.copyOf(page.bytes(), page.usedBytes()));
        return out.length();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void anyBitsOfAnyWordMayDiffer(int seed) throws IOException {
        Random random = new Random(Bytes.mix(seed));
        int arity = random.nextInt(70);
        int fixed = BinaryLayout.slot(arity, arity);
        long[] same = random.longs(fixed / Long.BYTES).toArray();
        long[] differing = new long[same.length];
        Arrays.setAll(
                differing,
                word ->
                        random.nextInt(4) == 0
                                ? -random.nextInt(2)
                                : random.nextLong() >>> random.nextInt(64) << random.nextInt(64));
        int longest = random.nextBoolean() ? 1 : 100;
        RowPage page = new RowPage(arity, 16);
        for (int left = 1 + (seed < 40 ? seed : random.nextInt(500)); left > 0; left--) {
            byte[] row = new byte[fixed + random.nextInt(longest)];
            random.nextBytes(row);
            for (int word = 0; word < same.length; word++) {
                long value = same[word] ^ (random.nextLong() & differing[word]);
                Bytes.putLong(row, Long.BYTES * word, value);
            }
            page.add(row, 0, row.length);
        }

        ship(page);
    }

    @Test
    void onlyTheBitsThatDifferAreShipped() throws IOException {
        RowEncoder encoder =
                new RowEncoder(RowType.of(new BigIntType(), new IntType(), new VarCharType(9)));
        RowPage page = encoder.newPage();
        for (int i = 0; i < 1024; i++) {
            encoder.append(
                    GenericRowData.of((1L << 40) + i, i % 64, StringData.fromString("same")), page);
        }

        // That is 10 and 6 bits for each row, and the headers.
        assertThat(ship(page)).isBetween(2 * 1024, 2 * 1024 + 100);
    }
}
