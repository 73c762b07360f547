package io.lakeseam.flink.context;

import static java.util.stream.Collectors.toSet;

import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** The partitions that a read wants, live or dropped, by their names. */
@Internal
public final class SelectedPartitions {
    public static final SelectedPartitions ALL = new SelectedPartitions(name -> true, null);

    private final Predicate<String> test;
    private final @Nullable Set<String> named;

    /**
     * @param named every name that can pass the test, if the read lists them. Only then is it known
     *     that it wants no partition of which Fluss has lost all trace.
     */
    public SelectedPartitions(Predicate<String> test, @Nullable Set<String> named) {
        this.test = test;
        this.named = named == null ? null : named.stream().filter(test).collect(toSet());
    }

    boolean contains(String name) {
        return test.test(name);
    }

    Optional<Set<String>> named() {
        return Optional.ofNullable(named);
    }

    SelectedPartitions without(Set<String> names) {
        return new SelectedPartitions(name -> !names.contains(name) && test.test(name), named);
    }
}
