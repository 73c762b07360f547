package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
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

    private static final String KEY = "lakeseam-test-key";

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
        Map<String, Integer> ports = new HashMap<>();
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
            ports.put(listener, taken.get(taken.size() - 1).getLocalPort());
            command.add("-" + listener + "=" + ports.get(listener));
        }
        IOUtils.closeAll(taken);
        ProcessBuilder server = new ProcessBuilder(command);
        server.environment()
                .putAll(Map.of("AWS_ACCESS_KEY_ID", KEY, "AWS_SECRET_ACCESS_KEY", SECRET));
        this.process =
                server.directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(directory.resolve("log").toFile())
                        .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        this.proxy = new RequestProxy(requireNonNull(ports.get("s3.port")));
        await("the S3 server")
                .ignoreExceptions()
                .atMost(Duration.ofMinutes(1))
                .failFast(() -> !process.isAlive())

                // A folder under /buckets is a bucket.
                .until(
                        () ->
                                put(
                                                        "http://127.0.0.1:"
                                                                + ports.get("filer.port")
                                                                + "/buckets/lake/ready")
                                                == 201
                                        && put(endpoint() + "/lake/unsigned") == 403);
    }

    private static int put(String address) throws IOException, InterruptedException {
        return HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .build()
                .send(
                        HttpRequest.newBuilder(URI.create(address))
                                .timeout(Duration.ofSeconds(10))
                                .PUT(HttpRequest.BodyPublishers.ofString("ready"))
                                .build(),
                        HttpResponse.BodyHandlers.discarding())
                .statusCode();
    }

    private String endpoint() {
        return "http://127.0.0.1:" + proxy.port();
    }

    public RequestProxy proxy() {
        return proxy;
    }

    /** The options of a file system, as Paimon and Fluss both take them. */
    public Map<String, String> access() {
        return Map.of(
                "s3.endpoint",
                endpoint(),
                "s3.access-key",
                KEY,
                "s3.secret-key",
                SECRET,
                "s3.path.style.access",
                "true",
                "s3.region",
                "us-east-1",
                // Fluss would ask Amazon for the tokens of its clients.
                "s3.assumed.role.sts.endpoint",
                endpoint());
    }

    /** The options of a Paimon catalog in the bucket. */
    public Map<String, String> catalog() {
        Map<String, String> options = new HashMap<>(access());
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
