package io.lakeseam.e2e.others;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table as Fluss 1.0 would describe it, made by changing its registration in ZooKeeper. */
class LaterFlussTest extends StackTest {
    private Model table() throws Exception {
        return fluss(
                        TableShape.of("k INT NOT NULL, p INT NOT NULL")
                                .partitionedBy("p")
                                .buckets(2, "k"))
                .put(0, 20, k -> Row.of(k, 1))
                .flush();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aPartitionWithItsOwnBucketCountIsRefused(int ofTheTable) throws Exception {
        Model table = table();
        stack.servers().reregister(table.live().info().getTablePath(), ofTheTable, Map.of());

        for (String clause : List.of("", " WHERE k = 4")) {
            assertRefused(
                    () -> sql.rows("SELECT * FROM " + table + clause),
                    table.name(),
                    "2 buckets",
                    "later than 0.9");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "table.statistics.columns=*",
                "table.datalake.historical-partition.enabled=true",
                "table.datalake.table-name=other"
            })
    void aFeatureThatWouldBeMisreadIsRefused(String option) throws Exception {
        Model table = table();
        String[] parts = option.split("=");
        stack.servers()
                .reregister(table.live().info().getTablePath(), 2, Map.of(parts[0], parts[1]));

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table), table.name(), parts[0], "later than 0.9");
    }
}
