package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** All that one checkpoint, or one job without checkpoints, adds to the table. */
@Internal
public final class Commit {
    public static final long NO_WATERMARK = Long.MIN_VALUE;

    final Run run;
    final long identifier;

    /** Unique to this commit. The snapshots that it makes carry it. */
    final String token;

    /** The table's newest snapshot before this commit could have been tried. */
    final long baseSnapshot;

    final long watermark;
    final Ending ending;
    final FileChanges changes;

    /** They land with the rows, or neither does. Only the commit of a batch job has any. */
    final List<BookmarkMove> moves;

    public Commit(
            Run run,
            long identifier,
            String token,
            long baseSnapshot,
            long watermark,
            Ending ending,
            FileChanges changes) {
        this.moves = List.of();
        this.run = run;
        this.identifier = identifier;
        this.token = token;
        this.baseSnapshot = baseSnapshot;
        this.watermark = watermark;
        this.ending = ending;
        this.changes = changes;
    }

    private Commit(Commit rows, List<BookmarkMove> moves) {
        this.run = rows.run;
        this.identifier = rows.identifier;
        this.token = rows.token;
        this.baseSnapshot = rows.baseSnapshot;
        this.watermark = rows.watermark;
        this.ending = rows.ending;
        this.changes = rows.changes;
        this.moves = List.copyOf(moves);
    }

    /** The same commit, which also moves some bookmarks. */
    public Commit moving(List<BookmarkMove> bookmarks) {
        return new Commit(this, bookmarks);
    }

    public FileChanges changes() {
        return changes;
    }

    @Override
    public String toString() {
        return ending == Ending.MORE ? "checkpoint " + identifier : "the end of the input";
    }

    /** Whether this is the job's last commit. */
    public enum Ending {
        MORE(0),
        /** The input has ended. */
        LAST(1),
        /**
         * The only commit of a job without checkpoints. A restart makes the same rows again, under
         * another token.
         */
        ONLY(2);

        private final int code;

        Ending(int code) {
            this.code = code;
        }

        static Ending of(int code) {
            return Stream.of(values())
                    .filter(ending -> ending.code == code)
                    .findFirst()
                    .orElseThrow();
        }
    }

    /** One run of a job: from its start or a restore to its next failure or stop. */
    public static final class Run {
        final String user;
        final String id;

        /** The checkpoint that the run was restored from, or 0. */
        final long restoredFrom;

        public Run(String user, String id, long restoredFrom) {
            this.user = user;
            this.id = id;
            this.restoredFrom = restoredFrom;
        }
    }

    /**
     * Version 1: the run, the identifier, token, base snapshot, watermark and ending, and Paimon's
     * commit messages. Version 2 adds the view of each message's bucket, and version 3 the moves of
     * bookmarks.
     */
    public static final class Serializer extends StateSerializer<Commit> {
        public Serializer() {
            super("a pending commit", 1, 2, 3);
        }

        @Override
        protected void write(Commit commit, DataOutputView out) throws IOException {
            out.writeUTF(commit.run.user);
            out.writeUTF(commit.run.id);
            out.writeLong(commit.run.restoredFrom);
            out.writeLong(commit.identifier);
            out.writeUTF(commit.token);
            out.writeLong(commit.baseSnapshot);
            out.writeLong(commit.watermark);
            out.writeByte(commit.ending.code);
            Bytes.write(commit.changes.toBytes(), out);
            out.writeInt(commit.moves.size());
            for (BookmarkMove move : commit.moves) {
                move.writeTo(out);
            }
        }

        @Override
        protected Commit read(int stored, DataInputView in) throws IOException {
            return new Commit(
                            new Run(in.readUTF(), in.readUTF(), in.readLong()),
                            in.readLong(),
                            in.readUTF(),
                            in.readLong(),
                            in.readLong(),
                            Ending.of(in.readByte()),
                            FileChanges.fromBytes(Bytes.read(in)))
                    .moving(readMoves(stored < 3 ? 0 : in.readInt(), in));
        }

        private static List<BookmarkMove> readMoves(int count, DataInputView in)
                throws IOException {
            List<BookmarkMove> moves = new ArrayList<>();
            while (moves.size() < count) {
                moves.add(BookmarkMove.readFrom(in));
            }
            return moves;
        }
    }
}
