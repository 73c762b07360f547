package io.lakeseam.e2e.stack;

/** Flink's parallel source function, whose package depends on the line. */
@SuppressWarnings("deprecation")
public interface PlainParallelSource<T>
        extends org.apache.flink.streaming.api.functions.source.legacy.ParallelSourceFunction<T> {}
