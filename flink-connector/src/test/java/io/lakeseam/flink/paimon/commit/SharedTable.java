package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.DataTypes;

/**
 * A table {@code (p INT, k INT, v INT)} that several jobs write, and a model of it that applies
 * their commits in turn.
 */
final class SharedTable {
    private static final Identifier NAME = Identifier.create("shop", "t");

    final Kind kind;
    final Path warehouse;

    /** Each row is p, k and v. */
    final List<List<Integer>> model = new ArrayList<>();

    private final StoreAddress address;

    SharedTable(Path warehouse, Kind kind) throws Exception {
        this(warehouse, "", kind);
    }

    SharedTable(Path warehouse, String scheme, Kind kind) throws Exception {
        this.kind = kind;
        this.warehouse = warehouse;
        this.address = StoreAddress.parse("test", Map.of("paimon.warehouse", scheme + warehouse));
        create(DataTypes.INT());
    }

    void create(org.apache.paimon.types.DataType value) throws Exception {
        create(value, "p", "k");
    }

    void create(org.apache.paimon.types.DataType value, String... key) throws Exception {
        Schema.Builder schema =
                Schema.newBuilder()
                        .column("p", DataTypes.INT().notNull())
                        .column("k", DataTypes.INT().notNull())
                        .column("v", value)
                        .partitionKeys("p")
                        .option("bucket", "2")
                        .option("num-sorted-run.compaction-trigger", "2")
                        .option("compaction.min.file-num", "2")
                        .option("dynamic-bucket.target-row-num", "4")
                        .option("commit.force-compact", "true")
                        .option("file.compression", "uncompressed");
        for (String option : kind.options) {
            schema.option(option.split("=", -1)[0], option.split("=", -1)[1]);
        }
        if (kind.isKeyed()) {
            schema.primaryKey(key);
        }
        try (PaimonCatalog catalog = new PaimonCatalog(address)) {
            catalog.unwrap().createDatabase("shop", true);
            catalog.unwrap().dropTable(NAME, true);
            catalog.unwrap().createTable(NAME, schema.build(), false);
        }
    }

    /** The table as a job that is planned now gets it. */
    SinkTable plan(Map<String, String> options) {
        try (PaimonCatalog catalog = new PaimonCatalog(address)) {
            return new SinkTable(catalog.table(TableName.parse("shop.t"), options));
        }
    }

    FileStoreTable paimon() {
        try (PaimonCatalog catalog = new PaimonCatalog(address)) {
            return catalog.table(TableName.parse("shop.t"), Map.of()).unwrap();
        }
    }

    void alter(String key, String value) throws Exception {
        paimon().schemaManager().commitChanges(SchemaChange.setOption(key, value));
    }

    void apply(List<RowData> rows) {
        for (RowData row : rows) {
            int p = row.getInt(0);
            int k = row.getInt(1);
            Optional<List<Integer>> old =
                    model.stream()
                            .filter(held -> kind.isKeyed() && held.get(0) == p && held.get(1) == k)
                            .findFirst();
            old.ifPresent(model::remove);
            if (row.getRowKind() != RowKind.DELETE) {
                model.add(
                        List.of(
                                p,
                                k,
                                old.map(held -> kind.merge(held.get(2), row.getInt(2)))
                                        .orElse(row.getInt(2))));
            }
        }
    }

    /**
     * Paimon's own reader must give the model's rows, each from the bucket that a filter on its key
     * would read.
     */
    void assertExact() throws IOException {
        FileStoreTable table = paimon();
        List<List<Integer>> rows = new ArrayList<>();
        for (Split split : table.newScan().plan().splits()) {
            DataSplit files = (DataSplit) split;
            RowKeyExtractor keys =
                    table.bucketMode() == BucketMode.HASH_FIXED
                            ? TableCopies.with(table, Map.of("bucket", "" + files.totalBuckets()))
                                    .createRowKeyExtractor()
                            : null;
            table.newRead()
                    .createReader(split)
                    .forEachRemaining(
                            row -> {
                                rows.add(List.of(row.getInt(0), row.getInt(1), row.getInt(2)));
                                if (keys != null) {
                                    keys.setRecord(row);
                                    assertThat(files.bucket()).isEqualTo(keys.bucket());
                                }
                            });
        }
        assertThat(rows).containsExactlyInAnyOrderElementsOf(model);
    }

    /** The tables' merge engines and layouts. */
    enum Kind {
        DEDUPLICATE,
        WRITE_ONLY("write-only=true"),
        INPUT_CHANGELOG("changelog-producer=input"),
        FULL_COMPACTION_CHANGELOG("changelog-producer=full-compaction"),
        DELETION_VECTORS("deletion-vectors.enabled=true"),
        PARTIAL_UPDATE("merge-engine=partial-update"),
        FIRST_ROW("merge-engine=first-row"),
        SUMMING("merge-engine=aggregation", "fields.v.aggregate-function=sum"),
        SUMMING_BY_LOOKUP(
                "merge-engine=aggregation",
                "fields.v.aggregate-function=sum",
                "changelog-producer=lookup"),
        DYNAMIC("bucket=-1"),
        DYNAMIC_DELETION_VECTORS("bucket=-1", "deletion-vectors.enabled=true"),
        APPEND("bucket=-1"),
        BUCKETED_APPEND("bucket-key=k");

        private final List<String> options;

        Kind(String... options) {
            this.options = List.of(options);
        }

        boolean isKeyed() {
            return !name().endsWith("APPEND");
        }

        boolean takesDeletes() {
            return isKeyed()
                    && options.stream().noneMatch(option -> option.startsWith("merge-engine"));
        }

        int merge(int earlier, int later) {
            return this == FIRST_ROW
                    ? earlier
                    : name().startsWith("SUMMING") ? earlier + later : later;
        }
    }
}
