package io.lakeseam.flink.sql.catalog;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextDistance;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.bookmark.Bookmark;
import io.lakeseam.flink.paimon.bookmark.BookmarkFiles;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;

/** {@code t$bookmarks}: a row for each bookmark of a Paimon table and each of its sources. */
final class BookmarksTable {
    static final String SUFFIX = "$bookmarks";
    static final DataType TYPE =
            DataTypes.ROW(
                    DataTypes.FIELD("bookmark", DataTypes.STRING()),
                    DataTypes.FIELD("source_table", DataTypes.STRING()),
                    DataTypes.FIELD("as_of", DataTypes.TIMESTAMP_LTZ(3)),
                    DataTypes.FIELD("age", DataTypes.BIGINT()),
                    DataTypes.FIELD("lag", DataTypes.BIGINT()),
                    DataTypes.FIELD("problem", DataTypes.STRING()));

    private BookmarksTable() {}

    /**
     * @param options those that name the table. Fluss's among them are for reaching the sources.
     */
    static ComputedTable of(Map<String, String> options) {
        Map<String, String> ofTarget = new HashMap<>(options);
        ofTarget.keySet().removeIf(StoreAddress::isOfFluss);
        TableLocation target = TableLocation.parse(ofTarget);
        if (ofTarget.size() < options.size()) {
            // This refuses client.* options that come without their servers.
            StoreAddress.parse(target + SUFFIX, options);
        }
        if (!Set.of("branch").containsAll(target.tableOptions().keySet())) {
            throw refuse(
                    "Cannot read %s%s with the options %s: it shows the bookmarks as they are. Remove those options.",
                    target, SUFFIX, target.tableOptions().keySet());
        }
        HashMap<String, String> access = new HashMap<>(options);
        return new ComputedTable(target + SUFFIX, () -> rows(target, access));
    }

    private static List<RowData> rows(TableLocation target, Map<String, String> access) {
        try (StoredTable store = StoredTable.open(target)) {
            return BookmarkFiles.latest(store.lake()).all().stream()
                    .sorted(
                            Comparator.comparing((Bookmark mark) -> mark.name)
                                    .thenComparing(mark -> mark.source))
                    .map(mark -> row(mark, target, access))
                    .collect(toList());
        }
    }

    private static RowData row(Bookmark mark, TableLocation target, Map<String, String> access) {
        ReadContext context = ReadContext.fromJson(mark.context);
        GenericRowData row =
                GenericRowData.of(
                        StringData.fromString(mark.name),
                        StringData.fromString(mark.source),
                        TimestampData.fromInstant(context.asOf()),
                        Duration.between(context.asOf(), Instant.now()).toSeconds(),
                        null,
                        null);
        try (StoredTable source = StoredTable.open(source(mark, context, target, access))) {
            row.setField(4, ContextDistance.lag(source, context));
        } catch (LakeseamException e) {
            Failures.checkInterrupted();
            row.setField(5, StringData.fromString(e.getMessage()));
        }
        return row;
    }

    /**
     * Anyone who can write the table could put an address into a bookmark. So credentials go only
     * to the table's own catalog, or to servers that the statement names.
     */
    private static TableLocation source(
            Bookmark mark, ReadContext context, TableLocation target, Map<String, String> access) {
        boolean ofFluss = context.frozen().flussId() != null;
        if (!ofFluss && mark.address().equals(Store.at(target.store()).shownAddress())) {
            return new TableLocation(context.frozen().name(), target.store());
        }
        Map<String, String> options = new HashMap<>(mark.address());
        options.keySet().retainAll(TableDescriptions.ADDRESS);
        boolean named = ofFluss && access.containsKey(LakeseamOptions.BOOTSTRAP_SERVERS.key());
        access.forEach(
                (key, value) -> {
                    if ((named && StoreAddress.isOfFluss(key))
                            || key.equals(LakeseamOptions.REMOTE_TIMEOUT.key())) {
                        options.put(key, value);
                    }
                });
        return new TableLocation(context.frozen().name(), StoreAddress.parse(mark.source, options));
    }
}
