package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;

/** A sink with what this line of Flink lacks, which is nothing. */
@Internal
public interface LineSink<T> extends Sink<T> {}
