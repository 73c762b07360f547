package io.lakeseam.flink.compat;

import io.lakeseam.flink.error.Failures;
import java.io.FileNotFoundException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.apache.flink.util.ExceptionUtils;
import org.apache.fluss.exception.KvSnapshotNotExistException;
import org.apache.paimon.fs.UnsupportedSchemeException;

/**
 * Tells apart the failures for which Paimon, Fluss and Jackson have no exception type, by their
 * text.
 */
@Internal
public final class ErrorTexts {
    static final String CONFLICT = "conflicts detected";
    static final String EXPIRED_PARTITION = "writing data to expired partitions";
    static final String DELETED_FILES = "have been deleted";
    static final String SMALL_BUFFER = "Mem table is too small";
    static final String SMALL_SORT_BUFFER = "The record exceeds the maximum size";
    static final String SMALL_SPILLING_BUFFER = "Record is too big";
    static final String DELTA_STRING_READER = "DeltaByteArrayReader";
    static final String NO_KV_SNAPSHOT = "Kv snapshot not found";

    static final String NO_LOCAL_RECORD = "is larger than the max timestamp";

    static final String CLOSED_LOADER = "Trying to access closed classloader";

    static final String UNKNOWN_USER = "not found, or password incorrect";

    private ErrorTexts() {}

    /** Fluss has an entry for a lake snapshot, but the file with its seams has been deleted. */
    public static boolean isSeamsFileGone(Throwable error) {
        String trace = ExceptionUtils.stringifyException(error);
        return trace.contains(".offsets") && trace.contains(FileNotFoundException.class.getName());
    }

    /** Paimon's empty write buffer cannot hold one row. Each kind of buffer has its own text. */
    public static boolean isRowTooLarge(Throwable error) {
        return says(error, SMALL_BUFFER)
                || says(error, SMALL_SORT_BUFFER)
                || says(error, SMALL_SPILLING_BUFFER);
    }

    /** Paimon's privileges know no user with this name and password. */
    public static boolean isUnknownPaimonUser(Throwable error) {
        return says(error, UNKNOWN_USER);
    }

    /** A thread has used the class loader of a job that has ended. */
    public static boolean isClosedClassLoader(Throwable error) {
        return says(error, CLOSED_LOADER);
    }

    /**
     * Fluss has found no offset for a past time, because the records that it would look at have
     * expired.
     */
    public static boolean isTimeWithoutRecords(Throwable error) {
        return says(error, NO_LOCAL_RECORD);
    }

    /** Paimon has refused a commit, because the table has changed since its files were written. */
    public static boolean isCommitConflict(Throwable error) {
        return says(error, CONFLICT) || says(error, EXPIRED_PARTITION);
    }

    /** Paimon has refused a commit, because its files are gone. */
    public static boolean isCommitOfDeletedFiles(Throwable error) {
        return says(error, DELETED_FILES);
    }

    /** Paimon's reader has failed on nested strings in DELTA_BYTE_ARRAY pages. */
    public static boolean isDeltaStringFault(Throwable error) {
        return Failures.causedBy(error, IndexOutOfBoundsException.class)
                && ExceptionUtils.stringifyException(error).contains(DELTA_STRING_READER);
    }

    /** No file system takes a path's scheme. Paimon may report that only as a suppressed error. */
    public static boolean isUnknownScheme(Throwable error) {
        String trace = ExceptionUtils.stringifyException(error);
        return trace.contains(UnsupportedSchemeException.class.getName())
                || trace.contains(UnsupportedFileSystemSchemeException.class.getName());
    }

    /**
     * A KV snapshot is really gone. Fluss throws the same type when it cannot reach the storage.
     */
    public static boolean isKvSnapshotGone(Throwable error) {
        return ExceptionUtils.findThrowable(error, KvSnapshotNotExistException.class)
                .filter(absent -> says(absent, NO_KV_SNAPSHOT))
                .isPresent();
    }

    public static boolean isJsonCutShort(JsonProcessingException error) {
        return error.getOriginalMessage().startsWith("Unexpected end-of-input");
    }

    public static boolean isJsonFieldRepeated(JsonProcessingException error) {
        return error.getOriginalMessage().startsWith("Duplicate field");
    }

    private static boolean says(Throwable error, String text) {
        return ExceptionUtils.findThrowableWithMessage(error, text).isPresent();
    }
}
