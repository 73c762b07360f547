package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A Paimon table reads as it does through Paimon's own reader. */
class PaimonSnapshotTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, a INT, b STRING").key("id").buckets(2);
    }

    private FileStoreTable fill(String name) throws Exception {
        FileStoreTable table = stack.warehouse().table(name);
        RandomRows random = new RandomRows(3);
        for (int round = 0; round < 3; round++) {
            PaimonRows.write(
                    table,
                    Stream.generate(
                                    () ->
                                            Row.of(
                                                    random.below(300),
                                                    random.below(50),
                                                    random.oneIn(3) ? null : "b" + random.below(9)))
                            .limit(200)
                            .collect(toList()));
        }
        return table;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "merge-engine=deduplicate",
                "merge-engine=partial-update",
                "merge-engine=aggregation,fields.a.aggregate-function=sum",
                "merge-engine=first-row",
                "sequence.field=a",
                "deletion-vectors.enabled=true",
                "data-file.thin-mode=true"
            })
    void withEachMergeEngine(String options) throws Exception {
        String name = paimon(keyed().options(map(options.split("[=,]"))));
        List<Row> expected = PaimonRows.read(fill(name));
        assertSameRows(sql.rows("SELECT * FROM lake.shop." + name), expected);
        assertSameRows(
                sql.rows("SELECT b FROM lake.shop.%s WHERE a < 25", name),
                expected.stream()
                        .filter(row -> row.<Integer>getFieldAs(1) < 25)
                        .map(row -> Row.of(row.getField(2)))
                        .collect(toList()));
    }

    @Test
    void atASnapshotOrTagWhateverTheStoredScanMode() throws Exception {
        String name = paimon(keyed().option("scan.mode", "latest-full"));
        FileStoreTable table = fill(name);
        List<Row> expected = PaimonRows.read(table);
        table.createTag("kept", 3);
        PaimonRows.write(table, List.of(Row.of(1000, 1, "later")));
        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name + hint("scan.snapshot-id", "3")),
                expected);
        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name + hint("scan.tag-name", "kept")),
                expected);
        assertRefused(
                () -> sql.rows("SELECT * FROM lake.shop." + name + hint("scan.snapshot-id", "99")),
                name,
                "99");
    }

    @Test
    void afterColumnsWereRenamedAddedAndWidened() throws Exception {
        String name = paimon(keyed());
        fill(name);
        stack.warehouse().alter(name, SchemaChange.renameColumn("b", "c"));
        stack.warehouse().alter(name, SchemaChange.addColumn("b", DataTypes.STRING()));
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(1, 2, "c", "b")));
        assertSameRows(
                sql.rows("SELECT * FROM lake.shop." + name + hint("scan.engine", "columnar")),
                stored(name));
        stack.warehouse().alter(name, SchemaChange.updateColumnType("a", DataTypes.BIGINT()));
        assertSameRows(sql.rows("SELECT * FROM lake.shop." + name), stored(name));
        assertThat(sql.metric("sdkRowsRead")).isZero();
    }

    @Test
    void withNoSnapshotYet() throws Exception {
        assertThat(sql.rows("SELECT * FROM lake.shop." + paimon(keyed()))).isEmpty();
    }

    @Test
    void refusesVariantsAndDataEvolutionByName() throws Exception {
        String variant = paimon(TableShape.of("id INT"));
        stack.warehouse().alter(variant, SchemaChange.addColumn("v", DataTypes.VARIANT()));
        if (Line.HAS_VARIANT) {
            assertThat(sql.explain("SELECT * FROM lake.shop." + variant))
                    .contains("engine=[official]", "VARIANT");
        } else {
            assertRefused(
                    () -> sql.rows("SELECT id FROM lake.shop." + variant), variant, "VARIANT");
        }
        String evolving =
                paimon(
                        TableShape.of("id INT")
                                .option("row-tracking.enabled", "true")
                                .option("data-evolution.enabled", "true"));
        assertRefused(
                () -> sql.rows("SELECT id FROM lake.shop." + evolving + hint("scan.engine", "sdk")),
                evolving,
                "data-evolution.enabled");
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void aDamagedOrMissingFileIsAnErrorAndNoPartialResult(String engine) throws Exception {
        String name = paimon(keyed());
        DataSplit split = fill(name).newSnapshotReader().read().dataSplits().get(0);
        Path file =
                Path.of(
                        URI.create(split.bucketPath()).getPath(),
                        split.dataFiles().get(0).fileName());
        String query = "SELECT * FROM lake.shop." + name + hint("scan.engine", engine);

        Files.write(file, new byte[(int) Files.size(file)]);
        assertRefused(() -> sql.rows(query), name, "files are whole");
        Files.delete(file);
        assertRefused(() -> sql.rows(query), name, "are gone", "has not expired");
    }
}
