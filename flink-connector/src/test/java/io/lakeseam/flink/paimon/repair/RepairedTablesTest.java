package io.lakeseam.flink.paimon.repair;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.compat.StoreInternals;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.PushDownUtils;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.UserDefinedSeqComparator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The canary of {@link io.lakeseam.flink.compat.StoreInternals}: each repair has its effect on this
 * release of Paimon, also in a copy of the table that has been serialized.
 */
class RepairedTablesTest extends OneTableTest {
    private static final Timestamp EARLY =
            Timestamp.fromLocalDateTime(LocalDateTime.parse("1965-03-04T10:00"));
    private static final int EARLY_DAY = (int) LocalDate.parse("1965-03-04").toEpochDay();

    @Test
    void aKeyTableMergesCastArrays() throws Exception {
        create(
                DataTypes.ARRAY(DataTypes.INT()),
                "primary-key=k",
                "merge-engine=aggregation",
                "fields.v.aggregate-function=collect");
        write(false, new GenericArray(new int[] {1, 2}));
        write(false, new GenericArray(new int[] {3}));
        catalog.alterTable(
                NAME,
                SchemaChange.updateColumnType(
                        new String[] {"v", "element"}, DataTypes.BIGINT(), true),
                false);

        assertReadAndCompacted(
                row -> Arrays.toString(row.getArray(1).toLongArray()), List.of("[1, 2, 3]"));
    }

    @Test
    void anAppendTableCastsAndFilters() throws Exception {
        create(DataTypes.TIMESTAMP(3), "bucket-key=v");
        write(false, EARLY);
        write(false, EARLY);
        write(false, EARLY);
        catalog.alterTable(NAME, SchemaChange.updateColumnType("v", DataTypes.DATE()), false);

        assertThat(
                        read(
                                table().newReadBuilder()
                                        .withFilter(
                                                new PredicateBuilder(table().rowType())
                                                        .equal(1, EARLY_DAY)),
                                row -> row.getInt(1)))
                .hasSize(3);
        assertThat(table().newScan().plan().splits())
                .noneMatch(split -> PushDownUtils.minmaxAvailable((DataSplit) split, Set.of("v")));
        assertReadAndCompacted(row -> row.getInt(1), List.of(EARLY_DAY, EARLY_DAY, EARLY_DAY));
    }

    @Test
    void lookupsAndSystemTablesCast() throws Exception {
        create(DataTypes.TIMESTAMP(3), "primary-key=k");
        write(false, EARLY);
        catalog.alterTable(NAME, SchemaChange.updateColumnType("v", DataTypes.DATE()), false);

        try (IOManager disk = IOManager.create(warehouse.toString());
                LocalTableQuery query = table().newLocalTableQuery().withIOManager(disk)) {
            DataSplit split = table().newSnapshotReader().read().dataSplits().get(0);
            query.refreshFiles(split.partition(), 0, List.of(), split.dataFiles());
            assertThat(
                            requireNonNull(
                                            query.lookup(
                                                    split.partition(),
                                                    0,
                                                    BinaryRow.singleColumn(1)))
                                    .getInt(1))
                    .isEqualTo(EARLY_DAY);
        }
        Table log = catalog.getTable(Identifier.create("shop", "t$audit_log"));
        StoreInternals.replaceWrapped(log, RepairedTables::of);
        assertThat(read(log.newReadBuilder(), row -> row.getInt(2))).containsExactly(EARLY_DAY);
    }

    private static GenericArray nested(int id, int value) {
        return new GenericArray(new Object[] {GenericRow.of(id, value)});
    }

    @ParameterizedTest
    @ValueSource(strings = {"merge-engine=aggregation", "merge-engine=partial-update"})
    void aFullNestedTableTakesAnUpdate(String engine) throws Exception {
        create(
                DataTypes.ARRAY(DataTypes.ROW(DataTypes.INT(), DataTypes.INT())),
                "primary-key=k",
                engine,
                "fields.v.aggregate-function=nested_update",
                "fields.v.nested-key=f0",
                "fields.v.count-limit=1",
                "fields.v.ignore-retract=true",
                engine.endsWith("update") ? "fields.n.sequence-group=v" : "write-only=false");
        write(false, nested(1, 10));
        write(false, nested(2, 20));
        write(false, nested(1, 11));

        assertThatThrownBy(() -> write(false, nested(2, 20), nested(1, 12)))
                .hasStackTraceContaining("count-limit");
        assertReadAndCompacted(
                row -> row.getArray(1).size() + " of " + row.getArray(1).getRow(0, 2).getInt(1),
                List.of("1 of 11"));
    }

