package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.table.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A row that Paimon's own write buffer cannot hold. */
class LargeRowsTest extends OneTableTest {
    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    void aRowThatOutgrowsTheSdkBufferNamesItsOption(String spills) throws Exception {
        create(
                DataTypes.STRING(),
                "primary-key=k",
                "write-buffer-size=256kb",
                "write-buffer-spillable=" + spills);
        try (PaimonCatalog own =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", warehouse.toString())))) {
            SinkTable sink = new SinkTable(own.table(TableName.parse("shop.t"), Map.of()));
            List<Bundle> bundles = new ArrayList<>();
            RowRouter router = new RowRouter(sink, List.of("k", "v", "n"), 1, bundles::add);
            router.add(GenericRowData.of(1, StringData.fromString("x".repeat(1 << 20)), 0));
            router.flush();
            try (TableWriter writer =
                    new TableWriter(new WriterSetup(sink, "user").columnar(false))) {
                assertThatThrownBy(() -> writer.write(bundles.get(0)))
                        .hasMessageContainingAll("shop.t", "write-buffer-size")
                        .matches(Failures::isRefusal);
            }
        }
    }
}
