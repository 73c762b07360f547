package io.lakeseam.flink.scan.plan;

import io.lakeseam.flink.context.SelectedPartitions;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.TableLayout;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Which partitions a scan selects. It always decides on typed values. */
@Internal
public final class PartitionChoice {
    private final RowType type;
    private final Filter filter;
    private final Predicate<RowData> dynamic;

    /**
     * @param dynamic a further test of a partition's values, known only at run time
     */
    public PartitionChoice(TableLayout layout, Filter filter, Predicate<RowData> dynamic) {
        this.type = layout.partitionType();
        this.filter = filter.only(layout.partitionKey());
        this.dynamic = dynamic;
    }

    public boolean selects(RowData values) {
        return filter.test(values, type) && dynamic.test(values);
    }

    /** A name that cannot be parsed is selected. No row can have it, so its partition is empty. */
    public boolean selects(String name) {
        return PartitionNames.values(name, type).map(this::selects).orElse(true);
    }

    /** The same choice, for a capture. */
    public SelectedPartitions byName() {
        return type.getFieldCount() == 0
                ? SelectedPartitions.ALL
                : new SelectedPartitions(this::selects, PartitionNames.listedBy(filter, type));
    }
}
