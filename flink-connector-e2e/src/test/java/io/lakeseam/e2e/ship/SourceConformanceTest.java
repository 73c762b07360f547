package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import java.net.URL;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.connector.testframe.environment.MiniClusterTestEnvironment;
import org.apache.flink.connector.testframe.external.ExternalContextFactory;
import org.apache.flink.connector.testframe.external.ExternalSystemSplitDataWriter;
import org.apache.flink.connector.testframe.external.source.DataStreamSourceExternalContext;
import org.apache.flink.connector.testframe.external.source.TestingSourceSettings;
import org.apache.flink.connector.testframe.junit.annotations.TestContext;
import org.apache.flink.connector.testframe.junit.annotations.TestEnv;
import org.apache.flink.connector.testframe.junit.annotations.TestSemantics;
import org.apache.flink.connector.testframe.testsuites.SourceTestSuiteBase;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.Timeout;

/**
 * Flink's own suite for sources. A split is a partition, and the first half of its first rows is in
 * the lake.
 */
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SourceConformanceTest extends SourceTestSuiteBase<RowData> {
    @TestEnv final MiniClusterTestEnvironment flink = new MiniClusterTestEnvironment();
    @TestSemantics final CheckpointingMode[] semantics = {CheckpointingMode.EXACTLY_ONCE};
    @TestContext final ExternalContextFactory<TieredTable> tables = name -> new TieredTable();

    /** What the suite reads. */
    static final class TieredTable implements DataStreamSourceExternalContext<RowData> {
        private final TableShape shape =
                TableShape.of("n BIGINT, p INT").partitionedBy("p").buckets(1, "n");
        private final Stack stack = StackTest.sharedStack();
        private final LiveTable table;

        TieredTable() {
            try {
                table = stack.create(StackTest.newName(), shape);
            } catch (Exception e) {
                throw new IllegalStateException("The table was not made.", e);
            }
        }

        @Override
        public Source<RowData, ?, ?> createSource(TestingSourceSettings settings) {
            LakeseamSourceBuilder source =
                    LakeseamSource.builder().table("shop." + table.name()).options(stack.fluss());
            return (settings.getBoundedness() == Boundedness.BOUNDED ? source : source.unbounded())
                    .build();
        }

        @Override
        public List<RowData> generateTestData(
                TestingSourceSettings settings, int split, long seed) {
            RowDataSerializer serializer = new RowDataSerializer(shape.rowType());
            return new Random(seed)
                    .longs(200)
                    .mapToObj(n -> serializer.toBinaryRow(GenericRowData.of(n, split)).copy())
                    .collect(toList());
        }

        @Override
        public ExternalSystemSplitDataWriter<RowData> createSourceSplitDataWriter(
                TestingSourceSettings settings) {
            return new ExternalSystemSplitDataWriter<>() {
                private boolean tiered;

                @Override
                public void writeRecords(List<RowData> rows) {
                    rows.subList(0, rows.size() / 2).forEach(table::write);
                    if (!tiered) {
                        ThrowingRunnable.unchecked(table::tier).run();
                    }
                    tiered = true;
                    rows.subList(rows.size() / 2, rows.size()).forEach(table::write);
                    table.flush();
                }

                @Override
                public void close() {
                    table.flush();
                }
            };
        }

        @Override
        public TypeInformation<RowData> getProducedType() {
            return InternalTypeInfo.of(shape.rowType());
        }

        @Override
        public List<URL> getConnectorJarPaths() {
            return List.of();
        }

        @Override
        public void close() throws Exception {
            table.drop();
        }

        @Override
        public String toString() {
            return "a tiered table";
        }
    }
}
