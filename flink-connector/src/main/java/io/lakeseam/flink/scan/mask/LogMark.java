package io.lakeseam.flink.scan.mask;

/** A place in a bucket's log up to which a tail has been decoded. */
final class LogMark {
    final long offset;

    /** How many of the tail's rows lie before the offset. */
    final int rows;

    /** When the server took the record before the offset. */
    final long commitTime;

    LogMark(long offset, int rows, long commitTime) {
        this.offset = offset;
        this.rows = rows;
        this.commitTime = commitTime;
    }

    LogMark earlier(LogMark other) {
        return other.offset < offset ? other : this;
    }
}
