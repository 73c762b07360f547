package io.lakeseam.flink.store;

import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** What a context fixes before it looks at any partition: the table, its schema and its lake. */
@Internal
public final class FrozenTable {
    private final TableName name;
    private final @Nullable Long flussId;
    private final TableLayout layout;
    private final @Nullable FrozenLake lake;

    public FrozenTable(
            TableName name, @Nullable Long flussId, TableLayout layout, @Nullable FrozenLake lake) {
        this.name = name;
        this.flussId = flussId;
        this.layout = layout;
        this.lake = lake;
    }

    public TableName name() {
        return name;
    }

    /** Null for a Paimon table. */
    public @Nullable Long flussId() {
        return flussId;
    }

    /** Names the table's store in errors. */
    String storeName() {
        return flussId == null ? "Paimon" : "Fluss";
    }

    public TableLayout layout() {
        return layout;
    }

    public FrozenTable withLake(@Nullable FrozenLake other) {
        return new FrozenTable(name, flussId, layout, other);
    }

    public @Nullable FrozenLake lake() {
        return lake;
    }
}
