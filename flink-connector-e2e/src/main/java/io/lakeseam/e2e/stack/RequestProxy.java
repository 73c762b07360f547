package io.lakeseam.e2e.stack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.ThrowingRunnable;
import org.slf4j.LoggerFactory;

/**
 * Stands before an HTTP server on loopback. It lists the requests, and can delay them, throttle
 * them or be away.
 */
public final class RequestProxy implements AutoCloseable {
    /** In place of a status: the request reaches the server, and its answer is lost. */
    public static final int LOST = 0;

    private static final Pattern REQUEST =
            Pattern.compile("(GET|HEAD|PUT|POST|DELETE) \\S+(?= HTTP/1.1\r\n)");
    private static final String SLOW_DOWN =
            "HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

    private final ServerSocket listener =
            new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
    private final ExecutorService threads =
            Executors.newCachedThreadPool(new ExecutorThreadFactory("request-proxy"));
    private final Queue<String> requests = new ConcurrentLinkedQueue<>();
    private final Queue<String> conditionalHeads = new ConcurrentLinkedQueue<>();
    private final Queue<Integer> conditionalAnswers = new ConcurrentLinkedQueue<>();
    private final AtomicInteger count = new AtomicInteger();
    private final int serverPort;
    private volatile Duration delay = Duration.ZERO;
    private volatile int throttlesEvery;
    private volatile long awayUntilNanos = System.nanoTime();

    RequestProxy(int serverPort) throws IOException {
        this.serverPort = serverPort;
        start(
                () -> {
                    while (true) {
                        Socket client = listener.accept();
                        start(() -> serve(client));
                    }
                });
    }

    int port() {
        return listener.getLocalPort();
    }

    public void delayEach(Duration time) {
        delay = time;
    }

    /** Answers every so many requests with 503, or none for 0. */
    public void throttleEvery(int requests) {
        throttlesEvery = requests;
    }

    /** Drops the connection of each request for that long. */
    public void beAway(Duration time) {
        awayUntilNanos = System.nanoTime() + time.toNanos();
    }

    /** The methods and paths of the requests since the last call. */
    public List<String> takeRequests() {
        return Stream.generate(requests::poll).takeWhile(Objects::nonNull).collect(toList());
    }

    /** Answers the next conditional PUTs with these statuses, in place of the server. */
    public void answerConditionalPuts(Integer... statuses) {
        conditionalAnswers.addAll(List.of(statuses));
    }

    /** The first lines and headers of the conditional PUTs since the last call. */
    public List<String> takeConditionalPuts() {
        return Stream.generate(conditionalHeads::poll)
                .takeWhile(Objects::nonNull)
                .collect(toList());
    }

    private void serve(Socket client) throws Exception {
        AtomicBoolean losing = new AtomicBoolean();
        try (client;
                Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort)) {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            start(
                    () -> {
                        try (client) {
                            relay(server.getInputStream(), client.getOutputStream(), losing);
                        }
                    });
            byte[] bytes = new byte[1 << 16];
            // A client sends no request before it has the last answer, so each begins a read.
            for (int size; (size = client.getInputStream().read(bytes)) > 0; ) {
                String head = new String(bytes, 0, Math.min(size, 4096), ISO_8859_1);
                Matcher request = REQUEST.matcher(head);
                if (request.lookingAt()
                        && !(admits(request.group(), client.getOutputStream())
                                && admitsCondition(head, client.getOutputStream(), losing))) {
                    return;
                }
                server.getOutputStream().write(bytes, 0, size);
            }
        }
    }

    private static void relay(InputStream server, OutputStream client, AtomicBoolean losing)
            throws IOException {
        byte[] bytes = new byte[1 << 16];
        for (int size; (size = server.read(bytes)) > 0; ) {
            if (losing.get() && new String(bytes, 0, size, ISO_8859_1).contains("HTTP/1.1 200")) {
                return;
            }
            client.write(bytes, 0, size);
        }
    }

    private boolean admitsCondition(String head, OutputStream client, AtomicBoolean losing)
            throws IOException {
        if (!head.startsWith("PUT") || !head.contains("If-None-Match")) {
            return true;
        }
        conditionalHeads.add(head);
        Integer status = conditionalAnswers.poll();
        if (status == null || status == LOST) {
            losing.set(status != null);
            return true;
        }
        client.write(SLOW_DOWN.replace("503 Slow Down", status + " Answer").getBytes(ISO_8859_1));
        return false;
    }

    private boolean admits(String request, OutputStream client) throws Exception {
        requests.add(request);
        TimeUnit.NANOSECONDS.sleep(delay.toNanos());
        int every = throttlesEvery;
        if (every > 0 && count.incrementAndGet() % every == 0) {
            client.write(SLOW_DOWN.getBytes(ISO_8859_1));
            return false;
        }
        return System.nanoTime() - awayUntilNanos >= 0;
    }

    private void start(ThrowingRunnable<Exception> task) {
        threads.execute(
                () -> {
                    try {
                        task.run();
                    } catch (Exception closed) {
                        LoggerFactory.getLogger(RequestProxy.class)
                                .debug("A connection has ended.", closed);
                    }
                });
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
    }
}
