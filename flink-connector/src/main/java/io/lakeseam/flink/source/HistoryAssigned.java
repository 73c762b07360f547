package io.lakeseam.flink.source;

import org.apache.flink.api.connector.source.SourceEvent;

/** Tells a reader that it will be given no more history, so it may let its watermarks go. */
final class HistoryAssigned implements SourceEvent {
    private static final long serialVersionUID = 1L;
}
