package io.lakeseam.flink;

import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/**
 * A failure whose message names the table, the cause and the remedy. It ends the job whatever the
 * restart strategy, unless it is {@link Temporary}.
 */
@PublicEvolving
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public class LakeseamException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** What the work needs the store's own connector for, if that is why it was refused. */
    @Internal public final @Nullable String whyUnsupported;

    @Internal
    public LakeseamException(
            String message, @Nullable Throwable cause, @Nullable String whyUnsupported) {
        super(message, cause);
        this.whyUnsupported = whyUnsupported;
    }

    /**
     * A failure that a restart may cure, such as a server that does not answer. It has a class of
     * its own because Flink decides by an error's class whether to restart.
     */
    @Internal
    @ThrowableAnnotation(ThrowableType.RecoverableError)
    public static final class Temporary extends LakeseamException {
        private static final long serialVersionUID = 1L;

        public Temporary(String message, @Nullable Throwable cause) {
            super(message, cause, null);
        }
    }
}
