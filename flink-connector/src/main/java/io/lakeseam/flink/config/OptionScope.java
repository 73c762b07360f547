package io.lakeseam.flink.config;

import org.apache.flink.annotation.Internal;

/** Where an option applies. Its definition in {@link LakeseamOptions} names all of its scopes. */
@Internal
public enum OptionScope {
    /** Every use of a table, since the option says where the table is. */
    LOCATION,

    /** A read of one table, in SQL or through the builder. */
    SCAN,

    /** A write, in SQL or through the builder. */
    SINK,

    /** A bucket join as a whole. */
    JOIN,

    /** Both sides of a bucket join, or with the prefix "left." or "right." one of them. */
    JOIN_SIDE,

    /** A scan or a declared join in SQL. A DataStream job makes a call on its stream instead. */
    SQL_SCAN,

    /** A write in SQL. */
    SQL_SINK,

    /** A table in SQL, where Flink acts on the option and Lakeseam only lets it pass. */
    FLINK,

    /** A catalog itself. */
    CATALOG,

    /** A catalog, as the value for each of its tables that sets none. */
    CATALOG_DEFAULT,

    /** The options that are stored with a table of either store. */
    STORED,

    /** The options that are stored with a Fluss table. */
    STORED_IN_FLUSS,

    /**
     * The option chooses the table, its rows or a job's state. So a statement is refused where the
     * option would be lost: in a compiled plan, or on its way to a connector that does not know it.
     */
    ESSENTIAL,

    /**
     * As {@link #ESSENTIAL}, for an option that chooses a moment of the table. A lookup, an UPDATE
     * and a DELETE work on the present rows, so they refuse it too.
     */
    MOMENT
}
