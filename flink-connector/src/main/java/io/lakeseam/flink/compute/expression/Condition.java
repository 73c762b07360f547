package io.lakeseam.flink.compute.expression;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Selection;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * Finds the rows for which something is TRUE. It cannot tell FALSE from UNKNOWN, so there is no
 * NOT: to negate a condition, build it from negated comparisons.
 */
@Internal
public abstract class Condition implements Serializable {
    private static final long serialVersionUID = 1L;

    Condition() {}

    /** Makes the function, for one thread, that drops all other rows from a selection. */
    public abstract Consumer<Selection> start(ClassLoader userCode);

    /** Each part sees only the rows that those before it have kept. */
    public static Condition all(List<Condition> parts) {
        return parts.size() == 1 ? parts.get(0) : new All(parts);
    }

    /** Each part sees only the rows that those before it have not kept. */
    public static Condition any(List<Condition> parts) {
        return parts.size() == 1
                ? parts.get(0)
                : all(parts.stream().map(Condition::isNotTrue).collect(toList())).isNotTrue();
    }

    /** Keeps the rows that this one drops. */
    public final Condition isNotTrue() {
        return new NotTrue(this);
    }

    private static final class All extends Condition {
        private static final long serialVersionUID = 1L;

        private final Condition[] parts;

        All(List<Condition> parts) {
            this.parts = parts.toArray(new Condition[0]);
        }

        @Override
        public Consumer<Selection> start(ClassLoader userCode) {
            List<Consumer<Selection>> tests =
                    Stream.of(parts).map(part -> part.start(userCode)).collect(toList());
            return rows -> {
                for (int i = 0; i < tests.size() && rows.size() > 0; i++) {
                    tests.get(i).accept(rows);
                }
            };
        }
    }

    private static final class NotTrue extends Condition {
        private static final long serialVersionUID = 1L;

        private final Condition condition;

        NotTrue(Condition condition) {
            this.condition = condition;
        }

        @Override
        public Consumer<Selection> start(ClassLoader userCode) {
            Consumer<Selection> test = condition.start(userCode);
            Selection met = new Selection();
            return rows -> {
                test.accept(met.selectAll(rows));
                rows.remove(met);
            };
        }
    }
}
