package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.table.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.RowKind;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One writer of a table with deletion vectors deletes a key, and later inserts it again. */
class DeletedLookupsTest extends OneTableTest {
    /** What writes the table. */
    enum Writer {
        HANDED_OVER,
        SDK,
        COLUMNAR
    }

    @ParameterizedTest
    @EnumSource
    void aSumStartsAfresh(Writer writer) throws Exception {
        insertDeleteAndInsert(
                writer,
                "merge-engine=aggregation",
                "fields.v.aggregate-function=sum",
                "aggregation.remove-record-on-delete=true");

        assertThat(valuesOfTheKey(Map.of())).containsExactly("+I3");
    }

    @ParameterizedTest
    @EnumSource
    void aDeletedRowWithAHigherSequenceStaysDeleted(Writer writer) throws Exception {
        insertDeleteAndInsert(writer, "sequence.field=v");

        assertThat(valuesOfTheKey(Map.of())).containsExactly("+I3");
    }

    @ParameterizedTest
    @EnumSource
    void theChangelogDoesNotRetractTheRowTwice(Writer writer) throws Exception {
        insertDeleteAndInsert(writer, "changelog-producer=lookup");

        long last = table().snapshotManager().latestSnapshotId();
        assertThat(
                        valuesOfTheKey(
                                Map.of(
                                        "incremental-between",
                                        "1," + last,
                                        "incremental-between-scan-mode",
                                        "changelog")))
                .containsExactlyInAnyOrder("+I5", "-D5", "+I3");
    }

    private List<String> valuesOfTheKey(Map<String, String> options) throws Exception {
        List<String> values =
                read(
                        catalog.getTable(NAME).copy(options).newReadBuilder(),
                        row ->
                                row.getInt(0) == 1
                                        ? row.getRowKind().shortString() + row.getInt(1)
                                        : "");
        values.removeIf(String::isEmpty);
        return values;
    }

    private void insertDeleteAndInsert(Writer writer, String... options) throws Exception {
        create(
                DataTypes.INT(),
                Stream.concat(
                                Stream.of("primary-key=k", "deletion-vectors.enabled=true"),
                                Stream.of(options))
                        .toArray(String[]::new));
        // The first file is large, so that the later compactions leave it out and look into it.
        List<GenericRowData> first = new ArrayList<>();
        for (int key = 1; key < 20_000; key++) {
            first.add(GenericRowData.of(key, 5, key * 0x9E3779B1));
        }
        List<List<GenericRowData>> checkpoints =
                List.of(
                        first,
                        List.of(GenericRowData.ofKind(RowKind.DELETE, 1, 5, 0)),
                        List.of(GenericRowData.of(1, 3, 0)));
        if (writer == Writer.HANDED_OVER) {
            writeByPaimon(checkpoints);
        } else {
            writeByLakeseam(checkpoints, writer == Writer.COLUMNAR);
        }
    }

    private void writeByPaimon(List<List<GenericRowData>> checkpoints) throws Exception {
        try (IOManager disk = IOManager.create(warehouse.toString());
                TableWriteImpl<?> write = table().newWrite("user").withIOManager(disk);
                TableCommitImpl commit = table().newCommit("user")) {
            for (int id = 0; id < checkpoints.size(); id++) {
                for (GenericRowData row : checkpoints.get(id)) {
                    write.write(
                            GenericRow.ofKind(
                                    org.apache.paimon.types.RowKind.fromByteValue(
                                            row.getRowKind().toByteValue()),
                                    row.getField(0),
                                    row.getField(1),
                                    row.getField(2)));
                }
                commit.commit(id, write.prepareCommit(true, id));
            }
        }
    }

    private void writeByLakeseam(List<List<GenericRowData>> checkpoints, boolean columnar)
            throws Exception {
        try (PaimonCatalog own =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", warehouse.toString())))) {
            SinkTable sink = new SinkTable(own.table(TableName.parse("shop.t"), Map.of()));
            try (TableWriter writer =
                            new TableWriter(new WriterSetup(sink, "user").columnar(columnar));
                    TableCommitImpl commit = table().newCommit("user")) {
                for (int id = 0; id < checkpoints.size(); id++) {
                    List<Bundle> bundles = new ArrayList<>();
                    RowRouter router = new RowRouter(sink, List.of("k", "v", "n"), 1, bundles::add);
                    checkpoints.get(id).forEach(router::add);
                    router.flush();
                    for (Bundle bundle : bundles) {
                        writer.write(bundle);
                    }
                    commit.commit(id, writer.prepare(id, true).messages());
                }
            }
        }
    }
}
