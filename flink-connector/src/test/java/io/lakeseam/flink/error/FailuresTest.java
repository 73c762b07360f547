package io.lakeseam.flink.error;

import static org.apache.flink.runtime.executiongraph.failover.ExecutionFailureHandler.isUnrecoverableError;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.LakeseamException;
import java.util.List;
import org.apache.flink.util.SerializedThrowable;
import org.junit.jupiter.api.Test;

/** Users see the exception that the manual names, and Flink restarts only where that may help. */
class FailuresTest {
    @Test
    void aRefusalEndsTheJob() {
        for (LakeseamException refusal :
                List.of(Failures.refuse("No."), Failures.unsupported("a reason", "No."))) {
            // This is how an error reaches the SQL client from a cluster.
            assertThat(new SerializedThrowable(refusal))
                    .hasMessage("io.lakeseam.flink.LakeseamException: No.");
            assertThat(isUnrecoverableError(new IllegalStateException(refusal))).isTrue();
            assertThat(Failures.isRefusal(refusal)).isTrue();
        }
    }

    @Test
    void aTemporaryFailureRestartsIt() {
        LakeseamException failure = Failures.unavailable(null, "Not now.");

        assertThat(failure.toString()).startsWith("io.lakeseam.flink.LakeseamException");
        assertThat(isUnrecoverableError(new IllegalStateException(failure))).isFalse();
        assertThat(Failures.isRefusal(failure)).isFalse();
    }
}
