package io.lakeseam.flink.paimon.repair;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.SafeCommits;
import io.lakeseam.flink.paimon.read.DiffTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.flink.procedure.MigrateTableProcedure;
import org.apache.paimon.operation.FileStoreCommit;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.PushDownUtils;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.InstantiationUtil;
import org.apache.paimon.utils.UserDefinedSeqComparator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The canary of {@link io.lakeseam.flink.compat.StoreInternals}: each repair has its effect on this
 * release of Paimon, also in a copy of the table that has been serialized.
 */
class RepairedTablesTest {
    private static final Identifier NAME = Identifier.create("shop", "t");
    private static final Timestamp EARLY =
            Timestamp.fromLocalDateTime(LocalDateTime.parse("1965-03-04T10:00"));
    private static final int EARLY_DAY = (int) LocalDate.parse("1965-03-04").toEpochDay();

    @TempDir Path warehouse;
    private Catalog catalog;

    @BeforeEach
    void open() throws Exception {
        catalog =
                CatalogFactory.createCatalog(
                        CatalogContext.create(
                                Options.fromMap(
                                        Map.of(
                                                "warehouse",
                                                warehouse.toString(),
                                                "cache-enabled",
                                                "false"))));
        catalog.createDatabase("shop", false);
    }

    @AfterEach
    void close() throws Exception {
        catalog.close();
    }

    private void create(DataType value, String... options) throws Exception {
        Schema.Builder schema =
                Schema.newBuilder()
                        .column("k", DataTypes.INT().notNull())
                        .column("v", value)
                        .column("n", DataTypes.INT())
                        .option("bucket", "1");
        for (String option : options) {
            schema.option(option.split("=", -1)[0], option.split("=", -1)[1]);
        }
        catalog.createTable(NAME, schema.build(), false);
    }

    private FileStoreTable table() throws Exception {
        return InstantiationUtil.clone(RepairedTables.of((FileStoreTable) catalog.getTable(NAME)))
                .copy(Map.of());
    }

    private void write(boolean compact, Object... values) throws Exception {
        write(table(), compact, values);
    }

    private void write(FileStoreTable table, boolean compact, Object... values) throws Exception {
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(warehouse.toString());
                BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(disk);
            for (Object value : values) {
                write.write(GenericRow.of(1, value, 0));
            }
            if (compact) {
                write.compact(BinaryRow.EMPTY_ROW, 0, true);
            }
            commit.commit(write.prepareCommit());
        }
    }

    private static <T> List<T> read(ReadBuilder read, Function<InternalRow, T> value)
            throws IOException {
        List<T> values = new ArrayList<>();
        read.newRead()
                .createReader(read.newScan().plan())
                .forEachRemaining(row -> values.add(value.apply(row)));
        return values;
    }

    /** Checks the repaired reader, and then Paimon's own on what a repaired compaction stores. */
    private <T> void assertReadAndCompacted(Function<InternalRow, T> value, List<T> expected)
            throws Exception {
        assertThat(read(table().newReadBuilder(), value)).isEqualTo(expected);
        write(true);
        assertThat(read(catalog.getTable(NAME).newReadBuilder(), value)).isEqualTo(expected);
    }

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

    private void commit(InternalRow... changes) throws Exception {
        BatchWriteBuilder builder = table().newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            for (InternalRow change : changes) {
                write.write(change);
            }
            commit.commit(write.prepareCommit());
        }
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

    @Test
    void aCompactionJobExpiresPartitionsThatOthersHaveWritten() throws Exception {
        create(
                DataTypes.INT(),
                "bucket-key=k",
                "partition=v",
                "partition.expiration-time=1 d",
                "write-only=true");
        try (Catalog guarded = PaimonCatalog.bare(Options.fromMap(catalog.options()), false)) {
            FileStoreTable watched = (FileStoreTable) guarded.getTable(NAME);
            SafeCommits.watchRewrites(watched);
            write(false, 1);
            try (FileStoreCommit commit = watched.store().newCommit("compaction", watched)) {
                commit.dropPartitions(List.of(Map.of("v", "1")), 1);
            }
        }

        assertThat(table().newScan().plan().splits()).isEmpty();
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

    @Test
    void aDiffSeesPastACompactionThatLandedLate() throws Exception {
        create(DataTypes.INT(), "primary-key=k");
        write(false, 5);
        write(false, 10);
        BatchWriteBuilder late = table().newBatchWriteBuilder();
        long start;
        try (BatchTableWrite write = late.newWrite();
                BatchTableCommit commit = late.newCommit()) {
            write.compact(BinaryRow.EMPTY_ROW, 0, true);
            List<CommitMessage> compaction = write.prepareCommit();
            write(false, 20);
            start = table().snapshotManager().latestSnapshotId();
            commit.commit(compaction);
        }
        write(false, 10);
        FileStoreTable range =
                table().copy(
                                Map.of(
                                        "incremental-between",
                                        start + "," + (start + 2),
                                        "incremental-between-scan-mode",
                                        "diff"));

        assertThat(
                        read(
                                new DiffTable(
                                                range,
                                                range.snapshot(start),
                                                range.snapshot(start + 2))
                                        .newReadBuilder(),
                                row -> row.getInt(1)))
                .containsExactly(10);
    }

    @Test
    void migrationKeepsTheCatalogThatItKnowsByClass() {
        MigrateTableProcedure procedure = new MigrateTableProcedure();

        assertThat(ProcedureCatalog.giveTo(procedure.withCatalog(catalog), catalog))
                .extracting("catalog")
                .isSameAs(catalog);
    }
}
