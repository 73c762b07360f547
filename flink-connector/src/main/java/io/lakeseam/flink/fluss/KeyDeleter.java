package io.lakeseam.flink.fluss;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.client.table.Table;
import org.apache.fluss.client.table.writer.UpsertWriter;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.InternalRow;

/**
 * Deletes keys through Fluss's client, from the caller's thread. It has a connection of its own,
 * since that client retries a failed write for as long as its connection is open.
 */
@Internal
public final class KeyDeleter implements AutoCloseable {
    /** That many keys are sent and acknowledged within one remote.timeout. */
    private static final int KEYS_AT_ONCE = 1 << 15;

    private final FlussTable table;
    private final RowType keyType;
    private final int columns;
    private final int[] places;
    private final List<InternalRow> pending = new ArrayList<>();
    private final CompletableFuture<FlussConnection> connection;

    public KeyDeleter(FlussTable table) {
        TableLayout layout = table.layout();
        this.table = table;
        this.keyType = layout.primaryKeyType();
        this.columns = layout.rowType().getFieldCount();
        this.places = RowTypes.indexes(layout.rowType(), layout.primaryKey());
        this.connection = Deadline.start(() -> FlussConnections.connect(table.cluster().address));
    }

    /** Takes the values of a primary key, in its order. */
    public void delete(RowData key) {
        GenericRow values = FlussRows.toFluss(key, keyType);
        GenericRow row = new GenericRow(columns);
        for (int i = 0; i < places.length; i++) {
            row.setField(places[i], values.getField(i));
        }
        pending.add(row);
        if (pending.size() == KEYS_AT_ONCE) {
            flush();
        }
    }

    /** Waits until all keys so far are deleted. */
    public void flush() {
        String what = "delete from " + table.name();
        try {
            Deadline.after(table.cluster().timeout()).run(this::send);
            pending.clear();
        } catch (ExecutionException e) {
            table.cluster().refuseIfPermanent(what, requireNonNull(e.getCause()));
            throw table.cluster().noAnswer(what, e.getCause());
        } catch (TimeoutException e) {
            throw table.cluster().noAnswer(what, null);
        }
    }

    private Object send() throws Exception {
        try (Table open = connection.get().getTable(table.path())) {
            table.checkId(open.getTableInfo().getTableId());
            UpsertWriter writer = open.newUpsert().createWriter();
            CompletableFuture<?>[] deletions =
                    pending.stream().map(writer::delete).toArray(CompletableFuture<?>[]::new);
            writer.flush();
            return CompletableFuture.allOf(deletions).get();
        }
    }

    /** Closing blocks for two seconds, so it happens in the background. */
    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing can be done if it fails.
    public void close() {
        Deadline.start(
                () -> {
                    connection.get().close();
                    return true;
                });
    }
}
