package io.lakeseam.flink.tiering;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * Gives the tasks of all rounds to the readers. A reader runs one task of each of a few tables, so
 * a large table gets every reader and still keeps no other waiting. One thread uses it.
 */
final class Dispatcher {
    static final int TASKS_PER_READER = 4;

    private final BiConsumer<Integer, SourceEvent> send;
    private final List<RoundTasks> rounds = new ArrayList<>();

    /** What each reader runs, by the round that it belongs to. */
    private final Map<Integer, Map<RoundTasks, CopyTask>> readers = new TreeMap<>();

    private long lastId = ThreadLocalRandom.current().nextLong();

    Dispatcher(BiConsumer<Integer, SourceEvent> send) {
        this.send = send;
    }

    void addReader(int reader) {
        removeReader(reader);
        readers.put(reader, new HashMap<>());
        dispatch();
    }

    /** The tasks of a reader that has failed go to the others. */
    void removeReader(int reader) {
        requireNonNullElse(readers.remove(reader), Map.<RoundTasks, CopyTask>of())
                .forEach(RoundTasks::retry);
        dispatch();
    }

    void add(RoundTasks round) {
        rounds.add(round);
        dispatch();
    }

    /** The result of a task that was cancelled, or given to another reader, is dropped. */
    void finished(int reader, CopyResult result) {
        Map<RoundTasks, CopyTask> tasks = readers.getOrDefault(reader, new HashMap<>());
        for (RoundTasks round : List.copyOf(tasks.keySet())) {
            if (requireNonNull(tasks.get(round)).id == result.id) {
                tasks.remove(round);
                round.finished(result);
            }
        }
        dispatch();
    }

    void cancel(RoundTasks round) {
        readers.forEach(
                (reader, tasks) ->
                        Optional.ofNullable(tasks.remove(round))
                                .ifPresent(
                                        task ->
                                                send.accept(
                                                        reader,
                                                        new CopyTask.Cancellation(task.id))));
        round.cancel();
        dispatch();
    }

    private void dispatch() {
        boolean sent = true;
        while (sent) {
            sent =
                    rounds.stream()
                            .filter(RoundTasks::hasNext)
                            .sorted(Comparator.comparingInt(RoundTasks::running))
                            .anyMatch(this::sendNext);
        }
        rounds.removeIf(RoundTasks::tryToEnd);
    }

    private boolean sendNext(RoundTasks round) {
        Optional<Map.Entry<Integer, Map<RoundTasks, CopyTask>>> idlest =
                readers.entrySet().stream()
                        .filter(reader -> reader.getValue().size() < TASKS_PER_READER)
                        .filter(reader -> !reader.getValue().containsKey(round))
                        .min(Comparator.comparingInt(reader -> reader.getValue().size()));
        idlest.ifPresent(
                reader -> {
                    CopyTask task = round.next(++lastId);
                    reader.getValue().put(round, task);
                    send.accept(reader.getKey(), task);
                });
        return idlest.isPresent();
    }
}
