package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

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
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.InternalRowUtils;
import org.apache.paimon.utils.TypeUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Deletions under the {@code remove-record} option of a merge engine. */
class RemovalsTest extends OneTableTest {
    @Test
    void aTableThatRemovesRowsCompactsByLookup() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k",
                "merge-engine=partial-update",
                "partial-update.remove-record-on-delete=true",
                "changelog-producer=lookup");
        write(false, 1);
        write(false, 2);

        assertReadAndCompacted(row -> row.getInt(1), List.of(2));
    }

    @Test
    void aDeletionsOwnValuesDoNotComeBack() throws Exception {
        create(
                DataTypes.INT().notNull(),
                "primary-key=k",
                "merge-engine=aggregation",
                "fields.v.aggregate-function=sum",
                "aggregation.remove-record-on-delete=true");
        write(false, 5);
        commit(GenericRow.ofKind(RowKind.DELETE, 1, 5, 0));
        write(false, 3);

        assertReadAndCompacted(row -> row.getInt(1), List.of(3));
    }

    @Test
    void anUpdateIsNoRemoval() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k",
                "merge-engine=partial-update",
                "partial-update.remove-record-on-delete=true");
        write(false, 5);
        commit(
                GenericRow.ofKind(RowKind.UPDATE_BEFORE, 1, null, 0),
                GenericRow.ofKind(RowKind.UPDATE_AFTER, 1, null, 1));

        assertReadAndCompacted(row -> row.getInt(1) + row.getInt(2), List.of(6));
    }

    @Test
    void aMergedDeletionKeepsItsSequence() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k",
                "sequence.field=v",
                "merge-engine=partial-update",
                "partial-update.remove-record-on-delete=true");
        write(false, 1);
        commit(GenericRow.of(1, 2, 0), GenericRow.ofKind(RowKind.DELETE, 1, 3, 0));

        assertReadAndCompacted(row -> row.getInt(1), List.of());
    }

    static Stream<Arguments> aggregates() {
        DataType decimal = DataTypes.DECIMAL(5, 2);
        DataType time = DataTypes.TIMESTAMP(3);
        return Stream.of(
                arguments("sum", DataTypes.INT(), "5", "3"),
                arguments("sum", DataTypes.INT().notNull(), "5", "3"),
                arguments("sum", DataTypes.DOUBLE().notNull(), "5", "-0.0"),
                arguments("product", decimal.notNull(), "5", "0.25"),
                arguments("max", DataTypes.TINYINT().notNull(), "5", "-128"),
                arguments("max", decimal.notNull(), "5", "-999.99"),
                arguments("max", DataTypes.STRING().notNull(), "b", "a"),
                arguments("min", DataTypes.BIGINT().notNull(), "5", "" + Long.MAX_VALUE),
                arguments("min", DataTypes.FLOAT().notNull(), "5", "7"),
                arguments("min", time.notNull(), "2026-01-31 10:00:00", "9999-12-31 23:59:59.999"),
                arguments("max", DataTypes.DATE().notNull(), "2026-01-31", "1900-01-01"),
                arguments("bool_and", DataTypes.BOOLEAN().notNull(), "false", "true"),
                arguments("bool_or", DataTypes.BOOLEAN().notNull(), "true", "false"),
                arguments("collect", DataTypes.ARRAY(DataTypes.INT()).notNull(), "[5]", "[3]"),
                arguments(
                        "merge_map",
                        DataTypes.MAP(DataTypes.INT(), DataTypes.INT()).notNull(),
                        "{\"5\": 5}",
                        "{\"3\": 3}"));
    }

    private void createRemoving(String function, DataType type, String changelog) throws Exception {
        create(
                type,
                "primary-key=k",
                "write-only=true",
                "merge-engine=aggregation",
                "fields.v.aggregate-function=" + function,
                "changelog-producer=" + changelog,
                "aggregation.remove-record-on-delete=true");
    }

    private List<Object> readByPaimon() throws Exception {
        Table stock = catalog.getTable(NAME);
        DataType type = stock.rowType().getTypeAt(1);
        return read(
                stock.newReadBuilder(),
                row -> InternalRowUtils.copy(InternalRowUtils.get(row, 1, type), type));
    }

    @ParameterizedTest
    @MethodSource("aggregates")
    void paimonsOwnReaderStartsAKeyAfresh(String function, DataType type, String old, String next)
            throws Exception {
        createRemoving(function, type, "none");
        write(false, TypeUtils.castFromString(old, type));
        commit(GenericRow.ofKind(RowKind.DELETE, 1, TypeUtils.castFromString(old, type), 0));
        Object wanted = TypeUtils.castFromString(next, type);
        write(false, wanted);

        assertThat(readByPaimon())
                .singleElement()
                .matches(got -> InternalRowUtils.equals(got, wanted, type));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theInputChangelogKeepsADeletionsValues(boolean columnar) throws Exception {
        createRemoving("sum", DataTypes.INT().notNull(), "input");
        write(false, 5);
        try (PaimonCatalog own =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", warehouse.toString())))) {
            SinkTable sink = new SinkTable(own.table(TableName.parse("shop.t"), Map.of()));
            try (TableWriter writer =
                            new TableWriter(new WriterSetup(sink, "user").columnar(columnar));
                    BatchTableCommit commit = table().newBatchWriteBuilder().newCommit()) {
                List<Bundle> bundles = new ArrayList<>();
                RowRouter router = new RowRouter(sink, List.of("k", "v", "n"), 1, bundles::add);
                router.add(GenericRowData.ofKind(org.apache.flink.types.RowKind.DELETE, 1, 5, 0));
                router.flush();
                writer.write(bundles.get(0));
                commit.commit(writer.prepare(1, true).messages());
            }
        }
        write(false, 3);

        assertThat(readByPaimon()).containsExactly(3);
        assertThat(
                        read(
                                table().copy(
                                                Map.of(
                                                        "incremental-between",
                                                        "1,2",
                                                        "incremental-between-scan-mode",
                                                        "changelog"))
                                        .newReadBuilder(),
                                row -> row.getRowKind().shortString() + row.getInt(1)))
                .containsExactly("-D5");
    }

    /** No file can mend this: after a deletion, Paimon's function takes no value from any row. */
    @Test
    void paimonsFirstValueIgnoresTheNextRowUntilACompaction() throws Exception {
        createRemoving("first_value", DataTypes.INT(), "none");
        catalog.alterTable(NAME, SchemaChange.setOption("write-only", "false"), false);
        write(false, 5);
        commit(GenericRow.ofKind(RowKind.DELETE, 1, null, 0));
        write(false, 3);

        assertThat(readByPaimon()).containsOnlyNulls();
        assertReadAndCompacted(row -> row.getInt(1), List.of(3));
    }

    @Test
    void aKeyNeedsNoNeutralValue() throws Exception {
        create(
                DataTypes.BOOLEAN().notNull(),
                "primary-key=k,v",
                "merge-engine=aggregation",
                "fields.default-aggregate-function=sum",
                "aggregation.remove-record-on-delete=true");
        commit(GenericRow.of(1, true, 5));
        commit(GenericRow.ofKind(RowKind.DELETE, 1, true, 5));
        commit(GenericRow.of(1, true, 3));

        assertReadAndCompacted(row -> row.getInt(2), List.of(3));
    }
}
