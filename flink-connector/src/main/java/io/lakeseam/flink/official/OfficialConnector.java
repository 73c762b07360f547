package io.lakeseam.flink.official;

import io.lakeseam.flink.table.TableName;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/** A store's own Flink connector, to which Lakeseam hands what it does not do itself. */
@Internal
public interface OfficialConnector {
    /** Opens the connector's catalog. It fails if the store cannot be reached. */
    Catalog openCatalog(String name, String defaultDatabase, ClassLoader loader);

    /** All the options that are stored with a table now. */
    Map<String, String> storedOptions(TableName table);

    /**
     * A table as the connector's catalog describes it, with its secrets.
     *
     * @param known a description that Flink has of it. It is used if it is the connector's own.
     */
    CatalogTable describe(TableName table, @Nullable CatalogTable known, ClassLoader loader);

    /**
     * The options that a description had before Flink merged a hint into it. Empty if the
     * description does not keep them.
     */
    default Map<String, String> describedOptions(CatalogTable description) {
        return Map.of();
    }

    /**
     * Hands a read over, by refusing it as unsupported, if the schema that it reads lacks a
     * described column.
     */
    default void checkSameColumns(
            CatalogTable description, Map<String, String> given, long schemaId) {
        // Fluss only ever adds columns, and a read gives NULL for those.
    }

    /** Whether ANALYZE TABLE has stored statistics, which the connector's source reports. */
    default boolean isAnalyzed(CatalogTable description) {
        return false;
    }

    /** Makes the connector's source, for a context that holds one of its descriptions. */
    DynamicTableSource source(Context context, Purpose purpose);

    /** What can go wrong in a job that scans a table with the connector, if no precaution helps. */
    default Optional<String> scanFault(Context context) {
        return Optional.empty();
    }

    /** Makes the connector's sink, for a context that holds one of its descriptions. */
    DynamicTableSink sink(Context context, Purpose purpose);

    /** The checks that the connector's sink needs when Lakeseam hands a write to it by itself. */
    default WriteChecks checks(TableName table, Context context) {
        // Fluss's sink by itself refuses to change a table with a merge engine.
        return WriteChecks.NONE;
    }

    /** Drops a table that CREATE TABLE AS has just made, if that is sure to lose nothing. */
    default void dropIfEmpty(TableName table) {
        // A Fluss table stays, as in Fluss's catalog, since its lake would outlive it.
    }

    /** Why a source or a sink is made. */
    enum Purpose {
        /** The user has asked for this connector, so nothing about it is changed. */
        CHOSEN,
        /** A read that Lakeseam cannot do. */
        SCAN,
        /** A lookup join, and nothing else. */
        LOOKUP,
        /** An insert that Lakeseam cannot do. */
        INSERT,
        UPDATE,
        /** A DELETE or a TRUNCATE. */
        DELETE
    }
}
