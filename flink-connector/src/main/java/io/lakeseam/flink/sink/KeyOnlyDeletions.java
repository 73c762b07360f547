package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.Savepoint;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/**
 * On Flink 2, a SQL sink may take deletions that have only their key. That spares the job an
 * operator which keeps every row in state to complete them. But a table with sequence columns would
 * ignore such a deletion, so the sink stops at the first.
 */
@Internal
public final class KeyOnlyDeletions {
    private static final ConfigOption<Boolean> ENABLED =
            ConfigOptions.key("sink.key-only-deletes.enabled").booleanType().noDefaultValue();

    private final SinkTable table;
    private final int[] sequenceFields;

    KeyOnlyDeletions(WriteSpec spec) {
        this.table = spec.table();
        boolean checks =
                spec.takesKeyOnlyDeletions() && !table.unwrap().coreOptions().ignoreDelete();
        this.sequenceFields =
                table.sequenceColumns().stream()
                        .mapToInt(spec.columns()::indexOf)
                        .filter(field -> checks && field >= 0)
                        .toArray();
    }

    /**
     * Paimon's sink takes none by default, and a job that comes from it must keep its operators.
     */
    public static boolean areTaken(SinkTable table, ReadableConfig job, ClassLoader loader) {
        return Line.HAS_KEY_ONLY_DELETIONS
                && Configuration.fromMap(table.unwrap().options())
                        .getOptional(ENABLED)
                        .orElseGet(
                                () ->
                                        Savepoint.of(job, loader)
                                                .filter(PaimonTakeover::beganWithPaimon)
                                                .isEmpty());
    }

    void check(RowData row) {
        if (sequenceFields.length > 0
                && row.getRowKind() == RowKind.DELETE
                && IntStream.of(sequenceFields).allMatch(row::isNullAt)) {
            throw refuse(
                    "Cannot write a deletion to %s that has no value for %s: the table would ignore it. Set %s to false, so that Flink completes deletions, and read the source afresh from its start.",
                    table, table.sequenceColumns(), ENABLED.key());
        }
    }
}
