package io.lakeseam.flink.sink;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.Bundle;
import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * Lets bundles pass between operators: as they are within a chain, and as their bytes over the
 * network.
 */
final class BundleType extends GenericTypeInfo<Bundle> {
    static final BundleType IN_A_STREAM = new BundleType(false);

    /** Flink compresses a batch job's exchanges, and writes them to disk. */
    static final BundleType IN_A_BATCH = new BundleType(true);

    private static final long serialVersionUID = 1L;

    private final boolean packed;

    private BundleType(boolean packed) {
        super(Bundle.class);
        this.packed = packed;
    }

    @Override
    public TypeSerializer<Bundle> createSerializer(SerializerConfig config) {
        return new Serializer(packed);
    }

    /** It reads either form of a bundle. */
    private static final class Serializer extends TypeSerializerSingleton<Bundle> {
        private static final long serialVersionUID = 1L;

        private final boolean packed;

        Serializer(boolean packed) {
            this.packed = packed;
        }

        @Override
        public boolean isImmutableType() {
            return true;
        }

        @Override
        public Bundle createInstance() {
            return new Bundle(new byte[0], 0, 0, new RowPage(0, 0));
        }

        @Override
        public Bundle copy(Bundle from) {
            return from;
        }

        @Override
        public Bundle copy(Bundle from, Bundle reuse) {
            return from;
        }

        @Override
        public void copy(DataInputView in, DataOutputView out) throws IOException {
            serialize(deserialize(in), out);
        }

        @Override
        public int getLength() {
            return -1;
        }

        @Override
        public void serialize(Bundle bundle, DataOutputView out) throws IOException {
            bundle.writeTo(out, packed);
        }

        @Override
        public Bundle deserialize(DataInputView in) throws IOException {
            return Bundle.readFrom(in);
        }

        @Override
        public Bundle deserialize(Bundle reuse, DataInputView in) throws IOException {
            return Bundle.readFrom(in);
        }

        @Override
        public TypeSerializerSnapshot<Bundle> snapshotConfiguration() {
            throw new UnsupportedOperationException("Bundles are never part of a checkpoint.");
        }
    }
}
