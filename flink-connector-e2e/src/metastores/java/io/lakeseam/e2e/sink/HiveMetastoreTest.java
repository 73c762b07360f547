package io.lakeseam.e2e.sink;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * Hive's metastore on Derby. It runs embedded, since its Thrift server listens on all addresses.
 */
class HiveMetastoreTest extends Metastores {
    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        String warehouse = "file://" + directory.resolve("warehouse");
        System.setProperty("derby.stream.error.file", directory.resolve("derby.log").toString());
        // Hive turns the making of its tables off before it reads any file of settings.
        Map.of(
                        "javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hive;create=true",
                        "datanucleus.schema.autoCreateAll", "true",
                        "hive.metastore.schema.verification", "false",
                        "hive.metastore.warehouse.dir", warehouse)
                .forEach(System::setProperty);
        // The tables of Hive's locks, which it does not make by itself.
        TxnDbUtil.prepDb(new HiveConf());
        startOver(Map.of("metastore", "hive", "warehouse", warehouse));
    }

    @Override
    List<String> partitions(String table) throws Exception {
        HiveMetaStoreClient client = new HiveMetaStoreClient(new HiveConf());
        try {
            return client.listPartitionNames("shop", table, (short) -1);
        } finally {
            client.close();
        }
    }
}
