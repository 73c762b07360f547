package io.lakeseam.flink.error;

import io.lakeseam.flink.LakeseamException;
import java.util.Locale;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;

/** Builds the two kinds of error that users see. Bugs are plain Java exceptions. */
@Internal
public final class Failures {
    private Failures() {}

    /** An error that trying again cannot cure. It ends the job, whatever the restart strategy. */
    public static LakeseamException refuse(String format, @Nullable Object... args) {
        return new LakeseamException(String.format(Locale.ROOT, format, args), null, null);
    }

    public static LakeseamException refuse(
            @Nullable Throwable cause, String format, @Nullable Object... args) {
        return new LakeseamException(String.format(Locale.ROOT, format, args), cause, null);
    }

    /**
     * Refuses what only the store's own connector can do. SQL hands such a statement over.
     *
     * @param reason says in a few words what needs that connector, for EXPLAIN
     */
    public static LakeseamException unsupported(
            String reason, String format, @Nullable Object... args) {
        return new LakeseamException(String.format(Locale.ROOT, format, args), null, reason);
    }

    /** The reason of an error that {@link #unsupported} has made. */
    public static Optional<String> whyUnsupported(Throwable error) {
        return isRefusal(error)
                ? Optional.ofNullable(((LakeseamException) error).whyUnsupported)
                : Optional.empty();
    }

    /** An error that may be temporary. Flink restarts the job as it is configured to. */
    public static LakeseamException unavailable(
            @Nullable Throwable cause, String format, @Nullable Object... args) {
        return new LakeseamException.Temporary(String.format(Locale.ROOT, format, args), cause);
    }

    /** For a thread that Flink interrupted in order to cancel its task. */
    public static LakeseamException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return unavailable(cause, "Interrupted while waiting.");
    }

    /** Lets a task be cancelled in the middle of a long computation. */
    public static void checkInterrupted() {
        if (Thread.currentThread().isInterrupted()) {
            throw interrupted(new InterruptedException());
        }
    }

    public static boolean isRefusal(Throwable error) {
        return error instanceof LakeseamException
                && !(error instanceof LakeseamException.Temporary);
    }

    public static boolean causedBy(Throwable error, Class<? extends Throwable> type) {
        return ExceptionUtils.findThrowable(error, type).isPresent();
    }

    /** The innermost cause in a few words and with no full stop, to be quoted in a message. */
    public static String reason(Throwable error) {
        Throwable root = error;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String message = root.getMessage();
        return message == null
                ? root.getClass().getSimpleName()
                : message.lines().findFirst().orElse("").replaceFirst("[.\\s]+$", "");
    }
}
