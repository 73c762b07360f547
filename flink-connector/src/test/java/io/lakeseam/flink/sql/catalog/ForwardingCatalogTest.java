package io.lakeseam.flink.sql.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.flink.table.catalog.Catalog;
import org.junit.jupiter.api.Test;

/** No method of Flink's catalog interface is left to its default by mistake. */
class ForwardingCatalogTest {
    @Test
    void everyOtherMethodIsForwarded() {
        assertThat(LakeseamCatalog.class.getMethods())
                .filteredOn(method -> method.getDeclaringClass() == Catalog.class)
                // Neither official catalog has the others either, so Flink's defaults are theirs
                // too.
                .isNotEmpty()
                .allSatisfy(
                        method -> {
                            for (Class<?> official :
                                    List.of(
                                            org.apache.paimon.flink.FlinkCatalog.class,
                                            org.apache.fluss.flink.catalog.FlinkCatalog.class)) {
                                assertThat(
                                                official.getMethod(
                                                                method.getName(),
                                                                method.getParameterTypes())
                                                        .getDeclaringClass())
                                        .isEqualTo(Catalog.class);
                            }
                        });
    }
}
