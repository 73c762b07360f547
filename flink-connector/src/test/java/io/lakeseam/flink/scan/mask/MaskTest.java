package io.lakeseam.flink.scan.mask;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.paimon.read.FakeParts;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.fluss.metadata.TableBucket;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rows that a mask leaves alive are those of a map that takes every change in order. */
class MaskTest {
    private static final RowType KEY = Types.row("k BIGINT NOT NULL");
    private static final int KEYS = 3000;

    @ParameterizedTest
    @CsvSource({"1, 1, FOLD", "2, 100000000, FOLD", "3, 1, MASK", "4, 100000000, MASK"})
    void onlyTheNewestRowOfEachKeyLives(
            long seed, long memory, TailUse use, @TempDir Path directory) throws IOException {
        Random random = new Random(seed);
        Bucket bucket = new Bucket();
        // The newest file is not the last part, so only the sequence numbers can decide.
        List<LakePart> parts =
                List.of(
                        bucket.file(random, 1, false),
                        bucket.file(random, 3, true),
                        bucket.file(random, 2, true));
        Map<Long, String> alive = new HashMap<>();
        for (int part : new int[] {0, 2, 1}) {
            List<RowData> rows = bucket.files.get(parts.get(part));
            for (int i = 0; i < rows.size(); i++) {
                alive.put(rows.get(i).getLong(0), part + "/" + i);
            }
        }
        for (int i = 0; i < 2000; i++) {
            long key = random.nextInt(KEYS);
            boolean deletes = i >= 500 && random.nextInt(4) == 0;
            bucket.tail.add(
                    GenericRowData.ofKind(deletes ? RowKind.DELETE : RowKind.UPDATE_AFTER, key));
            alive.put(key, deletes ? null : "3/" + i);
        }
        Tail tail = new Tail(new TableBucket(1, 0), 9, 0, 1500);
        BucketWork work = new BucketWork(1, null, 0, 1, parts, tail, use);
        TaskMemory owner = new TaskMemory(0);
        Set<String> found = new HashSet<>();
        try (SpillSpace space =
                        new SpillSpace(
                                "t",
                                new String[] {directory.toString()},
                                Long.MAX_VALUE,
                                bytes -> {});
                TailRows rows =
                        new FetchedTail(
                                work, bucket, KEY, new PageStore(space, owner.newBudget(memory)))) {
            Mask mask = new Mask(work, bucket, rows, Filter.ALL);
            mask.build(0, space, owner.newBudget(memory), null);
            for (int part = 0; part <= 3; part++) {
                for (int i = 0; i < (part == 3 ? 2000 : parts.get(part).rows()); i++) {
                    if (!mask.isDead(part, i)) {
                        found.add(part + "/" + i);
                    }
                }
            }
            List<RowKind> kept = new ArrayList<>();
            rows.read()
                    .forEach(
                            page ->
                                    IntStream.range(0, page.size())
                                            .forEach(i -> kept.add(page.row(i).getRowKind())));
            assertThat(kept)
                    .isEqualTo(Collections.nCopies(use == TailUse.FOLD ? 2000 : 0, RowKind.INSERT));
            assertThat(rows.kvRows()).isEqualTo(500);
        }
        assertThat(found)
                .isEqualTo(alive.values().stream().filter(Objects::nonNull).collect(toSet()));
        assertThat(directory).isEmptyDirectory();
    }

    /** Files and a tail in memory. The tail's first 500 rows are its KV snapshot. */
    private static final class Bucket implements MaskInput {
        final Map<LakePart, List<RowData>> files = new HashMap<>();
        final List<RowData> tail = new ArrayList<>();

        LakePart file(Random random, long sequence, boolean contends) {
            List<RowData> rows =
                    random.longs(1500, 0, KEYS)
                            .distinct()
                            .sorted()
                            .mapToObj(key -> GenericRowData.of(key, sequence, (byte) 0))
                            .collect(toList());
            LakePart part = FakeParts.of(rows.size(), 0, contends);
            files.put(part, rows);
            return part;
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
        public void readKvSnapshot(RowType columns, ThrowingConsumer<RowPage, IOException> into)
                throws IOException {
            into.accept(page(tail.subList(0, 500)));
        }

        @Override
        public long readLog(
                RowType columns, long from, long to, ThrowingConsumer<RowPage, IOException> into)
                throws IOException {
            into.accept(page(tail.subList(500, tail.size())));
            return 0;
        }

        private static RowPage page(List<RowData> rows) {
            RowEncoder encoder = new RowEncoder(KEY);
            RowPage page = encoder.newPage();
            rows.forEach(row -> encoder.append(row, page));
            return page;
        }

        @Override
        public void readKeys(
                LakePart part,
                Filter filter,
                boolean versions,
                ThrowingConsumer<RowBatch, IOException> into) {
            List<RowData> rows = files.get(part);
            Column[] columns = new Column[2];
            for (int field = 0; field < columns.length; field++) {
                int at = field;
                FlatColumn column = new FlatColumn(KEY.getTypeAt(0));
                column.set(rows.stream().mapToLong(row -> row.getLong(at)).toArray(), null, null);
                columns[field] = column;
            }
            try {
                into.accept(new ColumnBatch(columns).refill(rows.size(), 0, null));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
