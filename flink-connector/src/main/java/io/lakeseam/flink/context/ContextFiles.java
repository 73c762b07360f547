package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.WholeFiles;
import io.lakeseam.flink.table.TableName;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.FileAlreadyExistsException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.util.TimeUtils;
import org.apache.flink.util.function.FunctionWithException;

/** Reads and writes context files, and folders that have one for each table of a database. */
@Internal
public final class ContextFiles {
    /** Lists a folder's contexts. It is written last, so a folder without it is not whole. */
    private static final String INDEX = "_index";

    private final @Nullable StoreAddress store;

    /**
     * Reaches files with a store's access.
     *
     * @param store null to use only Flink's file systems
     */
    public ContextFiles(@Nullable StoreAddress store) {
        this.store = store;
    }

    ReadContext load(String file) {
        return call(
                "read",
                file,
                path -> {
                    if (path.isFolder()) {
                        throw new IOException("it is a directory");
                    }
                    return parse(path, null, file);
                });
    }

    /** The context in a file, or the table's own in a folder. */
    public ReadContext load(String location, TableName table) {
        return call(
                "read",
                location,
                path -> {
                    if (!path.isFolder()) {
                        return parse(path, null, location);
                    }
                    if (!tables(path, location).contains(table)) {
                        throw refuse(
                                "Cannot read %s from the contexts in %s: the folder has none of it. The table is of another database, or is newer. Read it through another catalog.",
                                table, location);
                    }
                    return parse(path, fileOf(table), location);
                });
    }

    /** The context in a file, or all in a folder. */
    List<ReadContext> loadAll(String location) {
        if (!call("read", location, WholeFiles::isFolder)) {
            return List.of(load(location));
        }
        return tables(location).stream()
                .map(table -> call("read", location, path -> parse(path, fileOf(table), location)))
                .collect(toList());
    }

    /** The tables that a folder has contexts of. */
    public List<TableName> tables(String folder) {
        return call("read", folder, path -> tables(path, folder));
    }

    private static List<TableName> tables(WholeFiles path, String folder) throws IOException {
        if (!path.isFolder() || !path.has(INDEX)) {
            throw refuse(
                    "Cannot use the read contexts in %s: it is no directory that sys.freeze_database has finished, since it has no %s file. Correct the path, or freeze the database again.",
                    folder, INDEX);
        }
        JsonValue index =
                JsonValue.parse(path.read(INDEX, JsonValue.MAX_BYTES + 1), folder + "/" + INDEX);
        index.get("version")
                .check(index.get("version").natural() == 1, "is not 1, so upgrade Lakeseam");
        return index.get("tables").elements().stream()
                .map(table -> new TableName(table.get("database").text(), table.get("name").text()))
                .collect(toList());
    }

    private static ReadContext parse(WholeFiles path, @Nullable String name, String location)
            throws IOException {
        return ContextParser.parse(
                path.read(name, JsonValue.MAX_BYTES + 1),
                name == null ? location : location + "/" + name);
    }

    private static String fileOf(TableName table) {
        return URLEncoder.encode(table.table(), UTF_8).replace("*", "%2A") + ".json";
    }

    void save(ReadContext context, String file) {
        byte[] json = checked(context, file);
        call(
                "write",
                file,
                path -> {
                    path.writeFile(json);
                    return true;
                });
    }

    void saveAll(List<ReadContext> contexts, String folder) {
        ObjectNode index = JsonNodeFactory.instance.objectNode().put("version", 1);
        ArrayNode tables = index.putArray("tables");
        Map<String, byte[]> files = new LinkedHashMap<>();
        for (ReadContext context : contexts) {
            TableName table = context.frozen().name();
            tables.addObject().put("database", table.database()).put("name", table.table());
            if (files.put(fileOf(table), checked(context, folder)) != null) {
                throw refuse(
                        "Cannot write the read contexts to %s: two are of a table named %s. Give each database a folder of its own.",
                        folder, table.table());
            }
        }
        files.put(INDEX, (index.toPrettyString() + "\n").getBytes(UTF_8));
        call(
                "write",
                folder,
                path -> {
                    path.writeFolder(new ArrayList<>(files.entrySet()));
                    return true;
                });
    }

    /** Parses it first, so that no file is saved that could not be loaded. */
    private static byte[] checked(ReadContext context, String location) {
        byte[] json = context.toJson().getBytes(UTF_8);
        ContextParser.parse(json, location);
        return json;
    }

    private <T> T call(
            String verb, String location, FunctionWithException<WholeFiles, T, IOException> call) {
        Duration timeout =
                store == null ? LakeseamOptions.REMOTE_TIMEOUT.defaultValue() : store.timeout();
        Map<String, String> access = store == null ? Map.of() : store.catalogOptions();
        try {
            return Deadline.after(timeout).run(() -> call.apply(new WholeFiles(location, access)));
        } catch (TimeoutException e) {
            throw unavailable(
                    e,
                    "Cannot %s the read context %s: the file system did not answer within %s. Check the network.",
                    verb,
                    location,
                    TimeUtils.formatWithHighestUnit(timeout));
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            if (cause instanceof LakeseamException) {
                throw (LakeseamException) cause;
            }
            if (Failures.causedBy(e, FileAlreadyExistsException.class)) {
                throw refuse(
                        "Cannot write the read context %s: the file exists. Choose another name, or release and delete it first.",
                        location);
            }
            throw refuse(
                    store == null ? cause : store.safeCause(cause),
                    "Cannot %s the read context %s: %s. Check the path, and that the paimon.* options or a plugin of Flink's reach its file system.",
                    verb,
                    location,
                    store == null ? Failures.reason(e) : store.redact(Failures.reason(e)));
        }
    }
}
