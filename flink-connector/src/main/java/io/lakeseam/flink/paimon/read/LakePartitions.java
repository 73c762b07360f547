package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.row.PaimonRows;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.data.DataGetters;

/** The partitions of a table's newest snapshot. */
@Internal
public final class LakePartitions {
    private LakePartitions() {}

    /** The values of each. */
    public static List<RowData> of(PaimonTable table) {
        RowType type = table.layout().partitionType();
        Function<DataGetters, RowData> copier = PaimonRows.INSTANCE.copier(type, type);
        return table.call(
                "list the partitions of " + table.name(),
                () ->
                        table.unwrap().newSnapshotReader().partitions().stream()
                                .map(copier)
                                .collect(toList()));
    }
}
