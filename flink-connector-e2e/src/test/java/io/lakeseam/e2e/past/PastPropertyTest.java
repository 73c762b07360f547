package io.lakeseam.e2e.past;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a table and a history with marks in it, and reads each mark back after all of it. A mark
 * gives the model's rows of then, or is refused. It may be refused only if something has expired,
 * and it lies before the earliest time.
 */
class PastPropertyTest extends StackTest {
    private final Map<Instant, List<Row>> marks = new LinkedHashMap<>();
    private final List<String> steps = new ArrayList<>();
    private RandomRows random;
    private Model table;
    private boolean keyed;
    private boolean tiered;
    private boolean partitioned;
    private boolean vectors;
    private boolean logExpires;
    private boolean hasLost;
    private boolean hasSnapshot;

    /** Rows go to this partition and the next two. Earlier ones have been dropped. */
    private int firstPartition;

    static IntStream seeds() {
        return seeds(10);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachMarkReadsBack(int seed) throws Exception {
        random = new RandomRows(seed * 7919L);
        create();
        note();
        for (int left = 6 + random.below(10); left > 0; left--) {
            step();
        }
        Instant earliest =
                sql.rows("SELECT * FROM fresh.shop.`%s$past`", table.live().name())
                        .get(0)
                        .getFieldAs(0);
        if (partitioned && !tiered) {
            assertThat(earliest).isNull();
        } else if (!hasLost) {
            assertThat(earliest)
                    .isEqualTo(Instant.ofEpochMilli(table.live().info().getCreatedTime()));
        }
        for (Map.Entry<Instant, List<Row>> mark : marks.entrySet()) {
            try {
                check(mark.getKey(), mark.getValue(), earliest);
            } catch (AssertionError | Exception e) {
                throw new AssertionError(
                        "Seed " + seed + ", at " + mark.getKey() + " after " + steps, e);
            }
        }
    }

    private void create() throws Exception {
        keyed = !random.oneIn(3);
        tiered = !random.oneIn(5);
        partitioned = random.oneIn(2);
        vectors = keyed && tiered && !partitioned && random.oneIn(2);
        logExpires = random.oneIn(2);
        TableShape shape =
                TableShape.of("id INT NOT NULL, p INT NOT NULL, n INT, " + random.columns(1, true))
                        .buckets(
                                1 + random.below(2),
                                keyed || random.oneIn(2) ? new String[] {"id"} : new String[0])
                        .option("table.datalake.enabled", "" + tiered)
                        .option("table.log.tiered.local-segments", "1")
                        .option("table.log.ttl", logExpires ? "1ms" : "7d")
                        .option("paimon.deletion-vectors.enabled", "" + vectors)
                        .option(
                                "paimon.metadata.stats-mode",
                                random.oneIn(8) ? "none" : "truncate(16)");
        if (keyed) {
            shape.key("id", "p").option("table.changelog.image", random.pick("FULL", "WAL"));
        }
        table = fluss(partitioned ? shape.partitionedBy("p") : shape);
        steps.add(table.live().info().toString());
    }

    private void step() throws Exception {
        String step =
                random.pick(
                        "write",
                        "write",
                        "write",
                        "tier",
                        "tier",
                        "compact",
                        "retire",
                        "expire",
                        "snapshot",
                        "add",
                        "drop");
        steps.add(step);
        if (step.equals("write")) {
            write();
        } else if (step.equals("tier") && tiered) {
            tier();
        } else if (step.equals("compact") && hasSnapshot) {
            PaimonRows.compact(lake(), keyed && random.oneIn(2));
        } else if (step.equals("retire")) {
            retire();
        } else if (step.equals("expire") && hasSnapshot && !vectors) {
            write();
            tier();
            hasLost |=
                    lake().newExpireSnapshots()
                                    .config(
                                            ExpireConfig.builder()
                                                    .snapshotRetainMin(1)
                                                    .snapshotRetainMax(1 + random.below(3))
                                                    .build())
                                    .expire()
                            > 0;
        } else if (step.equals("snapshot") && keyed) {
            table.live().snapshotKv();
        } else if (step.equals("add")) {
            table.addColumn("c" + steps.size(), new IntType());
        } else if (step.equals("drop") && partitioned && tiered) {
            // All of its rows stay in the lake.
            table.live().createPartition(Map.of("p", "" + firstPartition));
            write();
            tier();
            table.live().dropPartition(Map.of("p", "" + firstPartition++));
            hasLost = true;
        }
    }

    private void tier() throws Exception {
        table.tier();
        hasSnapshot = lake().latestSnapshot().isPresent();
        if (vectors && hasSnapshot && random.oneIn(2)) {
            PaimonRows.compact(lake(), false);
        }
    }

    private void retire() throws Exception {
        // Such a table would lose rows that its readable snapshot lacks, and could not be read at
        // all.
        if (vectors && logExpires) {
            return;
        }
        note();
        table.live().retireSegments();
        hasLost |= logExpires;
        if (logExpires && !tiered && !keyed) {
            table.forget(row -> true);
        }
        write();
    }

    private FileStoreTable lake() throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    private void write() {
        int partitions = 1 + random.below(3);
        for (int batch = random.below(4); batch >= 0; batch--) {
            for (int left = random.below(40); left >= 0; left--) {
                int id = random.below(50);
                Row row = random.row(table.type());
                row.setField(0, id);
                row.setField(1, firstPartition + id % partitions);
                row.setField(2, random.below(100));
                // Fluss's tiering job never ends a round if a bucket's last write changes nothing.
                if (keyed && random.oneIn(4)) {
                    table.write(Rows.comparable(row));
                    row.setKind(RowKind.DELETE);
                }
                table.write(row);
            }
            table.flush();
            if (random.oneIn(2)) {
                note();
            }
        }
    }

    private void note() {
        Instant time = table.mark();
        marks.put(time, table.rows());
        steps.add(time.toString());
    }

    private void check(Instant time, List<Row> then, Instant earliest) throws Exception {
        int columns = table.type().getFieldCount();
        int bound = random.oneIn(2) ? 100 : random.below(100);
        List<Row> expected =
                then.stream()
                        .filter(row -> row.<Integer>getFieldAs(2) < bound)
                        .map(row -> Row.join(row, new Row(columns - row.getArity())))
                        .collect(toList());
        // Without a lake, a read must name partitions that the table had then.
        Set<String> named =
                partitioned && !tiered
                        ? then.stream().map(row -> "" + row.getField(1)).collect(toSet())
                        : Set.of();
        if (partitioned && !tiered && named.isEmpty()) {
            assertRefused(
                    () -> ReadContexts.capture(table.name(), stack.fluss(), time), table.name());
            return;
        }
        ReadContext context;
        try {
            context =
                    ReadContexts.capture(
                            table.name(),
                            stack.fluss(),
                            named.stream().map(value -> Map.of("p", value)).collect(toList()),
                            Duration.ZERO,
                            time);
        } catch (LakeseamException e) {
            assertThat(hasLost).as("something is lost, for %s", e.getMessage()).isTrue();
            assertThat(earliest == null || time.isBefore(earliest))
                    .as("before %s", earliest)
                    .isTrue();
            assertThat(e).hasMessageContaining(table.name()).hasMessageContaining("To keep more");
            return;
        }
        String file = newFile();
        ReadContexts.save(context, file);
        String engine = random.pick("auto", "auto", "sdk");
        String scan =
                random.oneIn(3)
                        ? hint("scan.context", file, "scan.engine", engine)
                        : hint("scan.timestamp", time.toString(), "scan.engine", engine);
        String partitions = named.isEmpty() ? "" : " AND p IN (" + String.join(", ", named) + ")";
        assertSameRows(
                sql.rows("SELECT * FROM %s WHERE n < %d%s", table + scan, bound, partitions),
                expected);
    }
}
