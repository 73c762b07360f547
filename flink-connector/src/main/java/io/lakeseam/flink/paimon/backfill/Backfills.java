package io.lakeseam.flink.paimon.backfill;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;

/**
 * The backfills of a lake, each in a file {@code lakeseam/backfills/SNAPSHOT.USER.json}.
 *
 * <p>A file is written just before its snapshot, so no backfill lacks one. It counts once that
 * snapshot is there and has its user. If the snapshot has expired it counts too, which at worst
 * refuses a read.
 */
@Internal
public final class Backfills {
    private static final Pattern FILE_NAME = Pattern.compile("(\\d{1,18})\\.(.+)\\.json");

    private final PaimonTable lake;
    private final FileStoreTable table;
    private final Path folder;

    public Backfills(PaimonTable lake) {
        this.lake = lake;
        this.table = lake.unwrap();
        this.folder = new Path(table.location(), "lakeseam/backfills");
    }

    /** All backfills so far, oldest first. */
    public List<Backfill> all() {
        return after(0);
    }

    /** Those whose snapshots come after one, oldest first. */
    public List<Backfill> after(long snapshotId) {
        List<Backfill> found = new ArrayList<>();
        for (Path file : call(this::files)) {
            if (idOf(file) > snapshotId) {
                call(() -> hasLanded(file) ? read(file) : Optional.<Backfill>empty())
                        .ifPresent(found::add);
            }
        }
        return found;
    }

    /** The partitions that a backfill was the first to give rows. Fluss never had those rows. */
    public static Set<String> partitionsMadeBy(List<Backfill> backfills) {
        Map<String, Backfill.RowCounts> first = new HashMap<>();
        backfills.forEach(backfill -> backfill.partitions.forEach(first::putIfAbsent));
        first.values().removeIf(rows -> rows.before > 0);
        return first.keySet();
    }

    private <T> T call(Callable<T> call) {
        return lake.call("read the backfills of " + lake.name(), call);
    }

    private List<Path> files() throws IOException {
        FileIO files = table.fileIO();
        return Stream.of(files.exists(folder) ? files.listStatus(folder) : new FileStatus[0])
                .map(FileStatus::getPath)
                .filter(file -> FILE_NAME.matcher(file.getName()).matches())
                .sorted(Comparator.comparingLong(Backfills::idOf))
                .collect(toList());
    }

    private static long idOf(Path file) {
        return Long.parseLong(FILE_NAME.matcher(file.getName()).replaceFirst("$1"));
    }

    private boolean hasLanded(Path file) {
        // The newest id comes first: a snapshot that lands in between must not pass for expired.
        return idOf(file) <= TableSnapshots.latestId(table) && !hasLost(file);
    }

    private boolean hasLost(Path file) {
        return TableSnapshots.kept(table, idOf(file))
                .filter(taken -> !isOf(file, taken.commitUser()))
                .isPresent();
    }

    private Optional<Backfill> read(Path file) throws IOException {
        try {
            return Optional.of(Backfill.fromJson(table.fileIO().readFileUtf8(file)));
        } catch (FileNotFoundException withdrawn) {
            return Optional.empty();
        } catch (IllegalArgumentException | UncheckedIOException e) {
            throw refuse(
                    e,
                    "Cannot read %s: its record of a backfill, %s, is not valid (%s). Restore that file, or upgrade Lakeseam.",
                    lake.name(),
                    file.getName(),
                    Failures.reason(e));
        }
    }

    private Path path(long snapshotId, String user) {
        return new Path(folder, snapshotId + "." + URLEncoder.encode(user, UTF_8) + ".json");
    }

    /** Call it just before the backfill's snapshot is written. */
    public void announce(Backfill backfill) {
        lake.call(
                "record a backfill of " + lake.name(),
                () -> {
                    table.fileIO()
                            .overwriteFileUtf8(
                                    path(backfill.snapshotId, backfill.user), backfill.toJson());
                    return true;
                });
    }

    /** Whether a backfill has landed under a commit user. It refuses to guess. */
    public boolean hasOneOf(String user) {
        List<Path> landed =
                call(
                        () ->
                                files().stream()
                                        .filter(file -> isOf(file, user) && hasLanded(file))
                                        .collect(toList()));
        if (!landed.isEmpty()
                && call(
                        () ->
                                landed.stream()
                                        .allMatch(
                                                file ->
                                                        TableSnapshots.kept(table, idOf(file))
                                                                .isEmpty()))) {
            throw refuse(
                    "Cannot tell whether this backfill of %s was committed before its job restarted: the snapshot that would say so has expired. The lake has all of its rows or none. Look which, and keep more snapshots.",
                    lake.name());
        }
        return !landed.isEmpty();
    }

    private boolean isOf(Path file, String user) {
        return path(idOf(file), user).getName().equals(file.getName());
    }

    /** Deletes the files of attempts whose snapshot id another commit has taken. */
    public void tidyUp() {
        for (Path file : call(this::files)) {
            if (call(() -> hasLost(file))) {
                table.fileIO().deleteQuietly(file);
            }
        }
    }
}
