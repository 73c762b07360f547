package io.lakeseam.flink.scan;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.read.LakePartitions;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Finds the rows of a key that Fluss lacks although its table has them: those of a partition that
 * was tiered and then dropped. Each such key costs a scan of its bucket.
 */
@Internal
public final class LakeLookup implements AutoCloseable {
    /** How long Fluss's partitions are taken to stay as they are. */
    private static final Duration TRUST = Duration.ofSeconds(1);

    private final SourceTable table;
    private final RowType key;
    private final RowType columns;
    private final StoredTable store;
    private Deadline nextLook = Deadline.after(Duration.ZERO);
    private Set<Long> dropped = Set.of();
    private Set<String> live = Set.of();
    private Set<String> inLake = Set.of();

    /** The id that each live partition had when it was first seen. */
    private final Map<String, Long> firstIds = new HashMap<>();

    /** The partitions that are known to have been dropped and created again. */
    private final Set<String> cameAgain = new HashSet<>();

    private boolean someCameAgain;
    private boolean expires;

    /**
     * @param key the columns that a lookup has values for, which include the partition's
     * @param columns the columns of the rows, which include those
     */
    public LakeLookup(SourceTable table, RowType key, RowType columns) {
        this.table = table;
        this.key = key;
        this.columns = columns;
        this.store = StoredTable.open(table.location());
    }

    /** The names that Fluss has, or had, for the partitions of its lake. */
    public static Set<String> partitionsInLake(StoredTable store) {
        RowType type = store.layout().partitionType();
        return LakePartitions.of(store.lake()).stream()
                .map(values -> PartitionNames.name(PartitionNames.parts(values, type)))
                .collect(toSet());
    }

    /** The rows of a key for which Fluss has none. */
    public List<RowData> find(RowData values) throws IOException {
        List<Object> wanted = fields(values, key, key);
        if (wanted.contains(null) || !mayBeInLake(values)) {
            return List.of();
        }
        ScanSpec spec = new ScanSpec(table, columns, filter(wanted));
        String job = UUID.randomUUID().toString();
        RowDataSerializer copier = new RowDataSerializer(columns);
        List<RowData> found = new ArrayList<>();
        try (ScanPlanner planner = new ScanPlanner(spec, job, job);
                TableScanner scanner =
                        new TableScanner(
                                spec,
                                new String[] {System.getProperty("java.io.tmpdir")},
                                TaskMemory.OF_THIS_JVM,
                                new ScanCounters(
                                        new UnregisteredMetricsGroup(), new SimpleCounter()))) {
            for (BucketWork work : planner.plan(partition -> true)) {
                if (work.parts().isEmpty()) {
                    continue;
                }
                try (WorkReader reader = scanner.read(work, 0)) {
                    reader.forEach(
                            batch ->
                                    IntStream.range(0, batch.size())
                                            .mapToObj(batch::row)
                                            .filter(
                                                    row ->
                                                            Arrays.deepEquals(
                                                                    fields(row, columns, key)
                                                                            .toArray(),
                                                                    wanted.toArray()))
                                            .forEach(
                                                    row ->
                                                            found.add(
                                                                    copier.toBinaryRow(row)
                                                                            .copy())));
                }
            }
        }
        return found;
    }

    private boolean mayBeInLake(RowData values) {
        if (nextLook.expired()) {
            look();
            nextLook = Deadline.after(TRUST);
        }
        if (dropped.isEmpty()) {
            return false;
        }
        RowType type = table.layout().partitionType();
        String name =
                PartitionNames.name(
                        PartitionNames.parts(
                                GenericRowData.of(fields(values, key, type).toArray()), type));
        return inLake.contains(name)
                && (someCameAgain || cameAgain.contains(name) || !live.contains(name));
    }

    private void look() {
        FlussTable fluss = store.log();
        Set<Long> now =
                fluss.droppedSeams().entrySet().stream()
                        .filter(seam -> seam.getValue() > 0)
                        .map(seam -> seam.getKey().getPartitionId())
                        .collect(toSet());
        if (now.isEmpty()) {
            return;
        }
        Map<String, Long> ids = fluss.partitions();
        live = ids.keySet();
        if (!now.equals(dropped)) {
            boolean hasALake = fluss.isTiered() || !store.head().lostItsLake;
            inLake = hasALake ? partitionsInLake(store) : Set.of();
            expires = hasALake && store.lake().unwrap().coreOptions().partitionExpireTime() != null;
            if (expires) {
                cameAgain.addAll(RecreatedPartitions.among(store, inLake));
            }
            dropped = now;
        }
        Set<Long> tiered = fluss.tieredPartitions();
        ids.forEach(
                (name, id) -> {
                    if (!firstIds.computeIfAbsent(name, first -> id).equals(id)
                            || (inLake.contains(name) && !tiered.contains(id))) {
                        cameAgain.add(name);
                    }
                });
        // Fluss keeps no name of a dropped partition, but each has left one in a lake that expires
        // none.
        someCameAgain =
                !expires
                        && inLake.stream().filter(name -> !live.contains(name)).count()
                                < dropped.size();
    }

    private static List<Object> fields(RowData row, RowType type, RowType some) {
        List<Object> fields = new ArrayList<>();
        for (int index : RowTypes.indexes(type, some.getFieldNames())) {
            fields.add(
                    RowData.createFieldGetter(type.getTypeAt(index).copy(true), index)
                            .getFieldOrNull(row));
        }
        return fields;
    }

    /** One that the key passes. It skips partitions, buckets and pages. */
    private Filter filter(List<Object> values) {
        List<Filter> tests = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            LogicalType type = key.getTypeAt(i);
            Object value = values.get(i);
            if (type.is(LogicalTypeFamily.INTEGER_NUMERIC)
                    || type.isAnyOf(LogicalTypeRoot.DATE, LogicalTypeRoot.VARCHAR)) {
                Serializable literal =
                        value instanceof Number
                                ? (Serializable) ((Number) value).longValue()
                                : value.toString();
                tests.add(Filter.of(Filter.Op.IN, key.getFieldNames().get(i), List.of(literal)));
            }
        }
        return Filter.and(tests);
    }

    @Override
    public void close() {
        store.close();
    }
}
