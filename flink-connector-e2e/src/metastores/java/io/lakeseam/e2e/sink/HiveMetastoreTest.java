package io.lakeseam.e2e.sink;

import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * Hive's metastore on Derby. It runs embedded, since its Thrift server listens on all addresses.
 */
class HiveMetastoreTest extends Metastores {
    private static final HiveConf SETTINGS = new HiveConf();

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        String warehouse = "file://" + directory.resolve("warehouse");
        System.setProperty("derby.stream.error.file", directory.resolve("derby.log").toString());
        Configuration site = new Configuration(false);
        Map.of(
                        "javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hive;create=true",
                        "datanucleus.schema.autoCreateAll", "true",
                        "hive.metastore.schema.verification", "false",
                        "hive.metastore.warehouse.dir", warehouse)
                .forEach(site::set);
        try (OutputStream out = Files.newOutputStream(directory.resolve("hive-site.xml"))) {
            site.writeXml(out);
        }
        SETTINGS.addResource(site);
        startOver(
                map(
                        "metastore",
                        "hive",
                        "hive-conf-dir",
                        directory.toString(),
                        "warehouse",
                        warehouse));
    }

    @Override
    List<String> partitions(String table) throws Exception {
        HiveMetaStoreClient client = new HiveMetaStoreClient(SETTINGS);
        try {
            return client.listPartitionNames("shop", table, (short) -1);
        } finally {
            client.close();
        }
    }
}
