package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.InstantiationUtil;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A catalog on disk with one table {@code (k INT, v, n INT)}, which needs no cluster. */
abstract class OneTableTest {
    static final Identifier NAME = Identifier.create("shop", "t");

    @TempDir Path warehouse;
    Catalog catalog;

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

    void create(DataType value, String... options) throws Exception {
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

    FileStoreTable table() throws Exception {
        return InstantiationUtil.clone(RepairedTables.of((FileStoreTable) catalog.getTable(NAME)))
                .copy(Map.of());
    }

    void write(boolean compact, Object... values) throws Exception {
        write(table(), compact, values);
    }

    void write(FileStoreTable table, boolean compact, Object... values) throws Exception {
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

    static <T> List<T> read(ReadBuilder read, Function<InternalRow, T> value) throws IOException {
        List<T> values = new ArrayList<>();
        read.newRead()
                .createReader(read.newScan().plan())
                .forEachRemaining(row -> values.add(value.apply(row)));
        return values;
    }

    /** Checks the repaired reader, and then Paimon's own on what a repaired compaction stores. */
    <T> void assertReadAndCompacted(Function<InternalRow, T> value, List<T> expected)
            throws Exception {
        assertThat(read(table().newReadBuilder(), value)).isEqualTo(expected);
        write(true);
        assertThat(read(catalog.getTable(NAME).newReadBuilder(), value)).isEqualTo(expected);
    }

    void commit(InternalRow... changes) throws Exception {
        BatchWriteBuilder builder = table().newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            for (InternalRow change : changes) {
                write.write(change);
            }
            commit.commit(write.prepareCommit());
        }
    }
}
