package io.lakeseam.flink;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.BucketJoinSourceBuilder;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.testing.LocalTable;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.connector.testutils.source.reader.TestingSplitEnumeratorContext;
import org.apache.flink.metrics.groups.SplitEnumeratorMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalSplitEnumeratorMetricGroup;
import org.apache.flink.runtime.metrics.groups.UnregisteredMetricGroups;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An enumerator's state holds a digest of its query. The files are what release 0.2.0 wrote for
 * these queries, which must still be taken for the same.
 */
class ReleasedQueryTest {
    @TempDir private Path warehouse;

    private LocalTable table;

    @BeforeEach
    void createTheTable() {
        table = new LocalTable(warehouse, Map.of());
    }

    private static <S extends SourceSplit, C> void restore(Source<?, S, C> source, String name)
            throws Exception {
        TestingSplitEnumeratorContext<S> context =
                new TestingSplitEnumeratorContext<>(1) {
                    @Override
                    public SplitEnumeratorMetricGroup metricGroup() {
                        return new InternalSplitEnumeratorMetricGroup(
                                UnregisteredMetricGroups
                                        .createUnregisteredJobManagerOperatorMetricGroup());
                    }
                };
        try (InputStream in =
                        ReleasedQueryTest.class.getResourceAsStream(
                                "/released/v3/" + name + ".bin");
                SplitEnumerator<S, C> enumerator =
                        source.restoreEnumerator(
                                context,
                                source.getEnumeratorCheckpointSerializer()
                                        .deserialize(3, in.readAllBytes()))) {
            enumerator.start();
        }
    }

    @Test
    void aScan() {
        assertThatCode(() -> restore(table.source().build(), "scan-query"))
                .doesNotThrowAnyException();
    }

    @Test
    void aJoinAndNoOther() {
        BucketJoinSourceBuilder join =
                BucketJoinSource.builder()
                        .left("shop.t")
                        .right("shop.t")
                        .warehouse(warehouse.toString())
                        .type(JoinType.LEFT);
        assertThatCode(() -> restore(join.columns("k", "right_v").build(), "join-query"))
                .doesNotThrowAnyException();
        assertThatThrownBy(() -> restore(join.columns("k", "left_v").build(), "join-query"))
                .hasMessageContaining("Cannot restore");
    }
}
