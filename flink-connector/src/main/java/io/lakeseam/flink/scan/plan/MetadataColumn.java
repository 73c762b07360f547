package io.lakeseam.flink.scan.plan;

import java.util.Locale;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;

/** What a read can tell about each row besides its columns. */
@Internal
public enum MetadataColumn {
    PARTITION(DataTypes.STRING()),
    BUCKET(DataTypes.INT()),
    ORIGIN(DataTypes.STRING().notNull());

    @SuppressWarnings("ImmutableEnumChecker") // Flink's data types are immutable.
    private final DataType type;

    MetadataColumn(DataType type) {
        this.type = type;
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    public DataType type() {
        return type;
    }

    @Nullable
    Object valueOf(BucketWork work, Origin origin) {
        switch (this) {
            case PARTITION:
                return StringData.fromString(work.partition());
            case BUCKET:
                return work.bucket() < 0 ? null : work.bucket();
            default:
                return StringData.fromString(origin.label());
        }
    }
}
