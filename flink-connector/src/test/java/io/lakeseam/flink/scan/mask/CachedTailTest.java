package io.lakeseam.flink.scan.mask;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.paimon.read.FakeParts;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.fluss.metadata.TableBucket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Whatever earlier queries have left in the cache, a read gives the rows of a map at its own cut.
 */
class CachedTailTest {
    private static final RowType COLUMNS =
            Types.row("k BIGINT NOT NULL, n INT NOT NULL, v BIGINT, s STRING");
    private static final RowType KEY = RowTypes.select(COLUMNS, List.of("k", "n"));
    private static final int LAKE_ROWS = 5000;

    @TempDir private Path directory;
    private final TaskMemory memory = new TaskMemory(256 << 20);
    private final Bucket bucket = new Bucket();
    private final LakePart file = FakeParts.of(LAKE_ROWS, 0, false);
    private final Random random = new Random(1);
    private long clock;

    private static RowData row(RowKind kind, int key, long version) {
        return GenericRowData.ofKind(
                kind,
                (long) key / 2,
                key % 2,
                version % 7 == 0 ? null : version,
                StringData.fromString("version " + version));
    }

    private void write(int count) {
        for (int i = 0; i < count; i++) {
            RowKind kind =
                    List.of(
                                    RowKind.DELETE,
                                    RowKind.UPDATE_BEFORE,
                                    RowKind.UPDATE_AFTER,
                                    RowKind.INSERT)
                            .get(random.nextInt(4));
            bucket.log.add(row(kind, random.nextInt(LAKE_ROWS + 500), ++clock));
            bucket.times.add(clock);
        }
    }

    private BucketWork work(int stop) {
        Tail tail = new Tail(new TableBucket(1, 0), Tail.NO_KV_SNAPSHOT, 0, stop);
        return new BucketWork(1, null, 0, 1, List.of(file), tail, BucketWork.TailUse.FOLD);
    }

    private void assertReads(int stop, String table, String... names) throws IOException {
        RowType columns = RowTypes.select(COLUMNS, List.of(names));
        Map<Long, RowData> tail = new LinkedHashMap<>();
        for (RowData change : bucket.log.subList(0, stop)) {
            if (change.getRowKind() != RowKind.UPDATE_BEFORE) {
                tail.put(2 * change.getLong(0) + change.getInt(1), change);
            }
        }
        List<RowData> live =
                tail.values().stream()
                        .filter(change -> change.getRowKind() != RowKind.DELETE)
                        .collect(toList());
        try (SpillSpace space =
                        new SpillSpace("t", new String[] {directory.toString()}, 0, bytes -> {});
                CachedTail cached =
                        CachedTail.load(
                                        work(stop),
                                        bucket,
                                        columns,
                                        table,
                                        memory.cache,
                                        memory.newBudget(TaskMemory.FLEXIBLE))
                                .orElseThrow()) {
            Mask mask = new Mask(work(stop), bucket, cached, Filter.ALL);
            mask.build(0, space, memory.newBudget(TaskMemory.FLEXIBLE), memory.cache);
            assertThat(
                            LongStream.range(0, LAKE_ROWS)
                                    .filter(key -> mask.isDead(0, key) != tail.containsKey(key)))
                    .isEmpty();
            List<List<Object>> all = Batches.read(columns, cached.read());
            List<List<Object>> found =
                    IntStream.range(0, all.size())
                            .filter(row -> !mask.isDead(1, row))
                            .mapToObj(all::get)
                            .collect(toList());
            assertThat(Batches.counted(found))
                    .isEqualTo(Batches.counted(Batches.read(columns, Bucket.page(columns, live))));
        }
    }

