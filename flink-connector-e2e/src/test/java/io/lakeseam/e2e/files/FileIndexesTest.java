package io.lakeseam.e2e.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code sys.rewrite_file_index} must leave a table with the rows that it had. */
class FileIndexesTest extends StackTest {
    private final Sql operator =
            stack.sql(
                    map(
                            "execution.runtime-mode",
                            "BATCH",
                            "parallelism.default",
                            "1",
                            "table.dml-sync",
                            "true"));

    @Test
    void anIndexThatAFileHasOrHadLosesNoFile() throws Exception {
        String name = paimon(TableShape.of("v INT, z INT"), List.of(Row.of(2, 3)));
        for (String columns : List.of("v", "v", "z", "v")) {
            operator.execute(
                    "ALTER TABLE lake.shop.%s SET ('file-index.bitmap.columns' = '%s')",
                    name, columns);
            operator.rows("CALL lake.sys.rewrite_file_index(`table` => 'shop." + name + "')");

            assertThat(stored(name)).containsExactly(Row.of(2, 3));
            assertThat(PaimonRows.files(stack.warehouse().table(name)).get(0).embeddedIndex())
                    .isNotNull();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"DROP a", "MODIFY v BIGINT"})
    void noIndexHidesARow(String change) throws Exception {
        String name = paimon(TableShape.of("a INT, v INT, z INT"), List.of(Row.of(1, 2, 3)));
        String call = "CALL lake.sys.rewrite_file_index(`table` => 'shop." + name + "')";

        operator.execute("ALTER TABLE lake.shop.%s %s", name, change);
        operator.execute("ALTER TABLE lake.shop.%s SET ('file-index.bitmap.columns' = 'v')", name);

        assertRefused(() -> operator.rows(call), name, "'v'", "INSERT OVERWRITE");
        operator.run("INSERT OVERWRITE lake.shop.%s SELECT * FROM lake.shop.%1$s", name);
        operator.rows(call);

        assertThat(operator.rows("SELECT z FROM paimon.shop." + name + " WHERE v = 2"))
                .containsExactly(Row.of(3));
    }
}
