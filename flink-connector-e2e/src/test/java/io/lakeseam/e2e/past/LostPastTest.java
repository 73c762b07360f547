package io.lakeseam.e2e.past;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContexts;
import java.time.Instant;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Histories after which what is left looks like the whole past, and is not. */
class LostPastTest extends StackTest {
    private static TableShape expiring(String ttl) {
        return TableShape.of("id INT NOT NULL, v STRING")
                .option("table.log.ttl", ttl)
                .option("table.log.tiered.local-segments", "1");
    }

    private FileStoreTable lake(Model table) throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    private void expireSnapshots(Model table, int kept) throws Exception {
        lake(table)
                .newExpireSnapshots()
                .config(
                        ExpireConfig.builder()
                                .snapshotRetainMin(kept)
                                .snapshotRetainMax(kept)
                                .build())
                .expire();
    }

    @Test
    void aDeletionThatChangedOnlyAVector() throws Exception {
        Model table =
                fluss(expiring("1ms").key("id").option("paimon.deletion-vectors.enabled", "true"))
                        .put(0, 3000, i -> Row.of(i, "a" + i))
                        .tier();
        PaimonRows.compact(lake(table), false);
        lake(table).createTag("kept");
        Instant time = table.delete(7, null).mark();
        table.delete(8, null).tier();
        PaimonRows.compact(lake(table), false);
        table.put(5000, "b").tier().live().retireSegments();
        expireSnapshots(table, 2);

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(time)), "snapshot.time-retained");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anEarlierPartitionOfTheSameName(boolean fromAKvSnapshot) throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, p STRING NOT NULL")
                                        .key("id", "p")
                                        .partitionedBy("p"))
                        .put(1, "a");
        Instant time = table.mark();
        if (fromAKvSnapshot) {
            table.live().snapshotKv();
        }
        table.tier().put(2, "a").tier().live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        if (!fromAKvSnapshot) {
            expireSnapshots(table, 1);
        }

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(time)), "partition a", "dropped");
    }

    @Test
    void aLakeThatWasTurnedOnTooLate() throws Exception {
        Model table =
                fluss(expiring("1ms").option("table.datalake.enabled", "false")).put(1, "expired");
        Instant time = table.mark();
        table.live().retireSegments();
        table.put(2, "kept").live().alter(TableChange.set("table.datalake.enabled", "true"));
        table.tier();

        assertRefused(() -> sql.rows("SELECT * FROM " + table + at(time)), "may have expired");
        assertThat(sql.rows("SELECT * FROM " + table + at(mark())))
                .containsExactly(Row.of(2, "kept"));
    }

    @Test
    void changesUpToAContextWhoseLogIsGone() throws Exception {
        Model table = fluss(expiring("1ms")).put(1, "a").flush();
        String first = newFile();
        ReadContexts.save(ReadContexts.capture(table.name(), stack.fluss()), first);
        Instant time = table.put(2, "b").mark();
        table.put(3, "c").tier().live().retireSegments();
        String second = newFile();
        ReadContexts.save(ReadContexts.capture(table.name(), stack.fluss(), time), second);

        assertThat(
                        sql.rows(
                                "SELECT * FROM "
                                        + table
                                        + hint(
                                                "scan.after-context",
                                                first,
                                                "scan.context",
                                                second)))
                .containsExactly(Row.of(2, "b"));
    }

    @Test
    void stampsInMicrosecondsAsAnOlderFlussWroteThem() throws Exception {
        Model table = fluss(expiring("7d"));
        stack.warehouse()
                .alter(
                        table.live().name(),
                        SchemaChange.updateColumnType(
                                "__timestamp", DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(6)));
        Instant time = table.put(1, "a").mark();
        table.put(2, "b").tier();

        assertThat(sql.rows("SELECT * FROM " + table + at(time))).containsExactly(Row.of(1, "a"));
    }
}
