package io.lakeseam.flink.fluss;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.fluss.rpc.protocol.ApiKeys;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A server's version shows in the newest call that it knows. */
@Timeout(30)
class FlussVersionTest {
    @Test
    void aServerWithoutLeasesIsTooOld() {
        assertThatThrownBy(() -> FlussClient.checkVersion("fluss:9123", ApiKeys.ALTER_TABLE.id))
                .hasMessageContainingAll("fluss:9123", "older than 0.9", "Upgrade");
    }

    @Test
    void aNewerServerIsTaken() {
        assertThatCode(() -> FlussClient.checkVersion("fluss:9123", Short.MAX_VALUE))
                .doesNotThrowAnyException();
    }
}
