package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.paimon.bookmark.Bookmark;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.plan.TreeSource;
import io.lakeseam.flink.scan.plan.Increment;
import io.lakeseam.flink.scan.plan.SourceTable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.LegacySinkTransformation;
import org.apache.flink.streaming.api.transformations.SinkTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives the scans with a bookmark their ranges, and their sinks the moves to commit. It runs once
 * for each job, when Flink expands the first such sink, since only then are all sinks known. The
 * ranges travel in the job's graph, so no failover changes them.
 */
@Internal
public final class JobBookmarks {
    private static final Logger LOG = LoggerFactory.getLogger(JobBookmarks.class);

    private final List<BookmarkTarget> targets = new ArrayList<>();
    private final SourcePositions positions = new SourcePositions();

    private JobBookmarks(List<Transformation<?>> job) {
        for (Transformation<?> step : job) {
            Object sink =
                    step instanceof SinkTransformation
                            ? ((SinkTransformation<?, ?>) step).getSink()
                            : null;
            if (sink instanceof LakeseamSink) {
                add((LakeseamSink) sink, step.getInputs().get(0));
            } else if (sink != null || step instanceof LegacySinkTransformation) {
                checkNone(step, "its rows also reach the sink '" + step.getName() + "'");
            }
        }
    }

    /** Refuses any scan with a bookmark that feeds a step. */
    public static void checkNone(Transformation<?> step, String cause) {
        for (SourceTable table : bookmarked(step)) {
            throw table.withoutATarget(cause);
        }
    }

    private static List<SourceTable> bookmarked(Transformation<?> step) {
        return FlinkInternals.upTo(step).stream()
                .filter(SourceTransformation.class::isInstance)
                .map(source -> ((SourceTransformation<?, ?, ?>) source).getSource())
                .filter(TreeSource.class::isInstance)
                .flatMap(source -> ((TreeSource) source).tree().tables().stream())
                .filter(table -> table.settings.bookmark != null)
                .distinct()
                .collect(toList());
    }

    /**
     * What one use of a sink must commit with its rows. Empty if it must drop this job's rows,
     * because its table has had them.
     */
    static Optional<List<BookmarkMove>> movesOf(LakeseamSink sink, DataStream<?> input) {
        List<SourceTable> tables = bookmarked(input.getTransformation());
        if (!tables.isEmpty() && tables.stream().allMatch(table -> table.increment() == null)) {
            new JobBookmarks(input.getExecutionEnvironment().getTransformations()).bind();
        }
        Object key = key(sink, input.getTransformation());
        Map<List<String>, BookmarkMove> moves = new LinkedHashMap<>();
        for (SourceTable table : tables) {
            Increment range = table.increment();
            Optional<BookmarkMove> move =
                    range == null || range.moves == null ? null : range.moves.get(key);
            if (move == null) {
                throw refuse(
                        "Cannot read %s from the bookmark '%s': this source has been part of another job. Build a new one for each.",
                        table.location(), table.settings.bookmark);
            }
            if (move.isEmpty()) {
                return Optional.empty();
            }
            moves.put(BookmarkTarget.keyOf(table), move.get());
        }
        return Optional.of(List.copyOf(moves.values()));
    }

    private static Object key(LakeseamSink sink, Transformation<?> input) {
        return List.of(sink.id(), input.getId());
    }

    private void add(LakeseamSink sink, Transformation<?> input) {
        List<SourceTable> tables = bookmarked(input);
        if (!tables.isEmpty()) {
            BookmarkTarget target = new BookmarkTarget(key(sink, input), sink.spec(), tables);
            targets.forEach(target::checkApartFrom);
            targets.add(target);
        }
    }

    private void bind() {
        List<BookmarkTarget> fed = behind().map(this::agreeingWith).orElse(targets);
        List<BookmarkTarget> ahead = new ArrayList<>(targets);
        ahead.removeAll(fed);
        Map<SourceTable, Increment> ranges = new HashMap<>();
        for (BookmarkTarget target : fed) {
            for (SourceTable table : target.tables) {
                Bookmark from = target.position(table).orElse(null);
                Bookmark to = end(table, from, ahead);
                ranges.computeIfAbsent(table, absent -> new Increment(from, to))
                        .moves
                        .put(target.key, Optional.of(BookmarkMove.between(from, to)));
            }
        }
        for (BookmarkTarget target : ahead) {
            LOG.warn(
                    "{} gets no rows in this run, because it shares a source with a table that has to catch up first.",
                    target);
            for (SourceTable table : target.tables) {
                ranges.computeIfAbsent(table, this::emptyRange)
                        .moves
                        .put(target.key, Optional.empty());
            }
        }
        ranges.forEach(SourceTable::bind);
    }

    private Increment emptyRange(SourceTable table) {
        Bookmark now = positions.now(table, null);
        return new Increment(now, now);
    }

    /** A target that shares a scan with another, and has had less of it. */
    private Optional<BookmarkTarget> behind() {
        for (BookmarkTarget target : targets) {
            for (SourceTable table : target.tables) {
                List<BookmarkTarget> sharing =
                        targets.stream()
                                .filter(any -> any.tables.contains(table))
                                .collect(toList());
                if (!sharing.stream().allMatch(other -> other.agreesOn(table, target))) {
                    return sharing.stream()
                            .min(Comparator.comparing(any -> time(any.position(table))));
                }
            }
        }
        return Optional.empty();
    }

    /** The targets that can take the same ranges as one. */
    private List<BookmarkTarget> agreeingWith(BookmarkTarget first) {
        List<BookmarkTarget> agreeing = new ArrayList<>(List.of(first));
        for (BookmarkTarget target : targets) {
            if (!target.equals(first) && agreeing.stream().allMatch(target::agreesWith)) {
                agreeing.add(target);
            }
        }
        return agreeing;
    }

    /** A range stops where it meets a target that is left out, so that the next run feeds both. */
    private Bookmark end(SourceTable table, @Nullable Bookmark from, List<BookmarkTarget> ahead) {
        List<BookmarkTarget> waiting =
                ahead.stream().filter(target -> target.reads(table)).collect(toList());
        if (from == null || waiting.isEmpty()) {
            // A first run reads the whole table, whose files of an earlier time may be gone.
            return positions.now(table, from);
        }
        Instant start = time(Optional.of(from));
        Optional<Bookmark> met =
                waiting.stream()
                        .flatMap(target -> target.position(table).stream())
                        .filter(mark -> time(Optional.of(mark)).isAfter(start))
                        .min(Comparator.comparing(mark -> time(Optional.of(mark))));
        if (met.isPresent()) {
            positions.checkOrder(table, from, met.get());
            return met.get();
        }
        return from;
    }

    private static Instant time(Optional<Bookmark> position) {
        return position.map(mark -> ReadContext.fromJson(mark.context).capturedAt())
                .orElse(Instant.MIN);
    }
}
