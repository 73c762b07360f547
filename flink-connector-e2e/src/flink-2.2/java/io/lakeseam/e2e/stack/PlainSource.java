package io.lakeseam.e2e.stack;

import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;

/** Flink's source function, whose package depends on the line. */
public interface PlainSource<T> extends SourceFunction<T> {}
