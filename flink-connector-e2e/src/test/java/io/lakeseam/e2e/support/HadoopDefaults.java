package io.lakeseam.e2e.support;

import java.lang.reflect.Field;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;

/**
 * For each Parquet file that it opens, Paimon has Hadoop find and parse 400 KB of default settings.
 * Over the tests' many small files that is half of their CPU time, so their JVM goes without. The
 * standalone cluster, the demo and the benchmark keep them.
 */
public final class HadoopDefaults {
    private HadoopDefaults() {}

    public static void drop() throws ReflectiveOperationException {
        // Each of these adds its files when it is initialized.
        Class.forName(HdfsConfiguration.class.getName());
        Class.forName(JobConf.class.getName());
        Field files = Configuration.class.getDeclaredField("defaultResources");
        files.setAccessible(true);
        ((List<?>) files.get(null)).clear();
    }
}
