package io.lakeseam.e2e.context;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.LakeseamException;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;

/** No system table, description or error shows a secret. */
class SecretsShownTest extends StackTest {
    private static final String SECRET = "hunter2";

    private String shown(String query, Object... args) throws Exception {
        String rows = sql.rows(query, args).toString();
        assertThat(rows).doesNotContain(SECRET);
        return rows;
    }

    @Test
    void theOptionsOfACatalog() throws Exception {
        sql.execute(
                "CREATE CATALOG keyed WITH ('type' = 'lakeseam', 'warehouse' = '%s', 'catalog-options-table.enabled' = 'true', 's3.secret-key' = '%s', 'uri' = 'jdbc:none://db?user=me&password=%2$s')",
                stack.warehouse().path(), SECRET);

        assertThat(shown("SELECT * FROM keyed.sys.catalog_options"))
                .contains(
                        "s3.secret-key, ******",
                        "user=me&password=******",
                        stack.warehouse().path());
        assertThat(
                        shown(
                                "SELECT `value` FROM keyed.sys.catalog_options WHERE `key` = 's3.secret-key'"))
                .isEqualTo(List.of(Row.of("******")).toString());
        assertThat(
                        sql.rows(
                                "SELECT `key` FROM keyed.sys.catalog_options WHERE `value` = '%s'",
                                SECRET))
                .isEmpty();
    }

    @Test
    void theOptionsOfATableAndOfItsLake() throws Exception {
        Model table =
                fluss(
                        TableShape.of("k INT")
                                .option("client.security.sasl.password", SECRET)
                                .option("origin", "https://me:" + SECRET + "@example.org/"));
        String name = table.live().name();

        for (String options :
                List.of(
                        "fresh.shop.`" + name + "$lake$options`",
                        "fresh.shop.`" + name + "$lake$schemas`",
                        "lake.shop.`" + name + "$options`",
                        "lake.sys.all_table_options")) {
            assertThat(shown("SELECT * FROM " + options))
                    .contains("sasl.password", "https://me:******@example.org/");
        }
        assertThat(
                        shown("SHOW CREATE TABLE " + table)
                                + shown("SHOW CREATE TABLE lake.shop." + name))
                .contains("datalake.enabled");
    }

    @Test
    void aPasswordInAUrlThatAnErrorQuotes() {
        Throwable error =
                catchThrowable(
                        () ->
                                sql.execute(
                                        "CREATE CATALOG broken WITH ('type' = 'lakeseam', 'warehouse' = '%s', 'metastore' = 'jdbc', 'uri' = 'jdbc:none://db?password=%s')",
                                        stack.warehouse().path(), SECRET));
        String ours =
                ExceptionUtils.stringifyException(
                        ExceptionUtils.findThrowable(error, LakeseamException.class).orElseThrow());

        assertThat(ours).contains("password=******").doesNotContain(SECRET);
    }
}
