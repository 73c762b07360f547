package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * How a node's rows are spread over the splits. A split has some buckets and partitions of each
 * scanned table, so what counts is which fields still have the values of those tables' columns.
 */
@Internal
public final class Distribution {
    /** How finely the scans may be cut into splits, from the finest to the coarsest. */
    public enum Grain {
        /** There is one scan, and any of its rows may go to any split. */
        FILES,
        /** A split must have all buckets that can hold the same keys. */
        BUCKETS,
        ONE_SPLIT
    }

    public final Grain grain;

    /** The table of each of the node's scans. */
    final List<SourceTable> tables;

    /** For each field, the stored column whose value it has. Empty for a computed field. */
    final List<Optional<StoredColumn>> fields;

    /**
     * The partition columns that the joins equate and that the aggregates group by, such as
     * [orders.day, lineitem.day]. Each list has one column for each scan.
     */
    final List<List<String>> partitionKeys;

    Distribution(
            Grain grain,
            List<SourceTable> tables,
            List<Optional<StoredColumn>> fields,
            List<List<String>> partitionKeys) {
        this.grain = grain;
        this.tables = tables;
        this.fields = fields;
        this.partitionKeys = grain == Grain.ONE_SPLIT ? List.of() : partitionKeys;
    }

    static Distribution ofScan(ScanSpec scan, int fieldCount) {
        return new Distribution(
                Grain.FILES,
                List.of(scan.source),
                IntStream.range(0, fieldCount)
                        .mapToObj(scan.shape::column)
                        .map(
                                field ->
                                        field.map(
                                                column ->
                                                        new StoredColumn(
                                                                0, column.getName(), false)))
                        .collect(toList()),
                scan.source.layout().partitionKey().stream().map(List::of).collect(toList()));
    }

    /** The distribution of rows made of some of these fields. A -1 stands for a computed one. */
    Distribution select(IntStream chosen) {
        return new Distribution(
                grain, tables, chosen.mapToObj(this::field).collect(toList()), partitionKeys);
    }

    Distribution inOneSplit() {
        return new Distribution(Grain.ONE_SPLIT, tables, fields, List.of());
    }

    /** Whether the scans can be cut so that rows which are equal in these fields share a split. */
    public boolean keepsTogether(int[] keys) {
        IntPredicate hasBucketKey =
                scan ->
                        !layout(scan).bucketKey().isEmpty()
                                && layout(scan).bucketKey().stream()
                                        .allMatch(column -> isAmong(keys, scan, column));
        return grain == Grain.ONE_SPLIT || IntStream.range(0, tables.size()).anyMatch(hasBucketKey);
    }

    /** The distribution that {@link #keepsTogether keeps such rows together}. */
    Distribution groupedBy(int[] keys) {
        List<List<String>> grouped = new ArrayList<>(partitionKeys);
        grouped.removeIf(
                key ->
                        IntStream.range(0, key.size())
                                .noneMatch(scan -> isAmong(keys, scan, key.get(scan))));
        return new Distribution(
                grain == Grain.FILES ? Grain.BUCKETS : grain, tables, fields, grouped);
    }

    /** A padded field does not count, since its nulls arise in every split. */
    private boolean isAmong(int[] keys, int scan, String column) {
        return IntStream.of(keys)
                .anyMatch(key -> comesFrom(key, scan, column) && !field(key).orElseThrow().padded);
    }

    Optional<StoredColumn> field(int index) {
        return index < 0 ? Optional.empty() : fields.get(index);
    }

    /** Whether a field has the values of that column. */
    boolean comesFrom(int field, int scan, String column) {
        return field(field)
                .filter(stored -> stored.scan == scan && stored.name.equals(column))
                .isPresent();
    }

    TableLayout layout(int scan) {
        return tables.get(scan).layout();
    }

    /** The partition columns of one scan by which all scans can be split further. */
    public List<String> partitionKey(int scan) {
        return partitionKeys.stream().map(key -> key.get(scan)).collect(toList());
    }

    /** A column of one of the scans. */
    static final class StoredColumn {
        final int scan;
        final String name;

        /** Whether an outer join may have put a null in its place. */
        final boolean padded;

        StoredColumn(int scan, String name, boolean padded) {
            this.scan = scan;
            this.name = name;
            this.padded = padded;
        }

        /** The column above a join, which has that many scans on the left of this one's side. */
        StoredColumn joined(int scansBefore, boolean pads) {
            return new StoredColumn(scansBefore + scan, name, padded || pads);
        }
    }
}
