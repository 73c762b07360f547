package io.lakeseam.flink.testing;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataTypes;

/** A Paimon table {@code (k INT, v INT)} in a folder, which is written and read with no cluster. */
public final class LocalTable {
    public final SinkTable table;
    private final Path warehouse;

    public LocalTable(Path warehouse, Map<String, String> options) {
        this(warehouse, "", options);
    }

    public LocalTable(Path warehouse, String scheme, Map<String, String> options) {
        this.warehouse = warehouse;
        Map<String, String> stored = new HashMap<>(Map.of("bucket", "1"));
        stored.putAll(options);
        try (PaimonCatalog catalog =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", scheme + warehouse)))) {
            Schema schema =
                    Schema.newBuilder()
                            .column("k", DataTypes.INT().notNull())
                            .column("v", DataTypes.INT())
                            .primaryKey("k")
                            .options(stored)
                            .build();
            catalog.call(
                    "create shop.t",
                    () -> {
                        catalog.unwrap().createDatabase("shop", false);
                        catalog.unwrap().createTable(Identifier.create("shop", "t"), schema, false);
                        return schema;
                    });
            this.table = new SinkTable(catalog.table(TableName.parse("shop.t"), Map.of()));
        }
    }

    /** A table that sums each key's values, so that a row which is committed twice shows. */
    public static LocalTable summing(Path warehouse) {
        return new LocalTable(
                warehouse,
                Map.of("merge-engine", "aggregation", "fields.v.aggregate-function", "sum"));
    }

    /** Writes files, and does not commit them. */
    public FileChanges write(String user, long identifier, RowData... rows) throws Exception {
        List<Bundle> bundles = new ArrayList<>();
        RowRouter router = new RowRouter(table, List.of("k", "v"), 1, bundles::add);
        Stream.of(rows).forEach(router::add);
        router.flush();
        try (TableWriter writer = new TableWriter(new WriterSetup(table, user).columnar(true))) {
            for (Bundle bundle : bundles) {
                writer.write(bundle);
            }
            return writer.prepare(identifier, true);
        }
    }

    /** The rows that Paimon's own reader gives, each as {@code k=v}. */
    public List<String> readByPaimon() throws IOException {
        ReadBuilder read = table.unwrap().newReadBuilder();
        List<String> rows = new ArrayList<>();
        read.newRead()
                .createReader(read.newScan().plan())
                .forEachRemaining(row -> rows.add(row.getInt(0) + "=" + row.getInt(1)));
        return rows;
    }

    /** The table as a job that is planned now finds it. */
    public SinkTable planAgain() {
        try (PaimonCatalog catalog =
                new PaimonCatalog(
                        StoreAddress.parse(
                                "test", Map.of("paimon.warehouse", warehouse.toString())))) {
            return new SinkTable(catalog.table(TableName.parse("shop.t"), Map.of()));
        }
    }

    public LakeseamSourceBuilder source() {
        return LakeseamSource.builder().table("shop.t").warehouse(warehouse.toString());
    }
}
