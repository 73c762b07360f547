package io.lakeseam.flink.official;

import io.lakeseam.flink.table.TableName;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;

/**
 * What Lakeseam's own source and sink make of the options of a store's connector. Each is passed
 * on, dropped because it is meant for another kind of statement, or refused as unsupported, so that
 * the statement is handed over.
 */
@Internal
public interface OptionRules {

    /** The keys that the connector knows. */
    Set<String> keys();

    /**
     * The options that the connector takes for a table from the session's settings. They beat a
     * hint.
     */
    Map<String, String> ofSession(Context context);

    /**
     * The options of Lakeseam's source: some that the table stores, and those that the statement
     * gives.
     */
    Map<String, String> forScan(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink);

    /** The options of Lakeseam's sink. */
    Map<String, String> forSink(
            Map<String, String> stored, Map<String, String> given, ReadableConfig flink);

    /**
     * Refuses a write in which the connector's sink would lose or damage rows without a word.
     *
     * @param repeatsKeys whether a key may come more than once
     */
    void checkHandedOverWrite(
            TableName table, Map<String, String> options, RowType columns, boolean repeatsKeys);
}
