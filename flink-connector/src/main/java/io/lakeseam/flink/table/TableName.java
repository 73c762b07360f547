package io.lakeseam.flink.table;

import static io.lakeseam.flink.error.Failures.refuse;

import java.io.Serializable;
import java.util.Objects;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectPath;

/** A table's database and name. */
@Internal
public final class TableName implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String database;
    private final String table;

    public TableName(String database, String table) {
        this.database = database;
        this.table = table;
    }

    public static TableName of(ObjectPath path) {
        return new TableName(path.getDatabaseName(), path.getObjectName());
    }

    public static TableName parse(String name) {
        String[] parts = name.split("\\.", -1);
        if (parts.length != 2 || parts[0].isBlank() || parts[1].isBlank()) {
            throw refuse("'%s' is not a table name. Write it as 'database.table'.", name);
        }
        return new TableName(parts[0], parts[1]);
    }

    /**
     * Whether {@link #parse} gives this name back from its text. Paimon allows dots within names.
     */
    public boolean canBeParsed() {
        return !database.contains(".") && !table.contains(".");
    }

    public ObjectPath path() {
        return new ObjectPath(database, table);
    }

    public String database() {
        return database;
    }

    public String table() {
        return table;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TableName
                && database.equals(((TableName) other).database)
                && table.equals(((TableName) other).table);
    }

    @Override
    public int hashCode() {
        return Objects.hash(database, table);
    }

    @Override
    public String toString() {
        return database + "." + table;
    }
}
