package io.lakeseam.flink.fluss;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.concurrent.SharedResources;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.exception.AuthenticationException;
import org.apache.fluss.exception.AuthorizationException;
import org.apache.fluss.exception.DatabaseNotExistException;
import org.apache.fluss.exception.TableNotExistException;
import org.apache.fluss.fs.UnsupportedFileSystemSchemeException;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.utils.PropertiesUtils;
import org.apache.fluss.utils.TimeUtils;
import org.slf4j.LoggerFactory;

/** Calls to a Fluss cluster. Each is retried through passing faults, and ends by its deadline. */
@Internal
public final class FlussCluster implements AutoCloseable {
    final StoreAddress address;
    private SharedResources<FlussClient>.Shared shared;
    private boolean closed;

    public FlussCluster(StoreAddress address) {
        this.address = address;
        this.shared = FlussConnections.acquire(address);
    }

    public boolean hasDatabase(String database) {
        return ask("look up the database " + database, admin -> admin.databaseExists(database));
    }

    public List<String> tables(String database) {
        return ask("list the tables of " + database, admin -> admin.listTables(database));
    }

    /** The table as it is now. */
    public FlussTable table(TableName name) {
        return find(name)
                .orElseThrow(
                        () ->
                                refuse(
                                        "Fluss at %s has no table %s. Create it first, or correct the name.",
                                        address.servers(), name));
    }

    public Optional<FlussTable> find(TableName name) {
        Call<TableInfo> call = fluss -> fluss.getAdmin().getTableInfo(path(name)).get();
        return PlanningContext.current()
                .description(identify(path(name)), TableInfo.class)
                .or(() -> callOrEmpty("describe " + name, call, TableNotExistException.class))
                .map(info -> new FlussTable(this, name, info));
    }

    /** Lets the source that the planner makes next go by what a catalog has just been told. */
    public void noteLookUp(TableInfo info) {
        PlanningContext.current().noteDescription(identify(info.getTablePath()), info);
    }

    /** Another user may not be allowed to describe the table, so the credentials count. */
    private Object identify(TablePath table) {
        return List.of(address.flussOptions(), table);
    }

    /**
     * The options of the cluster's Paimon catalog, or none for a user who may not describe the
     * cluster. The secrets are left out, as Fluss leaves them out of a table's description.
     */
    Map<String, String> lakeOptions() {
        Map<String, String> settings = new HashMap<>();
        callOrEmpty(
                        "find the lake of the cluster",
                        fluss -> fluss.getAdmin().describeClusterConfigs().get(),
                        AuthorizationException.class)
                .ifPresent(all -> all.forEach(entry -> settings.put(entry.key(), entry.value())));
        settings.keySet().removeIf(key -> key.matches("(?i).*(password|secret|key).*"));
        settings.values().removeIf(Objects::isNull);
        return PropertiesUtils.extractAndRemovePrefix(settings, "datalake.paimon.");
    }

    public Duration timeout() {
        return address.timeout();
    }

    /** As {@link #call}, for one request of Fluss's admin client. */
    public <T> T ask(String what, Function<Admin, CompletableFuture<T>> request) {
        return call(what, fluss -> request.apply(fluss.getAdmin()).get());
    }

    /**
     * As {@link #call}, but empty if the server answers with the error that means "there is none".
     */
    public <T> Optional<T> callOrEmpty(
            String what, Call<T> call, Class<? extends Throwable> absent) {
        return callOrEmpty(what, call, error -> Failures.causedBy(error, absent));
    }

    public <T> Optional<T> callOrEmpty(String what, Call<T> call, Predicate<Throwable> absent) {
        return call(
                what,
                fluss -> {
                    try {
                        return Optional.of(call.on(fluss));
                    } catch (ExecutionException | IOException | RuntimeException e) {
                        if (absent.test(e)) {
                            return Optional.empty();
                        }
                        throw e;
                    }
                });
    }

    /**
     * Runs a call on another thread, since some of Fluss's futures never complete.
     *
     * @param what follows "Cannot" in an error, and names the table
     */
    public <T> T call(String what, Call<T> call) {
        Deadline deadline = Deadline.after(timeout());
        Throwable last = null;
        for (boolean again = false; !deadline.expired(); again = true) {
            boolean retry = again;
            CompletableFuture<FlussClient> connection = connection();
            Callable<T> attempt =
                    () -> {
                        FlussClient fluss = connection.get();
                        if (retry) {
                            fluss.reconnect(timeout().dividedBy(8));
                        }
                        fluss.checkVersion(address.servers());
                        return call.on(fluss);
                    };
            try {
                // The first attempt gets half of the time, so that a server which hangs leaves time
                // to ask another.
                return (retry ? deadline : Deadline.after(timeout().dividedBy(2))).run(attempt);
            } catch (TimeoutException e) {
                LoggerFactory.getLogger(FlussCluster.class).debug("No answer yet to: {}", what);
            } catch (ExecutionException e) {
                last = requireNonNull(e.getCause());
                refuseIfPermanent(what, last);
                deadline.pause();
            }
        }
        throw noAnswer(what, last);
    }

    public void refuseIfPermanent(String what, Throwable error) {
        if (error instanceof LakeseamException) {
            throw (LakeseamException) error;
        }
        String servers = address.servers();
        String reason = address.redact(Failures.reason(error));
        if (Failures.causedBy(error, AuthenticationException.class)) {
            throw refuse(
                    address.safeCause(error),
                    "Cannot %s: Fluss at %s refused the login (%s). Check the client.security.* options.",
                    what,
                    servers,
                    reason);
        }
        if (Failures.causedBy(error, UnsupportedFileSystemSchemeException.class)) {
            throw refuse(
                    "Cannot %s: Fluss has no file system for its remote storage (%s). Put its jar, such as fluss-fs-s3, beside the Lakeseam jar.",
                    what, reason);
        }
        if (Failures.causedBy(error, AuthorizationException.class)) {
            throw refuse(
                    address.safeCause(error),
                    "Cannot %s: Fluss at %s denied it (%s). Grant this user DESCRIBE and READ on the table.",
                    what,
                    servers,
                    reason);
        }
        if (Failures.causedBy(error, TableNotExistException.class)
                || Failures.causedBy(error, DatabaseNotExistException.class)) {
            throw refuse(
                    "Cannot %s: it was dropped (%s). Create it again, or correct the name.",
                    what, reason);
        }
        if (Failures.causedBy(error, IllegalArgumentException.class)) {
            throw refuse(
                    "Cannot %s at %s: %s. Correct the table's options.", what, servers, reason);
        }
    }

    public LakeseamException noAnswer(String what, @Nullable Throwable last) {
        return unavailable(
                last == null ? null : address.safeCause(last),
                "Cannot %s: Fluss at %s did not answer within %s%s. Check bootstrap.servers and that the servers are up, or raise remote.timeout.",
                what,
                address.servers(),
                TimeUtils.formatWithHighestUnit(timeout()),
                last == null ? "" : " (" + address.redact(Failures.reason(last)) + ")");
    }

    private synchronized CompletableFuture<FlussClient> connection() {
        checkState(!closed, "The Fluss connection is closed.");
        if (shared.resource.isCompletedExceptionally()) {
            shared.release();
            shared = FlussConnections.acquire(address);
        }
        return shared.resource;
    }

    static TablePath path(TableName name) {
        return TablePath.of(name.database(), name.table());
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            shared.release();
        }
    }

    /** One attempt at a remote call. */
    @FunctionalInterface
    public interface Call<T> {
        T on(FlussClient fluss) throws Exception;
    }
}
