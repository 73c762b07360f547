package io.lakeseam.flink.compute.expression;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.functions.SqlLikeUtils;
import org.apache.flink.table.runtime.functions.SqlLikeChainChecker;
import org.apache.flink.util.function.SerializableSupplier;

/** A test of a string against constants. Each entry of a dictionary is tested once. */
@Internal
public final class TextTest extends ValueTest {
    private static final long serialVersionUID = 1L;
    private static final byte UNTESTED = -1;

    /**
     * Flink pastes a pattern into Java source, where these characters do not stand for themselves.
     */
    private static final Pattern UNSAFE_IN_SOURCE = Pattern.compile("[\\\\\"\\p{Cntrl}]");

    private final SerializableSupplier<Predicate<BinaryStringData>> test;
    private final boolean negated;

    private TextTest(
            Expression operand,
            SerializableSupplier<Predicate<BinaryStringData>> test,
            boolean negated) {
        super(operand);
        this.test = test;
        this.negated = negated;
    }

    /** Compares with a constant. The outcomes are those of a {@link Comparison}. */
    public static TextTest comparing(Expression operand, int outcomes, String constant) {
        return new TextTest(
                operand,
                () -> {
                    BinaryStringData other = binary(constant);
                    return value -> Comparison.passes(value.compareTo(other), outcomes);
                },
                false);
    }

    public static TextTest in(Expression operand, List<String> members, boolean negated) {
        String[] all = members.toArray(new String[0]);
        return new TextTest(
                operand,
                () -> Stream.of(all).map(TextTest::binary).collect(toSet())::contains,
                negated);
    }

    /** LIKE with no ESCAPE. Empty if only Flink's generated code knows what the pattern means. */
    public static Optional<Condition> like(Expression operand, String pattern, boolean negated) {
        return UNSAFE_IN_SOURCE.matcher(pattern).find()
                ? Optional.empty()
                : Optional.of(new TextTest(operand, () -> matcher(pattern), negated));
    }

    /** Chooses among Flink's matchers as Flink does. They differ, for one on line ends. */
    private static Predicate<BinaryStringData> matcher(String pattern) {
        if (pattern.contains("_")) {
            Pattern regex = Pattern.compile(SqlLikeUtils.sqlToRegexLike(pattern, null));
            return value -> regex.matcher(value.toString()).matches();
        }
        if (pattern.startsWith("%") && pattern.endsWith("%")) {
            Pieces pieces = new Pieces(pattern);
            return value ->
                    pieces.occurIn(
                            value.getSegments()[0].getArray(),
                            value.getOffset(),
                            value.getSizeInBytes());
        }
        BinaryStringData text = binary(pattern.replace("%", ""));
        switch (pattern.replaceAll("[^%]+", "x")) {
            case "x":
                return text::equals;
            case "x%":
                return value -> value.startsWith(text);
            case "%x":
                return value -> value.endsWith(text);

            default:
                return new SqlLikeChainChecker(pattern)::check;
        }
    }

    private static BinaryStringData binary(String text) {
        return BinaryStringData.fromBytes(text.getBytes(StandardCharsets.UTF_8));
    }

    @Override
    Judge judge(ClassLoader userCode) {
        Predicate<BinaryStringData> passes = negated ? test.get().negate() : test.get();
        return new Judge() {
            private @Nullable long[] dictionary;
            private byte[] ofEntries = new byte[0];

            @Override
            public void judge(Selection rows, Vector values, byte[] verdicts) {
                long[] entries = values.dictionary();
                if (entries != null && entries != dictionary) {
                    dictionary = entries;
                    ofEntries = new byte[entries.length];
                    Arrays.fill(ofEntries, UNTESTED);
                }
                for (int i = 0, size = rows.size(); i < size; i++) {
                    if (!values.nulls[i]) {
                        verdicts[i] = entries == null ? verdict(values, i) : ofEntry(values, i);
                    }
                }
            }

            private byte ofEntry(Vector values, int index) {
                int id = (int) values.values[index];
                if (ofEntries[id] == UNTESTED) {
                    ofEntries[id] = verdict(values, index);
                }
                return ofEntries[id];
            }

            private byte verdict(Vector values, int index) {
                return (byte) (passes.test(values.string(index)) ? 1 : 0);
            }
        };
    }
}
