package io.lakeseam.flink.source.enumerator;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.source.split.LakeseamSplit;
import java.util.List;
import org.apache.flink.connector.testutils.source.reader.TestingSplitEnumeratorContext;
import org.apache.flink.metrics.groups.SplitEnumeratorMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalSplitEnumeratorMetricGroup;
import org.apache.flink.runtime.metrics.groups.UnregisteredMetricGroups;

/**
 * Flink's test context, with all readers registered and with a job id among its metrics' variables.
 */
final class JobContext extends TestingSplitEnumeratorContext<LakeseamSplit> {

    JobContext(int readers) {
        super(readers);
        for (int reader = 0; reader < readers; reader++) {
            registerReader(reader, "localhost");
        }
    }

    @Override
    public SplitEnumeratorMetricGroup metricGroup() {
        return new InternalSplitEnumeratorMetricGroup(
                UnregisteredMetricGroups.createUnregisteredJobManagerOperatorMetricGroup());
    }

    List<String> assigned(int reader) {
        SplitAssignmentState<LakeseamSplit> state = getSplitAssignments().get(reader);
        return state == null
                ? List.of()
                : state.getAssignedSplits().stream().map(LakeseamSplit::splitId).collect(toList());
    }

    boolean hasEnded(int reader) {
        return getSplitAssignments().containsKey(reader)
                && getSplitAssignments().get(reader).hasReceivedNoMoreSplitsSignal();
    }

    int timesToldOfHistory(int reader) {
        return getSentEvents().getOrDefault(reader, List.of()).size();
    }
}
