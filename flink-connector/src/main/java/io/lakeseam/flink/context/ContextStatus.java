package io.lakeseam.flink.context;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.PublicEvolving;

/** Whether a {@link ReadContext} can still be read, and for how long it should last. */
@PublicEvolving
public final class ContextStatus {
    private final List<String> problems;
    private final @Nullable Instant lastsUntil;

    ContextStatus(List<String> problems, @Nullable Instant lastsUntil) {
        this.problems = List.copyOf(problems);
        this.lastsUntil = lastsUntil;
    }

    public boolean isReadable() {
        return problems.isEmpty();
    }

    /** What is missing, a sentence each. */
    public List<String> problems() {
        return problems;
    }

    /**
     * When the first thing that it needs is free to expire: a log range, or a snapshot. That is now
     * for a KV snapshot that is not retained. Empty if it needs nothing that expires.
     */
    public Optional<Instant> lastsUntil() {
        return Optional.ofNullable(lastsUntil);
    }
}
