package io.lakeseam.flink.state;

import static io.lakeseam.flink.error.Failures.refuse;

import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;

/**
 * Writes one kind of checkpointed state in an explicit format. It reads every version that a
 * release has written, and refuses any other.
 */
@Internal
public abstract class StateSerializer<T> implements SimpleVersionedSerializer<T> {
    private final String what;
    private final List<Integer> versions;

    /**
     * @param versions those that it reads, in rising order. It writes the last.
     */
    protected StateSerializer(String what, Integer... versions) {
        this.what = what;
        this.versions = List.of(versions);
    }

    protected abstract void write(T value, DataOutputView out) throws IOException;

    /** Reads a value that was written in the version {@code stored}. */
    protected abstract T read(int stored, DataInputView in) throws IOException;

    @Override
    public final int getVersion() {
        return versions.get(versions.size() - 1);
    }

    @Override
    public final byte[] serialize(T value) throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(256);
        write(value, out);
        return out.getCopyOfBuffer();
    }

    @Override
    public final T deserialize(int stored, byte[] bytes) throws IOException {
        if (!versions.contains(stored)) {
            throw refuse(
                    "Cannot restore %s of version %d: this release of Lakeseam reads the versions %s. Restore with the release that wrote it, or a later one.",
                    what, stored, versions);
        }
        return read(stored, new DataInputDeserializer(bytes));
    }
}
