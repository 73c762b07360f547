package io.lakeseam.e2e.increments;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.source.LakeseamSource;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A bookmark is refused wherever it could not commit with its rows, or tell what is new. */
class BookmarkRefusalsTest extends IncrementsTest {
    @Test
    void aStatementThatCannotCommitIt() throws Exception {
        Model table = fluss(expiring()).put(1, "a", "x").flush();
        Model other = fluss(expiring());
        String target = appendTable();
        String rows = " SELECT * FROM " + table + bookmark("nightly");

        assertRefused(() -> sql.rows(rows), "must commit with the rows", table.name());
        assertRefused(
                () -> sql.rows("SELECT COUNT(*) FROM " + table + bookmark("nightly")),
                "must commit");
        assertRefused(() -> streaming().run(increment(target, table)), "in a stream");
        assertRefused(() -> sql.run("INSERT OVERWRITE lake.shop." + target + rows), "an overwrite");
        assertRefused(
                () -> sql.run("INSERT INTO " + other + rows), "the official connector writes");
        assertRefused(() -> sql.run("INSERT INTO paimon.shop." + target + rows), "must commit");
        assertRefused(
                () -> sql.run(increment(target + hint("sink.engine", "official"), table)),
                "the official connector writes");
        // Flink 2.2 would give both inserts one sink, and so one commit.
        sql.tables().getConfig().set("table.optimizer.reuse-sink-enabled", "false");
        assertRefused(
                () ->
                        sql.run(
                                "EXECUTE STATEMENT SET BEGIN %s WHERE k = 1; %1$s WHERE k = 2; END",
                                increment(target, table)),
                "twice in one job");
        assertThat(stored(target)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "scan.startup.mode, earliest, each says what to read",
        "scan.timestamp-millis, 1, each says what to read",
        "scan.engine, official, no such option",
        "scan.bookmark, ' ', empty"
    })
    void anOptionThatConflicts(String key, String value, String words) throws Exception {
        Model table = fluss(expiring());
        String options = hint("scan.bookmark", "nightly", key, value);

        assertRefused(
                () ->
                        sql.run(
                                "INSERT INTO lake.shop."
                                        + appendTable()
                                        + " SELECT * FROM "
                                        + table
                                        + options),
                words);
    }

    @Test
    void aSourceWhoseChangesAreNoRows() throws Exception {
        String target = appendTable();

        assertRefused(() -> sql.run(increment(target, fluss(keyed()))), "$changes");
        assertRefused(
                () -> sql.run(increment(target, "lake.shop." + mirror())), "only an append table");
    }

    @Test
    void aDataStreamThatCannotCommitIt() throws Exception {
        Model table = fluss(expiring()).put(1, "a", "x").flush();
        String target = appendTable();
        LakeseamSource source =
                LakeseamSource.builder()
                        .table(table.name())
                        .options(stack.fluss())
                        .bookmark("nightly")
                        .build();

        assertRefused(
                () -> job(source, target, "STREAMING").getExecutionEnvironment().execute(),
                "a stream");
        DataStream<RowData> printed = job(source, target, "BATCH");
        printed.print();
        assertRefused(() -> printed.getExecutionEnvironment().execute(), "also reach the sink");
        job(source, target, "BATCH").getExecutionEnvironment().execute();
        assertRefused(
                () -> job(source, target, "BATCH").getExecutionEnvironment().execute(),
                "another job");
        assertSameRows(stored(target), table.rows());
    }

    private DataStream<RowData> job(LakeseamSource source, String target, String mode) {
        DataStream<RowData> rows =
                stack.flink()
                        .environment(map("execution.runtime-mode", mode))
                        .fromSource(source, WatermarkStrategy.noWatermarks(), "new rows");
        rows.sinkTo(
                LakeseamSink.builder()
                        .table("shop." + target)
                        .warehouse(stack.warehouse().path())
                        .build());
        return rows;
    }

    @Test
    void anotherSourceUnderTheSameName() throws Exception {
        Model table = fluss(expiring()).put(1, "a", "x").flush();
        String target = appendTable();
        sql.run(increment(target, table));

        assertRefused(
                () -> sql.run(increment(target, fluss(expiring()))), "belongs to " + table.name());
        table.live().drop();
        stack.warehouse().drop(table.live().name());
        stack.create(table.live().name(), expiring());
        assertRefused(
                () -> sql.run(increment(target, table)), "created again", "sys.reset_bookmark");
        assertThat(
                        sql.rows(
                                "SELECT `lag`, problem LIKE '%%created again%%' FROM lake.shop.`%s$bookmarks`",
                                target))
                .containsExactly(Row.of(null, true));
    }

    @ParameterizedTest
    @CsvSource({
        "overwritten, has replaced rows",
        "expired, has expired",
        "rolled back, rolled back",
        "created again, created again"
    })
    void aPaimonSourceThatCannotTellWhatWasAdded(String fate, String words) throws Exception {
        List<Row> row = List.of(Row.of(1, "a", "x"));
        String source = paimon(TableShape.of(COLUMNS), row, row);
        String target = appendTable();
        sql.run(increment(target, "lake.shop." + source));
        if (fate.equals("overwritten")) {
            sql.run("INSERT OVERWRITE lake.shop.%s VALUES (2, 'a', 'y')", source);
        } else if (fate.equals("rolled back")) {
            paimonTable(source).rollbackTo(1);
        } else if (fate.equals("created again")) {
            stack.warehouse().drop(source);
            stack.warehouse().create(source, TableShape.of(COLUMNS));
            PaimonRows.write(paimonTable(source), row);
        }
        PaimonRows.write(paimonTable(source), row);
        PaimonRows.write(paimonTable(source), row);
        if (!fate.equals("overwritten") && !fate.equals("rolled back")) {
            expireSnapshots(source, 1);
        }

        assertRefused(
                () -> sql.run(increment(target, "lake.shop." + source)),
                words,
                "sys.reset_bookmark");
        assertThat(stored(target)).hasSize(2);
    }

    /** Its snapshots have expired, so only the time of its creation tells it from the other. */
    @Test
    void aSourceOfTheSameNameInAnotherWarehouse(@TempDir Path elsewhere) throws Exception {
        List<Row> row = List.of(Row.of(1, "a", "x"));
        String source = paimon(TableShape.of(COLUMNS), row, row);
        String target = appendTable();
        sql.execute(
                "CREATE CATALOG other WITH ('type' = 'lakeseam', 'warehouse' = '%s')",
                elsewhere.toUri());
        sql.execute("CREATE DATABASE other.shop");
        sql.execute("CREATE TABLE other.shop.%s (%s)", source, COLUMNS);
        sql.run("INSERT INTO other.shop.%s VALUES (2, 'b', 'y')", source);
        sql.run(increment(target, "other.shop." + source));
        expireSnapshots(source, 1);

        assertRefused(
                () -> sql.run(increment(target, "lake.shop." + source)),
                "another table of that name");
        assertThat(stored(target)).hasSize(1);
    }
}
