package io.lakeseam.flink;

import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/** A failure whose message names the table, the cause and the remedy. */
@PublicEvolving
public class LakeseamException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    @Internal
    public LakeseamException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
