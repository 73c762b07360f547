package io.lakeseam.flink.source;

import org.apache.flink.annotation.PublicEvolving;

/** Where a read of a Fluss table starts. */
@PublicEvolving
public enum StartupMode {
    /** With the table's rows: its baseline and its tail. */
    FULL,
    /** At the first record that the log retains. */
    EARLIEST,
    /** After the last record that the log has now. */
    LATEST,
    /** At the first record written at or after a given time. */
    TIMESTAMP
}
