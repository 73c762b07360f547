package io.lakeseam.flink.paimon.backfill;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The file in which a lake remembers a backfill. */
@Timeout(10)
class BackfillRecordTest {
    private static final String VERSION_1 =
            "{\"version\":1,\"snapshot\":7,\"user\":\"lakeseam-backfill-a\",\"stamp\":1000,\"committed\":2000,\"overwrites\":true,\"partitions\":[{\"name\":\"2025$eu\",\"before\":3,\"after\":0},{\"name\":\"2026$żółć\",\"before\":0,\"after\":5}]}";

    @Test
    void version1OpensWhole() {
        Backfill backfill = Backfill.fromJson(VERSION_1);

        assertThat(backfill.toJson()).isEqualTo(VERSION_1);
        assertThat(backfill.hasReplaced("2025$eu")).isTrue();
        assertThat(Backfills.partitionsMadeBy(List.of(backfill))).containsExactly("2026$żółć");
    }

    @Test
    void aLaterVersionIsRefused() {
        assertThatThrownBy(
                        () ->
                                Backfill.fromJson(
                                        VERSION_1.replace("\"version\":1", "\"version\":2")))
                .hasMessageContaining("later release");
    }
}
