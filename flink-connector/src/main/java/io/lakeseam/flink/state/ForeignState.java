package io.lakeseam.flink.state;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import java.io.IOException;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Explains source state that is in none of Lakeseam's formats. */
@Internal
public final class ForeignState {
    private ForeignState() {}

    public static LakeseamException refusal(Object table, Exception cause) {
        return refuse(
                cause,
                "Cannot restore the read of %s: its state is of another connector, or of a later release of Lakeseam. Lakeseam takes over only the state of a stream of Fluss's source. To go on with the official connector, set scan.engine to 'official'. Otherwise restore with the release that wrote the state, or start afresh.",
                table);
    }

    /** A serializer that gives the refusal for whatever it cannot read. */
    public static <T> SimpleVersionedSerializer<T> refusing(
            SimpleVersionedSerializer<T> own, Object table) {
        return handling(
                own,
                error -> {
                    throw refusal(table, error);
                });
    }

    /** A serializer that gives the handler's value for whatever it cannot read. */
    public static <T> SimpleVersionedSerializer<T> handling(
            SimpleVersionedSerializer<T> own, Function<Exception, T> handler) {
        return new SimpleVersionedSerializer<T>() {
            @Override
            public int getVersion() {
                return own.getVersion();
            }

            @Override
            public byte[] serialize(T value) throws IOException {
                return own.serialize(value);
            }

            @Override
            public T deserialize(int version, byte[] bytes) {
                try {
                    return own.deserialize(version, bytes);
                } catch (IOException | RuntimeException e) {
                    return handler.apply(e);
                }
            }
        };
    }
}
