package io.lakeseam.e2e.stack;

/** Flink's source function, whose package depends on the line. */
@SuppressWarnings("deprecation")
public interface PlainSource<T>
        extends org.apache.flink.streaming.api.functions.source.legacy.SourceFunction<T> {}
