package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** The catalog, the sink and a scan over Paimon's JDBC catalog with its lock. */
class MetastoreTest extends StackTest {
    @Test
    void jobsCommitSideBySide() throws Exception {
        String name = newName();
        sql.execute(
                "CREATE CATALOG meta WITH ('type' = 'lakeseam', 'metastore' = 'jdbc', 'uri' = 'jdbc:sqlite:%s.db?busy_timeout=30000', 'lock.enabled' = 'true', 'warehouse' = 'file://%1$s')",
                stack.directory().resolve(name));
        sql.execute("USE CATALOG meta");
        sql.execute("CREATE TABLE t (id INT)");
        sql.execute("ALTER TABLE t ADD v STRING");
        List<Row> expected = new ArrayList<>();
        for (int round = 0; round < 3; round++) {
            List<TableResult> jobs = new ArrayList<>();
            for (int id = 2 * round; id < 2 * round + 2; id++) {
                jobs.add(sql.execute("INSERT INTO t VALUES (%d, 'v')", id));
                expected.add(Row.of(id, "v"));
            }
            for (TableResult job : jobs) {
                job.await();
            }
        }
        assertThat(sql.metric("columnarRowsWritten")).isEqualTo(1);

        assertSameRows(sql.rows("SELECT * FROM t"), expected);
        assertThat(sql.metric("columnarRowsRead")).isEqualTo(6);
        sql.execute("DROP TABLE t");
        assertThat(sql.rows("SHOW TABLES")).isEmpty();
    }
}
