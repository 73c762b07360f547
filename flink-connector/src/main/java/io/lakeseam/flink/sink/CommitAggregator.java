package io.lakeseam.flink.sink;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.PaimonSinkState;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Merges all writers' changes into exactly one commit for each checkpoint, even an empty one. */
final class CommitAggregator
        extends CommitUserOperator<CommittableMessage<FileChanges>, CommittableMessage<Commit>> {
    private static final long serialVersionUID = 1L;

    private final BookmarkMove[] moves;
    private transient Commit.Run run;
    private transient List<FileChanges> pending;
    private transient long watermark;
    private transient boolean first;

    CommitAggregator(SinkJob job, List<BookmarkMove> moves) {
        super(job);
        this.moves = moves.toArray(new BookmarkMove[0]);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        PaimonSinkState.takeFrom(context.getOperatorStateStore());
        PaimonTakeover takeover = user().takeover;
        if (takeover != null) {
            takeover.commitPending();
        }
    }

    @Override
    public void open() {
        run = new Commit.Run(user().name(), UUID.randomUUID().toString(), user().runsFrom());
        pending = new ArrayList<>();
        watermark = Commit.NO_WATERMARK;
        first = user().restoredFrom() == 0;
    }

    @Override
    public void processElement(StreamRecord<CommittableMessage<FileChanges>> record) {
        if (record.getValue() instanceof CommittableWithLineage) {
            pending.add(((CommittableWithLineage<FileChanges>) record.getValue()).getCommittable());
        }
    }

    @Override
    public void processWatermark(Watermark mark) throws Exception {
        // The greatest watermark only says that the input has ended.
        if (mark.getTimestamp() < Long.MAX_VALUE) {
            watermark = mark.getTimestamp();
        }
        super.processWatermark(mark);
    }

    @Override
    @SuppressWarnings("deprecation") // Flink 1.20 lacks what replaces it in 2.2.
    void flush(long identifier, boolean last) {
        Commit.Ending ending = Commit.Ending.MORE;
        if (last) {
            ending = first && job.checkpointMillis == 0 ? Commit.Ending.ONLY : Commit.Ending.LAST;
            watermark = requireNonNullElse(job.spec.settings().endInputWatermark, watermark);
        }
        String token = UUID.randomUUID().toString();
        // Only a restore looks at it, and a job without checkpoints has none.
        long base = ending == Commit.Ending.ONLY ? 0 : job.spec.table().latestSnapshotId();
        FileChanges changes = FileChanges.concat(pending);
        Commit commit =
                new Commit(run, identifier, token, base, watermark, ending, changes)
                        .moving(last ? List.of(moves) : List.of());
        pending.clear();
        first = false;
        output.collect(new StreamRecord<>(new CommittableSummary<>(0, 1, identifier, 1, 0, 0)));
        output.collect(new StreamRecord<>(new CommittableWithLineage<>(commit, identifier, 0)));
    }
}
