package io.lakeseam.flink.compat;

import static io.lakeseam.flink.error.Failures.refuse;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.slf4j.LoggerFactory;

/**
 * Checks that Fluss, Paimon and Hadoop are on the class path, in the tested versions. It runs
 * before any of their classes is linked, so it names them only in strings.
 */
@Internal
public final class Dependencies {
    /** The jar of Fluss's own connector, which also holds its client. */
    private static final String FLUSS_CONNECTOR =
            "fluss-flink-" + Line.FLINK + "-0.9.1-incubating.jar";

    private static volatile boolean checked;

    private Dependencies() {}

    public static void check() {
        if (!checked) {
            checkFlink(EnvironmentInformation.getVersion());
            check(Dependencies.class.getClassLoader());
            checked = true;
        }
    }

    /**
     * Refuses a Flink of the other major version. One that does not say its version is let through.
     */
    static void checkFlink(String version) {
        if (version.matches("\\d+\\..*") && !version.startsWith(Line.FLINK.substring(0, 2))) {
            throw refuse(
                    "This is Lakeseam's jar for Flink %s, but it runs on Flink %s. Replace it with lakeseam-flink-%s and the other jars of its lib folder.",
                    Line.FLINK, version, version.startsWith("1.") ? "1.20" : "2.2");
        }
    }

    /** Whether Flink has Fluss's own connector, and not only its client. */
    public static boolean hasFlussConnector() {
        return Dependencies.class
                        .getClassLoader()
                        .getResource("org/apache/fluss/flink/catalog/FlinkCatalog.class")
                != null;
    }

    /** Refuses what Fluss's bare client cannot do. It only serves scans that need no catalog. */
    public static void checkFlussConnector(String action) {
        if (!hasFlussConnector()) {
            throw refuse(
                    "Cannot %s: that needs Fluss's own connector, and Flink has only its client. Put %s beside the Lakeseam jar, in place of fluss-client.",
                    action, FLUSS_CONNECTOR);
        }
    }

    static void check(ClassLoader loader) {
        check(
                loader,
                "org.apache.fluss.client.FlussConnection",
                "org.apache.fluss/fluss-client",
                "0.9.",
                FLUSS_CONNECTOR + " or fluss-client-0.9.1-incubating.jar");
        check(
                loader,
                "org.apache.paimon.flink.FlinkCatalogFactory",
                "org.apache.paimon/paimon-core",
                Line.PAIMON.substring(0, Line.PAIMON.lastIndexOf('.') + 1),
                "paimon-flink-" + Line.FLINK + "-" + Line.PAIMON + ".jar");
        check(
                loader,
                "org.apache.hadoop.conf.Configuration",
                "org.apache.hadoop/hadoop-common",
                "3.",
                "hadoop-client-api-3.3.6.jar and hadoop-client-runtime-3.3.6.jar");
    }

    private static void check(
            ClassLoader loader, String knownClass, String artifact, String tested, String jars) {
        Class<?> known;
        try {
            // Hadoop's class loads without its runtime jar, and fails only when it is initialized.
            known = Class.forName(knownClass, true, loader);
        } catch (ClassNotFoundException | LinkageError e) {
            throw refuse(
                    "Lakeseam needs %s, and Flink lacks it (%s cannot be loaded). Put it beside the Lakeseam jar.",
                    jars, knownClass);
        }
        String version = version(known, artifact, loader);
        if (version != null && !version.startsWith(tested)) {
            String found = artifact + " " + version;
            String message = "Lakeseam is tested with " + jars + ", but Flink has " + found + ".";
            // Lakeseam uses only Hadoop's stable API, but the internals of Fluss and Paimon.
            if (!artifact.startsWith("org.apache.hadoop")) {
                throw refuse("%s Replace that jar.", message);
            }
            LoggerFactory.getLogger(Dependencies.class).warn(message);
        }
    }

    /** Null if the jar was repackaged without its Maven description. */
    private static @Nullable String version(Class<?> known, String artifact, ClassLoader loader) {
        // Fluss's version is only in its manifest. If a user has repackaged Fluss, the manifest is
        // the user's, so check its title.
        String title = known.getPackage().getImplementationTitle();
        if (title != null && title.startsWith("Fluss")) {
            return known.getPackage().getImplementationVersion();
        }
        try (InputStream in =
                loader.getResourceAsStream("META-INF/maven/" + artifact + "/pom.properties")) {
            Properties pom = new Properties();
            if (in != null) {
                pom.load(in);
            }
            return pom.getProperty("version");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
