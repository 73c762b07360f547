package io.lakeseam.flink.official;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.write.ChangeLimits;
import io.lakeseam.flink.paimon.write.GuardedWrite;
import io.lakeseam.flink.paimon.write.GuardedWrite.Statement;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableName;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.FileStoreTable;

/** The checks of Paimon's sink. */
final class PaimonWriteChecks implements WriteChecks {
    private final StoreAddress address;
    private final TableName name;
    private final FileStoreTable table;

    /**
     * @param table with the statement's options
     */
    PaimonWriteChecks(StoreAddress address, TableName name, FileStoreTable table) {
        this.address = address;
        this.name = name;
        this.table = table;
    }

    @Override
    public boolean mayDeleteAtOnce(List<ResolvedExpression> conditions) {
        return ChangeLimits.namesItsPartitions(table, conditions);
    }

    @Override
    public Optional<GuardedWrite> ofChange(List<String> assigned, Filter rows) {
        Statement statement = assigned.isEmpty() ? Statement.DELETE : Statement.UPDATE;
        if (statement == Statement.DELETE && table.coreOptions().ignoreDelete()) {
            // The table's owner has asked that the rows stay.
            return Optional.empty();
        }
        if (statement == Statement.DELETE) {
            ChangeLimits.checkTakesDeletions(name, table);
        } else if (!Collections.disjoint(assigned, table.partitionKeys())) {
            ChangeLimits.checkKeysCanMove(name, table);
        }
        return PaimonCatalog.call(
                address,
                "list the files of " + name,
                () -> {
                    ChangeLimits.checkScanIsCurrent(name, table, statement.name(), rows);
                    return GuardedWrite.of(name, table, statement, assigned);
                });
    }

    @Override
    public Optional<GuardedWrite> ofInsert(@Nullable Map<String, String> overwritten) {
        ChangeLimits.checkKeysCanMove(name, table);

        if (overwritten == null) {
            return GuardedWrite.of(name, table, Statement.INSERT, List.of());
        }
        CoreOptions options = table.coreOptions();
        ChangeLimits.checkOverwrite(name, options, overwritten);
        // If all is replaced, the deletion of a key that moves lands where no old row remains.
        boolean harmless =
                overwritten.isEmpty()
                        && !options.dynamicPartitionOverwrite()
                        && options.mergeEngine() == CoreOptions.MergeEngine.DEDUPLICATE;
        return GuardedWrite.of(
                name, table, harmless ? Statement.INSERT : Statement.OVERWRITE, List.of());
    }
}
