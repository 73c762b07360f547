package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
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

    public Commit(
            Run run,
            long identifier,
            String token,
            long baseSnapshot,
            long watermark,
            Ending ending,
            FileChanges changes) {
        this.run = run;
        this.identifier = identifier;
        this.token = token;
        this.baseSnapshot = baseSnapshot;
        this.watermark = watermark;
        this.ending = ending;
        this.changes = changes;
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
     * commit messages. Version 2 adds the view of each message's bucket.
     */
    public static final class Serializer extends StateSerializer<Commit> {
        public Serializer() {
            super("a pending commit", 1, 2);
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
                    FileChanges.fromBytes(Bytes.read(in)));
        }
    }
}
