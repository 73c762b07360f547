package io.lakeseam.flink.paimon.bookmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.SnapshotManager;

/**
 * Keeps a table's bookmarks in files that never change, of which each snapshot names one.
 *
 * <p>Paimon drops a snapshot's properties at the next commit, but every writer copies {@code
 * nextRowId} from the snapshot before, and only row tracking uses that field. So a negative value
 * there is the number of a file. It lands with the rows, outlasts expiry and other jobs' commits,
 * and goes back with a rollback. Later files have higher numbers, so the rollback of Paimon 2.0
 * that keeps the greater of two values keeps the right one, unless it is undoing another rollback.
 */
@Internal
public final class BookmarkFiles {
    private static final long NONE = 0;
    private static final long LOST = -1;

    /** A file's number is the time in milliseconds, and then that many random bits. */
    private static final int RANDOM_BITS = 20;

    /** With no more files than these, none is deleted, which saves the listing of tags. */
    private static final int FEW_FILES = 16;

    /** Starts the commit user of Paimon 2.0's rollback_to_as_latest. */
    private static final String ROLLBACK_USER = "rollback-to-as-latest-";

    private static final Pattern FILE_NAME = Pattern.compile("(\\d{1,19})\\.json");

    private final Object name;
    private final FileStoreTable table;
    private final FileIO files;
    private final Path folder;

    public BookmarkFiles(Object name, FileStoreTable table) {
        this.name = name;
        this.table = table;
        this.files = table.fileIO();
        this.folder = new Path(table.location(), "lakeseam/bookmarks");
    }

    /** The bookmarks that a table has now. */
    public static Bookmarks latest(PaimonTable table) {
        BookmarkFiles files = new BookmarkFiles(table.name(), table.unwrap());
        Optional<Snapshot> snapshot = table.snapshots().latest();
        return table.call(
                "read the bookmarks of " + table.name(),
                () -> files.read(files.numberAt(snapshot)));
    }

    private static long numberIn(@Nullable Snapshot snapshot) {
        return snapshot == null
                ? NONE
                : Math.max(NONE, -requireNonNullElse(snapshot.nextRowId(), 0L));
    }

    private long numberAt(Optional<Snapshot> snapshot) throws IOException {
        long number = inherited(snapshot);
        Optional<Long> next = numbers().stream().filter(other -> other > number).min(Long::compare);
        return snapshot.isPresent()
                        && next.isPresent()
                        && mayHaveRolledForward(snapshot.get(), next.get() >> RANDOM_BITS)
                ? LOST
                : number;
    }

    /**
     * Whether a rollback that has left the number as it was may have brought later rows back.
     *
     * @param laterMillis when the first file with a higher number was written
     */
    private boolean mayHaveRolledForward(Snapshot latest, long laterMillis) {
        for (Snapshot later = latest;
                later != null
                        && later.timeMillis() >= laterMillis
                        && numberIn(later) == numberIn(latest); ) {
            Snapshot earlier = TableSnapshots.kept(table, later.id() - 1).orElse(null);
            if (later.commitUser().startsWith(ROLLBACK_USER)
                    && (earlier == null || numberIn(earlier) == numberIn(later))) {
                return true;
            }
            later = earlier;
        }
        return false;
    }

    /** A Paimon before 1.3 does not copy the field, so the snapshots before are looked at too. */
    private long inherited(Optional<Snapshot> snapshot) throws IOException {
        if (snapshot.isEmpty() || numberIn(snapshot.get()) != NONE) {
            return numberIn(snapshot.orElse(null));
        }
        Optional<Long> since = since();
        Snapshot later = snapshot.get();
        while (since.isPresent() && later.id() > since.get()) {
            Snapshot earlier = TableSnapshots.kept(table, later.id() - 1).orElse(null);
            if (earlier == null) {
                return LOST;
            }
            if (numberIn(earlier) != NONE) {
                return later.nextRowId() == null ? numberIn(earlier) : NONE;
            }
            later = earlier;
        }
        return NONE;
    }

    /** The id of a snapshot from which on all have had bookmarks, unless they were rolled back. */
    private Optional<Long> since() throws IOException {
        return files.readOverwrittenFileUtf8(sincePath())
                .filter(text -> text.matches("\\d{1,18}"))
                .map(Long::parseLong);
    }

    private Path sincePath() {
        return new Path(
                folder, "since-" + URLEncoder.encode(table.snapshotManager().branch(), UTF_8));
    }

    private Path path(long number) {
        return new Path(folder, number + ".json");
    }

    private Bookmarks read(long number) throws IOException {
        if (number == NONE) {
            return Bookmarks.none(name);
        }
        try {
            return number == LOST
                    ? Bookmarks.lost(name)
                    : Bookmarks.fromJson(name, files.readFileUtf8(path(number)), path(number));
        } catch (FileNotFoundException e) {
            return Bookmarks.lost(name);
        }
    }

    /**
     * Writes the file for a snapshot that builds on another. It refuses a move that does not start
     * from that snapshot's position.
     *
     * @return what the new snapshot must have as its {@code nextRowId}
     */
    public long write(Optional<Snapshot> base, List<BookmarkMove> moves) throws IOException {
        long before = numberAt(base);
        Bookmarks moved = read(before);
        for (BookmarkMove move : moves) {
            moved = moved.after(move);
        }
        long number =
                Math.max(before + 1, System.currentTimeMillis() << RANDOM_BITS)
                        + ThreadLocalRandom.current().nextInt(1 << RANDOM_BITS);
        files.writeFile(path(number), moved.toJson(), false);
        return -number;
    }

    /** Tidies up after a commit of bookmarks. Nothing is lost if this does not happen. */
    public void landed() throws IOException {
        Snapshot latest = table.snapshotManager().latestSnapshot();
        if (numberIn(latest) == NONE) {
            return;
        }
        if (since().filter(id -> id <= latest.id()).isEmpty()) {
            files.overwriteFileUtf8(sincePath(), Long.toString(latest.id()));
        }
        Set<Long> numbers = numbers();
        if (numbers.size() > FEW_FILES) {
            List<String> branches = new ArrayList<>(table.branchManager().branches());
            branches.add(Identifier.DEFAULT_MAIN_BRANCH);
            branches.forEach(branch -> keepNeeded(branch, numbers));
            numbers.forEach(number -> files.deleteQuietly(path(number)));
        }
    }

    private Set<Long> numbers() throws IOException {
        Set<Long> numbers = new HashSet<>();
        for (FileStatus file :
                files.exists(folder) ? files.listStatus(folder) : new FileStatus[0]) {
            Matcher number = FILE_NAME.matcher(file.getPath().getName());
            if (number.matches()) {
                numbers.add(Long.parseLong(number.group(1)));
            }
        }
        return numbers;
    }

    /** Takes out the numbers of the files that a branch's snapshots or tags may name. */
    private void keepNeeded(String branch, Set<Long> numbers) {
        SnapshotManager snapshots = table.snapshotManager().copyWithBranch(branch);
        if (numberIn(snapshots.latestSnapshot()) != NONE) {
            long oldest = numberIn(snapshots.earliestSnapshot());
            numbers.removeIf(number -> number >= oldest);
        }
        table.tagManager()
                .copyWithBranch(branch)
                .taggedSnapshots()
                .forEach(tagged -> numbers.remove(numberIn(tagged)));
    }
}
