package io.lakeseam.e2e.stack;

import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;

/**
 * SeaweedFS on loopback with one bucket, behind a {@link RequestProxy}. The Maven profile {@code
 * s3} installs it.
 */
public final class S3Server implements AutoCloseable {
    public static final String SECRET = "lakeseam-test-secret";

    /** The system property with the path of the server's program. */
    public static final String PROGRAM = "lakeseam.weed";

    private final Path directory = Files.createTempDirectory("lakeseam-s3-");
    private final Process process;
    private final RequestProxy proxy;

    public S3Server() throws Exception {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                System.getProperty(PROGRAM),
                                "server",
                                "-dir=" + directory,
                                "-ip=127.0.0.1",
                                "-ip.bind=127.0.0.1",
                                "-s3",
                                "-s3.port.iceberg=0",
                                "-master.telemetry=false",
                                "-master.volumeSizeLimitMB=512",
                                "-master.electionTimeout=1s",
                                "-volume.max=32",
                                "-filer.localSocket=" + directory.resolve("filer.sock"),
                                "-s3.localSocket=" + directory.resolve("s3.sock")));
        int port = 0;
        List<ServerSocket> taken = new ArrayList<>();
        for (String listener :
                List.of(
                        "master.port",
                        "master.port.grpc",
                        "volume.port",
                        "volume.port.grpc",
                        "filer.port",
                        "filer.port.grpc",
                        "s3.port.grpc",
                        "s3.port")) {
            taken.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
            port = taken.get(taken.size() - 1).getLocalPort();
            command.add("-" + listener + "=" + port);
        }
        IOUtils.closeAll(taken);
        this.process =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(directory.resolve("log").toFile())
                        .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        this.proxy = new RequestProxy(port);
        await("the S3 server")
                .ignoreExceptions()
                .atMost(Duration.ofMinutes(1))
                .failFast(() -> !process.isAlive())
                .until(() -> put("/lake", 0) != 500 && put("/lake/ready", 1) == 200);
    }

    private int put(String path, int bytes) throws IOException {
        HttpURLConnection request =
                (HttpURLConnection) URI.create(endpoint() + path).toURL().openConnection();
        request.setRequestMethod("PUT");
        request.setReadTimeout(10_000);
        request.setDoOutput(true);
        request.getOutputStream().write(new byte[bytes]);
        return request.getResponseCode();
    }

    private String endpoint() {
        return "http://127.0.0.1:" + proxy.port();
    }

    public RequestProxy proxy() {
        return proxy;
    }

    /** The options of a file system, as Paimon and Fluss both take them. */
    public Map<String, String> access(String prefix) {
        return Map.of(
                prefix + "s3.endpoint",
                endpoint(),
                prefix + "s3.access-key",
                "lakeseam-test-key",
                prefix + "s3.secret-key",
                SECRET,
                prefix + "s3.path.style.access",
                "true",
                prefix + "s3.region",
                "us-east-1",
                // Fluss would ask Amazon for the tokens of its clients.
                prefix + "s3.assumed.role.sts.endpoint",
                endpoint());
    }

    /** The options of a Paimon catalog in the bucket. */
    public Map<String, String> catalog() {
        Map<String, String> options = new HashMap<>(access(""));
        options.put("warehouse", "s3://lake/warehouse");
        return options;
    }

    @Override
    public void close() throws Exception {
        proxy.close();
        process.destroyForcibly().waitFor();
        FileUtils.deleteDirectory(directory.toFile());
    }
}
