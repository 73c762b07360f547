package io.lakeseam.flink.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.tiering.LakeseamTiering;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The arguments of the tiering job. */
@Timeout(10)
class TieringSettingsTest {
    private static TieringSettings with(String key, String value) {
        Map<String, String> arguments =
                new HashMap<>(
                        Map.of(
                                "fluss.bootstrap.servers",
                                "localhost:9123",
                                "datalake.format",
                                "Paimon"));
        arguments.put(key, value);
        return new TieringSettings(arguments);
    }

    @Test
    void eachKindOfArgumentReachesItsStore() {
        assertThat(with("datalake.paimon.warehouse", "/lake").address.catalogOptions())
                .containsEntry("warehouse", "/lake");
        assertThat(with("fluss.client.id", "a").address.flussOptions())
                .containsEntry("client.id", "a");
        assertThat(with("fluss.netty.client.num-network-threads", "2").address.flussOptions())
                .containsEntry("netty.client.num-network-threads", "2");
        assertThat(with("fluss.tiering.poll.table.interval", "3 s").pollInterval).hasSeconds(3);
        assertThat(with("lake.tiering.auto-expire-snapshot", "TRUE").expiresSnapshots).isTrue();
        assertThat(with("remote.timeout", "5 s").address.timeout()).hasSeconds(5);
    }

    @ParameterizedTest
    @CsvSource({
        "datalake.format,iceberg,only Paimon",
        "datalake.fromat,paimon,datalake.format",
        "fluss.client.nonsense,1,client.nonsense",
        "fluss.tiering.poll.table.interval,0 s,below 1 ms",
        "lake.tiering.auto-expire-snapshot,maybe,auto-expire-snapshot"
    })
    void aBadArgumentIsNamed(String key, String value, String words) {
        assertThatThrownBy(() -> with(key, value))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContaining(words);
    }

    @Test
    void theJarForFlink2RefusesBeforeItLooksAtThem() {
        assertThatThrownBy(() -> LakeseamTiering.main(new String[] {"--a", "b"}))
                .hasMessageContaining(
                        Line.FLINK.startsWith("1.") ? "unknown argument" : "lakeseam-flink-1.20");
    }
}