    @Test
    void aDescendingSequenceKeepsItsDirection() throws Exception {
        create(
                DataTypes.SMALLINT(),
                "primary-key=k",
                "sequence.field=v",
                "sequence.field.sort-order=descending");
        UserDefinedSeqComparator.create(table().rowType(), List.of("v"), true);
        write(false, (short) 1);
        write(false, (short) 2);

        assertThat(
                        read(
                                table().newReadBuilder().withProjection(new int[] {0}),
                                row -> row.getInt(0)))
                .containsExactly(1);
        assertReadAndCompacted(row -> row.getShort(1), List.of((short) 1));
    }

    @Test
    void aJobFromBeforeAnAlterDoesNotCompactLaterValuesAway() throws Exception {
        create(DataTypes.INT(), "primary-key=k");
        write(false, 1);
        FileStoreTable running = table();
        catalog.alterTable(NAME, SchemaChange.updateColumnType("v", DataTypes.BIGINT()), false);
        write(false, 1L << 40);

        assertThatThrownBy(() -> write(running, true))
                .hasStackTraceContaining("Submit the job again");
        assertReadAndCompacted(row -> row.getLong(1), List.of(1L << 40));
    }

    @Test
    void aWriterChecksItsRows() throws Exception {
        create(DataTypes.DOUBLE(), "primary-key=k,v");

        assertThatThrownBy(() -> write(false, Double.NaN)).hasMessageContaining("'v' is NaN");
    }

    @Test
    void orcIsReadByItsParsedNamesAndRefusesOneSecond() throws Exception {
        create(DataTypes.TIMESTAMP(3), "bucket-key=k", "file.format=orc");
        assertThatThrownBy(() -> write(false, Timestamp.fromEpochMillis(-1)))
                .hasMessageContaining("1970");
        catalog.alterTable(NAME, SchemaChange.renameColumn("v", "tick`tock"), false);
        BatchWriteBuilder stock = catalog.getTable(NAME).newBatchWriteBuilder();
        try (BatchTableWrite write = stock.newWrite();
                BatchTableCommit commit = stock.newCommit()) {
            write.write(GenericRow.of(1, EARLY, 0));
            commit.commit(write.prepareCommit());
        }

        assertThat(read(table().newReadBuilder(), row -> row.getTimestamp(1, 3)))
                .containsExactly(EARLY);
    }

    @Test
    void aWriterChecksThePartitionsThatItLoads() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k",
                "merge-engine=aggregation",
                "fields.v.aggregate-function=sum");
        write(false, 1);
        write(true, 1);
        write(false, 1);
        catalog.alterTable(
                NAME,
                List.of(SchemaChange.setOption("deletion-vectors.modifiable", "true")),
                false);
        catalog.alterTable(
                NAME, List.of(SchemaChange.setOption("deletion-vectors.enabled", "true")), false);

        assertThatThrownBy(() -> write(false, 1))
                .hasStackTraceContaining("deletion-vectors.enabled=false");
    }

    @Test
    void aFallbackBranchStaysOne() throws Exception {
        create(DataTypes.INT(), "primary-key=k,v", "partition=v");
        table().createBranch("old");
        write(false, 1);
        write(table().switchToBranch("old"), false, 2);
        catalog.alterTable(NAME, SchemaChange.setOption("scan.fallback-branch", "old"), false);

        assertThat(read(table().newReadBuilder(), row -> row.getInt(1)))
                .containsExactlyInAnyOrder(1, 2);
    }

    @Test
    void anAppendTableThatWasNeverAlteredSkipsBuckets() throws Exception {
        create(DataTypes.INT(), "bucket-key=v", "bucket=4", "metadata.stats-mode=none");
        write(false, 1, 2, 3, 4, 5, 6, 7, 8);

        assertThat(
                        table().newReadBuilder()
                                .withFilter(new PredicateBuilder(table().rowType()).equal(1, 5))
                                .newScan()
                                .plan()
                                .splits())
                .hasSize(1);
    }

    /** Paimon's sink merges rows before its writer under this option, with its own functions. */
    @ParameterizedTest
    @CsvSource({
        "fields.v.count-limit=1, false",
        "aggregation.remove-record-on-delete=true, false",
        "write-only=false, true"
    })
    void aLocalMergeRunsOnlyWherePaimonsMergeIsRight(String option, boolean merges)
            throws Exception {
        create(
                DataTypes.ARRAY(DataTypes.ROW(DataTypes.INT(), DataTypes.INT())),
                "primary-key=k",
                "merge-engine=aggregation",
                "fields.v.aggregate-function=nested_update",
                "fields.v.nested-key=f0",
                "local-merge-buffer-size=1 mb",
                option);

        assertThat(table().coreOptions().localMergeEnabled()).isEqualTo(merges);
    }
}
