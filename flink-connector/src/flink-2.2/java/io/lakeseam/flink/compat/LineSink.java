package io.lakeseam.flink.compat;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** A sink with the method that Flink 1.20 asks of one, and that this line has dropped. */
@Internal
public interface LineSink<T> extends Sink<T> {
    SinkWriter<T> createWriter(InitContext context) throws IOException;

    /** Nothing makes one. */
    interface InitContext extends WriterInitContext {}
}
