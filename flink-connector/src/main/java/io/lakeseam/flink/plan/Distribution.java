package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.TableLayout;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * How a node's rows are spread over the splits. A split has some buckets and partitions of each
 * scanned table, so what counts is which fields still have the values of those tables' columns.
 */
@Internal
public final class Distribution {
    /** The table of each of the node's scans. */
    final List<SourceTable> tables;

    /**
     * For each field, the stored column whose value it has, unless an outer join has padded it with
     * null. Empty for a computed field.
     */
    final List<Optional<StoredColumn>> fields;

    /**
     * The partition columns that the joins equate, such as [orders.day, lineitem.day]. Each list
     * has one column for each scan.
     */
    final List<List<String>> partitionKeys;

    Distribution(
            List<SourceTable> tables,
            List<Optional<StoredColumn>> fields,
            List<List<String>> partitionKeys) {
        this.tables = tables;
        this.fields = fields;
        this.partitionKeys = partitionKeys;
    }

    static Distribution ofScan(ScanSpec scan, int fieldCount) {
        return new Distribution(
                List.of(scan.source),
                IntStream.range(0, fieldCount)
                        .mapToObj(scan.shape::column)
                        .map(field -> field.map(column -> new StoredColumn(0, column.getName())))
                        .collect(toList()),
                scan.source.layout().partitionKey().stream().map(List::of).collect(toList()));
    }

    /** The distribution of rows made of some of these fields. A -1 stands for a computed one. */
    Distribution select(IntStream chosen) {
        return new Distribution(
                tables, chosen.mapToObj(this::field).collect(toList()), partitionKeys);
    }

    Optional<StoredColumn> field(int index) {
        return index < 0 ? Optional.empty() : fields.get(index);
    }

    /** Whether a field has the values of that column. */
    boolean comesFrom(int field, int scan, String column) {
        return fields.get(field)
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

        StoredColumn(int scan, String name) {
            this.scan = scan;
            this.name = name;
        }
    }
}
