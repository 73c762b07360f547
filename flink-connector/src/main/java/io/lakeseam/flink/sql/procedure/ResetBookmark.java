package io.lakeseam.flink.sql.procedure;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.paimon.bookmark.BookmarkFiles;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.bookmark.Bookmarks;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;

/** {@code sys.reset_bookmark}: makes a Paimon table forget a bookmark, in a commit of no rows. */
@Internal
public final class ResetBookmark implements Procedure {
    private static final long serialVersionUID = 1L;

    private final HashMap<String, String> store;

    ResetBookmark(Map<String, String> store) {
        this.store = new HashMap<>(store);
    }

    @ProcedureHint(output = @DataTypeHint("ROW<forgotten STRING>"))
    public Row[] call(
            ProcedureContext call,
            @ArgumentHint(name = "table_name") String table,
            @ArgumentHint(name = "bookmark") String bookmark)
            throws Exception {
        Map<String, String> options = new HashMap<>(store);
        options.put(LakeseamOptions.TABLE.key(), table);
        TableLocation location = TableLocation.parse(options);
        if (Store.at(location.store()).hasSeams()) {
            throw refuse(
                    "Cannot reset a bookmark of the Fluss table %s: a bookmark belongs to the table that the rows go to. Call this in that table's catalog.",
                    table);
        }
        try (StoredTable stored = StoredTable.open(location)) {
            Bookmarks all = BookmarkFiles.latest(stored.lake());
            if (!all.mayHaveLost(bookmark) && all.named(bookmark).isEmpty()) {
                throw refuse(
                        "%s has no bookmark '%s'. Its bookmarks are %s.",
                        table,
                        bookmark,
                        all.all().stream()
                                .map(mark -> mark.name)
                                .distinct()
                                .sorted()
                                .collect(toList()));
            }
            TableCommitter.commitAlone(stored.forWriting(), BookmarkMove.forgetting(bookmark));
        }
        return new Row[] {Row.of(bookmark)};
    }
}