    @Test
    void queriesWithAnyColumnsAndCutsShareIt() throws IOException {
        write(1);
        for (int query = 0; query < 150; query++) {
            write(List.of(0, 1, 5, 300).get(random.nextInt(4)));
            if (random.nextInt(15) == 0) {
                // A server loses the end of its log, and gives those offsets to other rows.
                int kept = 1 + random.nextInt(bucket.log.size());
                bucket.log.subList(kept, bucket.log.size()).clear();
                bucket.times.subList(kept, bucket.times.size()).clear();
                write(random.nextInt(600));
            }
            int stop =
                    random.nextInt(4) == 0
                            ? 1 + random.nextInt(bucket.log.size())
                            : bucket.log.size();
            assertReads(
                    stop, "t", List.of("v", "s", "k s", "s v n").get(random.nextInt(4)).split(" "));
        }
    }

    @Test
    void aLaterQueryFetchesOnlyWhatIsNew() throws IOException {
        write(3000);
        assertReads(3000, "t", "v");
        write(10);
        assertReads(3010, "t", "v");
        write(10);
        bucket.offsetsRead = 0;
        bucket.filesRead = 0;
        assertReads(3020, "t", "v");
        assertThat(bucket.offsetsRead).isEqualTo(11);
        assertThat(bucket.filesRead).isZero();
        assertReads(3020, "the same table with other credentials", "v");
        assertThat(bucket.offsetsRead).isEqualTo(11 + 3020);
    }

    @Test
    void aTailThatOutgrowsItsBudgetIsNotKept() throws IOException {
        write(3000);
        for (int query = 0; query < 2; query++) {
            assertThat(
                            CachedTail.load(
                                    work(3000),
                                    bucket,
                                    COLUMNS,
                                    "t",
                                    memory.cache,
                                    memory.newBudget(60_000)))
                    .isEmpty();
        }
        assertThat(bucket.offsetsRead).as("the second query does not try").isEqualTo(3000);
        assertThat(memory.newBudget(TaskMemory.FLEXIBLE).allowsIfFree(256 << 20)).isTrue();
    }

    /** A log in memory, and a file whose row at each position has that key. */
    private static final class Bucket implements MaskInput {
        final List<RowData> log = new ArrayList<>();
        final List<Long> times = new ArrayList<>();
        long offsetsRead;
        int filesRead;

        static RowPage page(RowType columns, List<RowData> rows) {
            RowEncoder encoder =
                    new RowEncoder(columns, RowTypes.indexes(COLUMNS, columns.getFieldNames()));
            RowPage page = encoder.newPage();
            rows.stream()
                    .filter(row -> row.getRowKind() != RowKind.UPDATE_BEFORE)
                    .forEach(row -> encoder.append(row, page));
            return page;
        }

        @Override
        public RowType key() {
            return KEY;
        }

        @Override
        public boolean mergesSignedZeros() {
            return false;
        }

        @Override
        public void readKvSnapshot(RowType columns, ThrowingConsumer<RowPage, IOException> into) {
            throw new AssertionError("There is no KV snapshot.");
        }

        @Override
        public long readLog(
                RowType columns, long from, long to, ThrowingConsumer<RowPage, IOException> into)
                throws IOException {
            offsetsRead += to - from;
            for (int first = (int) from; first < to; first += 700) {
                into.accept(page(columns, log.subList(first, (int) Math.min(to, first + 700))));
            }
            return times.get((int) to - 1);
        }

        @Override
        public void readKeys(
                LakePart part,
                Filter filter,
                boolean versions,
                ThrowingConsumer<RowBatch, IOException> into) {
            filesRead++;
            FlatColumn[] columns = {
                new FlatColumn(KEY.getTypeAt(0)), new FlatColumn(KEY.getTypeAt(1))
            };
            columns[0].set(
                    LongStream.range(0, LAKE_ROWS).map(key -> key / 2).toArray(), null, null);
            columns[1].set(
                    LongStream.range(0, LAKE_ROWS).map(key -> key % 2).toArray(), null, null);
            for (int first = 0; first < LAKE_ROWS; first += 125) {
                columns[0].startAt(first);
                columns[1].startAt(first);
                ThrowingConsumer.unchecked(into)
                        .accept(new ColumnBatch(columns).refill(125, first, null));
            }
        }
    }
}
