package io.lakeseam.flink.sink;

import io.lakeseam.flink.paimon.write.Bundle;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.OperatorIOMetricGroup;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Makes an operator's record counts, which the web UI shows, count rows. Flink has counted each
 * bundle as one record.
 */
final class RowCounts {
    /** Whether the operator's records are serialized for another task. */
    final boolean endsTask;

    private final Counter received;
    private final Counter sent;
    private final Counter sentByTask;

    RowCounts(AbstractStreamOperator<?> operator) {
        OperatorIOMetricGroup own = operator.getMetricGroup().getIOMetricGroup();
        this.received = own.getNumRecordsInCounter();
        this.sent = own.getNumRecordsOutCounter();
        this.endsTask =
                !operator.getOperatorConfig()
                        .getOperatorNonChainedOutputs(operator.getUserCodeClassloader())
                        .isEmpty();
        this.sentByTask =
                endsTask
                        ? operator.getContainingTask()
                                .getEnvironment()
                                .getMetricGroup()
                                .getIOMetricGroup()
                                .getNumRecordsOutCounter()
                        : new SimpleCounter();
    }

    void received(Bundle bundle) {
        received.inc(bundle.rows.size() - 1L);
    }

    /** Gives the record to emit. */
    StreamRecord<Bundle> sent(Bundle bundle) {
        sent.inc(bundle.rows.size() - 1L);
        sentByTask.inc(bundle.rows.size() - 1L);
        return new StreamRecord<>(bundle);
    }
}
